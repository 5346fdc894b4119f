apiVersion: apps/v1
kind: Deployment
metadata:
  name: tender-queue
  labels: { app.kubernetes.io/component: queue }
spec:
  selector: { matchLabels: { app.kubernetes.io/component: queue } }
  template:
    metadata:
      labels: { app.kubernetes.io/component: queue }
    spec:
      serviceAccountName: tender-queue
      containers:
        - name: tender
          args: [run, queue]
          env:
            - { name: NODE_OPTIONS, value: --max-old-space-size=768 }
          resources:
            requests: { cpu: 100m, memory: 192Mi }
            limits: { memory: 1Gi }
      volumes: [{ name: credentials, secret: { secretName: tender-queue } }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tender-queue
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: { matchLabels: { app.kubernetes.io/component: queue } }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tender-queue
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-queue
rules:
  - apiGroups: ['']
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tender-queue
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tender-queue }
subjects: [{ kind: ServiceAccount, name: tender-queue, namespace: tender-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tender-queue
rules:
  # RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [tender-queue]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tender-queue
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: tender-queue }
subjects: [{ kind: ServiceAccount, name: tender-queue, namespace: tender-system }]
