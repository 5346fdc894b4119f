# What lent hosts and Mesos both change in the base. Applying it twice does no harm.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: nats-service.yaml
  - path: relay-logs.yaml
