apiVersion: apps/v1
kind: Deployment
metadata:
  name: tender-offers
  labels: { app.kubernetes.io/component: offers }
spec:
  selector: { matchLabels: { app.kubernetes.io/component: offers } }
  template:
    metadata:
      labels: { app.kubernetes.io/component: offers }
    spec:
      serviceAccountName: tender-offers
      containers:
        - name: tender
          args: [run, offers]
          env:
            - { name: NODE_OPTIONS, value: --max-old-space-size=1536 }
          resources:
            requests: { cpu: 250m, memory: 768Mi }
            limits: { memory: 2Gi }
      volumes: [{ name: credentials, secret: { secretName: tender-offers } }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tender-offers
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: { matchLabels: { app.kubernetes.io/component: offers } }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tender-offers
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-offers
rules:
  - apiGroups: ['']
    resources: [pods, nodes, namespaces, services, replicationcontrollers, resourcequotas]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  # It annotates a Job whose gang has started. Through the status, it cannot change the spec.
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers, csinodes, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceslices, deviceclasses, devicetaintrules]
    verbs: [list, watch]
  # It creates the claims for extended resources, and takes back what a failed Binding has left on a claim.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create, patch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding]
    verbs: [patch]
  # The gangs of Kubernetes itself, coscheduling, Volcano and KAI.
  - apiGroups:
      [
        scheduling.k8s.io,
        scheduling.x-k8s.io,
        scheduling.sigs.k8s.io,
        scheduling.volcano.sh,
        scheduling.run.ai,
      ]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [workloads]
    verbs: [list, watch]
  # These jobs create no pod until their PodGroup has a phase. It reads them to see whose pods those will be.
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, podgroups/status]
    verbs: [patch]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, mpijobs, xgboostjobs, paddlejobs, jaxjobs, mxjobs]
    verbs: [get]
  - apiGroups: [scheduling.tender]
    resources: [queues]
    verbs: [list, watch]
  - apiGroups: [scheduling.tender]
    resources: [queues/status]
    verbs: [patch]
  # Not `pods` too: who can change a pod's image can read its Secrets.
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
  name: tender-offers
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tender-offers }
subjects: [{ kind: ServiceAccount, name: tender-offers, namespace: tender-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tender-offers
rules:
  # RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [tender-offers]
    verbs: [get, update]
  # For the usage records. usage-records.yaml keeps it to those.
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tender-offers
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: tender-offers }
subjects: [{ kind: ServiceAccount, name: tender-offers, namespace: tender-system }]
