# How `tender invite` and `tender revoke` reach a deployed Tender through the API server.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - invitation-requests.yaml
  - gateway-roles.yaml
  - inviter-role.yaml
