# Exports traces over OTLP/HTTP. It needs the setting OTEL_EXPORTER_OTLP_ENDPOINT.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
labels:
  - pairs: { app.kubernetes.io/name: tender }
resources:
  - access
patches:
  - path: pod-name.yaml
    target: { kind: Deployment }
