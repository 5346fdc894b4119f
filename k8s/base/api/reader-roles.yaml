# For a RoleBinding: asks about the pods, claims and gangs of that namespace.
# It is not part of `view`, because asking creates an object and that role writes nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-reader
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
rules:
  - apiGroups: [scheduling.tender]
    resources: [questions]
    verbs: [create, get, delete]
---
# For a ClusterRoleBinding: asks about offers, and about every namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-cluster-reader
rules:
  - apiGroups: [scheduling.tender]
    resources: [questions, clusterquestions]
    verbs: [create, get, delete]
