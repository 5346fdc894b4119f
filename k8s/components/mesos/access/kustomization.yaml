apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -mesos
resources:
  - ../../../shared/outside-access
  - access.yaml
