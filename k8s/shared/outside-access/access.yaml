apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-relay
rules:
  - apiGroups: ['']
    resources: [pods]
    verbs: [get, list, watch, delete]
  - apiGroups: ['']
    resources: [pods/status, nodes/status]
    verbs: [patch]
  - apiGroups: ['']
    resources: [nodes]
    verbs: [get, create, patch, delete]
  # To tell which pods must not run twice.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  # To check who asks for a log.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tender-relay
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tender-relay }
subjects: [{ kind: ServiceAccount, name: tender-relay, namespace: tender-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tender-relay-node-leases
  namespace: kube-node-lease
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tender-relay-node-leases
  namespace: kube-node-lease
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: tender-relay-node-leases }
subjects: [{ kind: ServiceAccount, name: tender-relay, namespace: tender-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tender-relay-client-ca
  namespace: kube-system
rules:
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tender-relay-client-ca
  namespace: kube-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: tender-relay-client-ca }
subjects: [{ kind: ServiceAccount, name: tender-relay, namespace: tender-system }]
---
# The logs of finished pods. They are the only Secrets in this namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tender-relay-logs
  namespace: tender-logs
rules:
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tender-relay-logs
  namespace: tender-logs
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: tender-relay-logs }
subjects: [{ kind: ServiceAccount, name: tender-relay, namespace: tender-system }]
---
# To take a deleted namespace's pods off their hosts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-namespaces
rules:
  - apiGroups: ['']
    resources: [pods]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tender-namespaces
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tender-namespaces }
subjects: [{ kind: ServiceAccount, name: tender-namespaces, namespace: tender-system }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tender-nats
  namespace: tender-system
spec:
  podSelector: { matchLabels: { app.kubernetes.io/component: nats } }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 4222 }]
---
# For the API server, which a policy cannot name. The relay checks each caller itself.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tender-logs
  namespace: tender-system
spec:
  podSelector: { matchLabels: { app.kubernetes.io/component: relay } }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 10250 }]
