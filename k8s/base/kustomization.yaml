# Tender on the cluster's own nodes. No account here can read a Secret. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
transformers:
  # As `namespace: tender-system`, which would also rename the Namespace tender-logs.
  - |-
    apiVersion: builtin
    kind: NamespaceTransformer
    metadata: { name: tender-system, namespace: tender-system }
    fieldSpecs: [{ path: metadata/namespace, create: true }]
labels:
  - pairs: { app.kubernetes.io/name: tender }
    includeTemplates: true
resources:
  - namespace.yaml
  - network-policies.yaml
  - api
  - nats
  - services
patches:
  - path: every-pod.yaml
    target: { kind: Deployment|StatefulSet }
