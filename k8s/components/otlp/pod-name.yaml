# Tells the replicas of a service apart.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: tender
          env:
            - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: OTEL_RESOURCE_ATTRIBUTES, value: k8s.pod.name=$(POD_NAME) }
