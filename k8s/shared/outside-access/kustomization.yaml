# The permissions and traffic that pods outside the cluster need. Lent hosts and Mesos each take a copy under
# names of their own, so that either can be added or dropped alone.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - access.yaml
