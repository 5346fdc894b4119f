apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-gateway
rules:
  - apiGroups: [scheduling.tender]
    resources: [questions, clusterquestions]
    verbs: [list, watch, delete]
  - apiGroups: [scheduling.tender]
    resources: [questions/status, clusterquestions/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tender-gateway
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tender-gateway
subjects:
  - kind: ServiceAccount
    name: tender-gateway
    namespace: tender-system
