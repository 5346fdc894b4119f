# Its permissions are in ../api.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tender-gateway
  labels: { app.kubernetes.io/component: gateway }
spec:
  selector: { matchLabels: { app.kubernetes.io/component: gateway } }
  template:
    metadata:
      labels: { app.kubernetes.io/component: gateway }
    spec:
      serviceAccountName: tender-gateway
      containers:
        - name: tender
          args: [run, gateway]
          env:
            - { name: NODE_OPTIONS, value: --max-old-space-size=384 }
          resources:
            requests: { cpu: 25m, memory: 192Mi }
            limits: { memory: 512Mi }
      volumes: [{ name: credentials, secret: { secretName: tender-gateway } }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tender-gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: { matchLabels: { app.kubernetes.io/component: gateway } }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tender-gateway
