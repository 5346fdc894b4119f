# Opens NATS to lent hosts, and lets the gateway invite them. It needs `tender credentials --nats-advertise`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
labels:
  - pairs: { app.kubernetes.io/name: tender }
resources:
  - access
  - api
components:
  - ../../shared/outside-patches
patches:
  - path: gateway.yaml
