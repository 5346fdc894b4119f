apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
components:
  - ../../components/otlp
configMapGenerator:
  - name: tender-settings
    namespace: tender-system
    behavior: merge
    literals:
      # Put your collector here.
      - OTEL_EXPORTER_OTLP_ENDPOINT=http://otel-collector.observability.svc:4318
