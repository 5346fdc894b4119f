apiVersion: apps/v1
kind: Deployment
metadata:
  name: tender-namespaces
  labels: { app.kubernetes.io/component: namespaces }
spec:
  selector: { matchLabels: { app.kubernetes.io/component: namespaces } }
  template:
    metadata:
      labels: { app.kubernetes.io/component: namespaces }
    spec:
      serviceAccountName: tender-namespaces
      containers:
        - name: tender
          args: [run, namespaces]
          env:
            - { name: NODE_OPTIONS, value: --max-old-space-size=384 }
          resources:
            requests: { cpu: 25m, memory: 192Mi }
            limits: { memory: 512Mi }
      volumes: [{ name: credentials, secret: { secretName: tender-namespaces } }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tender-namespaces
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: { matchLabels: { app.kubernetes.io/component: namespaces } }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tender-namespaces
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-namespaces
rules:
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [pods, nodes]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tender-namespaces
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tender-namespaces }
subjects: [{ kind: ServiceAccount, name: tender-namespaces, namespace: tender-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tender-namespaces
rules:
  # RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [tender-namespaces]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tender-namespaces
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: tender-namespaces }
subjects: [{ kind: ServiceAccount, name: tender-namespaces, namespace: tender-system }]
