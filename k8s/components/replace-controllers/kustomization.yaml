# Does the whole job of the stock endpoints and namespace controllers, which must be turned off.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
labels:
  - pairs: { app.kubernetes.io/name: tender }
resources:
  - access
patches:
  - path: setting.yaml
    target: { kind: Deployment, name: tender-(endpoints|namespaces) }
