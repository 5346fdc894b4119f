apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -lent-hosts
resources:
  - ../../../shared/outside-access
