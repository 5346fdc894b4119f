apiVersion: apps/v1
kind: Deployment
metadata:
  name: tender-endpoints
  labels: { app.kubernetes.io/component: endpoints }
spec:
  selector: { matchLabels: { app.kubernetes.io/component: endpoints } }
  template:
    metadata:
      labels: { app.kubernetes.io/component: endpoints }
    spec:
      serviceAccountName: tender-endpoints
      containers:
        - name: tender
          args: [run, endpoints]
          env:
            - { name: NODE_OPTIONS, value: --max-old-space-size=768 }
          resources:
            requests: { cpu: 50m, memory: 384Mi }
            limits: { memory: 1Gi }
      volumes: [{ name: credentials, secret: { secretName: tender-endpoints } }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tender-endpoints
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: { matchLabels: { app.kubernetes.io/component: endpoints } }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tender-endpoints
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-endpoints
rules:
  - apiGroups: ['']
    resources: [services, pods, nodes]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [endpoints]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch, create, update, delete]
  - apiGroups: ['']
    resources: [services/status]
    verbs: [patch]
  # For the admission plugin OwnerReferencesPermissionEnforcement.
  - apiGroups: ['']
    resources: [services/finalizers]
    verbs: [update]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tender-endpoints
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tender-endpoints }
subjects: [{ kind: ServiceAccount, name: tender-endpoints, namespace: tender-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tender-endpoints
rules:
  # RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [tender-endpoints]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tender-endpoints
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: tender-endpoints }
subjects: [{ kind: ServiceAccount, name: tender-endpoints, namespace: tender-system }]
