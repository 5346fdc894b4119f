# As for the stock controller, this reaches every object in the cluster, and a list shows a Secret's content.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-replace-controllers
rules:
  - apiGroups: ['*']
    resources: ['*']
    verbs: [list, delete, deletecollection]
  - apiGroups: ['']
    resources: [namespaces/status, namespaces/finalize]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tender-replace-controllers
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tender-replace-controllers }
subjects: [{ kind: ServiceAccount, name: tender-namespaces, namespace: tender-system }]
