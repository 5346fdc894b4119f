apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-gateway-invitations
rules:
  - apiGroups: [scheduling.tender]
    resources: [invitationrequests]
    verbs: [list, watch, delete]
  - apiGroups: [scheduling.tender]
    resources: [invitationrequests/status]
    verbs: [patch]
  # A host may not take the name of one of the cluster's own Nodes.
  - apiGroups: ['']
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tender-gateway-invitations
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tender-gateway-invitations
subjects:
  - kind: ServiceAccount
    name: tender-gateway
    namespace: tender-system
---
# Each invitation's record, and the register of keys. Their names are not known in advance.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tender-gateway-invitations
  namespace: tender-system
rules:
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tender-gateway-invitations
  namespace: tender-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tender-gateway-invitations
subjects:
  - kind: ServiceAccount
    name: tender-gateway
    namespace: tender-system
