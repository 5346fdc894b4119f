apiVersion: apps/v1
kind: Deployment
metadata:
  name: tender-console
  labels: { app.kubernetes.io/component: console }
spec:
  selector: { matchLabels: { app.kubernetes.io/component: console } }
  template:
    metadata:
      labels: { app.kubernetes.io/component: console }
    spec:
      serviceAccountName: tender-console
      containers:
        - name: tender
          args: [run, console]
          env:
            - { name: NODE_OPTIONS, value: --max-old-space-size=384 }
            - { name: TENDER_CONSOLE_ADDRESS, value: 0.0.0.0 }
            - { name: TENDER_CONSOLE_PORT, value: '9480' }
            - { name: TENDER_CONSOLE_TOKEN_FILE, value: /etc/tender/credentials/token }
          ports: [{ name: console, containerPort: 9480 }]
          resources:
            requests: { cpu: 25m, memory: 192Mi }
            limits: { memory: 512Mi }
      volumes: [{ name: credentials, secret: { secretName: tender-console } }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tender-console
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: { matchLabels: { app.kubernetes.io/component: console } }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tender-console
automountServiceAccountToken: false
---
apiVersion: v1
kind: Service
metadata:
  name: tender-console
spec:
  selector: { app.kubernetes.io/component: console }
  ports: [{ name: console, port: 9480, targetPort: console }]
