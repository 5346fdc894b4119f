apiVersion: apps/v1
kind: Deployment
metadata:
  name: tender-relay
  labels: { app.kubernetes.io/component: relay }
spec:
  selector: { matchLabels: { app.kubernetes.io/component: relay } }
  template:
    metadata:
      labels: { app.kubernetes.io/component: relay }
    spec:
      serviceAccountName: tender-relay
      containers:
        - name: tender
          args: [run, relay]
          env:
            - { name: NODE_OPTIONS, value: --max-old-space-size=768 }
          resources:
            requests: { cpu: 50m, memory: 192Mi }
            limits: { memory: 1Gi }
      volumes: [{ name: credentials, secret: { secretName: tender-relay } }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tender-relay
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: { matchLabels: { app.kubernetes.io/component: relay } }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tender-relay
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-relay
rules:
  # Without lent hosts or Mesos it only watches for them.
  - apiGroups: ['']
    resources: [nodes]
    verbs: [list, watch]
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
  name: tender-relay
rules:
  # RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [tender-relay]
    verbs: [get, update]
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tender-relay
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: tender-relay }
subjects: [{ kind: ServiceAccount, name: tender-relay, namespace: tender-system }]
