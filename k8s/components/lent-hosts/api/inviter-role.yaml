# For a ClusterRoleBinding: invites and revokes any host. A host can read the Secrets of the pods that it runs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tender-inviter
rules:
  - apiGroups: [scheduling.tender]
    resources: [invitationrequests]
    verbs: [create, get, delete]
