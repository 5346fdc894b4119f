# Lets the relay give one namespace's ConfigMaps, Secrets and tokens to its pods on lent hosts and Mesos agents:
#   kubectl apply -n NAMESPACE -f k8s/allow-namespace.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tender-pod-contents
  labels: { app.kubernetes.io/name: tender }
rules:
  - apiGroups: ['']
    resources: [configmaps, secrets]
    verbs: [get]
  - apiGroups: ['']
    resources: [serviceaccounts/token]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tender-pod-contents
  labels: { app.kubernetes.io/name: tender }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: tender-pod-contents }
subjects: [{ kind: ServiceAccount, name: tender-relay, namespace: tender-system }]
