# Takes offers from Mesos. It needs the setting TENDER_MESOS_MASTER, and `tender credentials --nats-advertise`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
labels:
  - pairs: { app.kubernetes.io/name: tender }
resources:
  - access
components:
  - ../../shared/outside-patches
patches:
  - path: relay.yaml
