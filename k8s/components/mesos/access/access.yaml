apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tender-framework
  namespace: tender-system
rules:
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [create]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [tender.mesos]
    verbs: [get, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tender-framework
  namespace: tender-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: tender-framework }
subjects: [{ kind: ServiceAccount, name: tender-relay, namespace: tender-system }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tender-masters
  namespace: tender-system
spec:
  podSelector: { matchLabels: { app.kubernetes.io/component: relay } }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 5050 }]
