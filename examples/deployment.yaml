# Six pods for Tender to place. Watch them land with: kubectl get pods -o wide --watch
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hello
spec:
  replicas: 6
  selector:
    matchLabels:
      app: hello
  template:
    metadata:
      labels:
        app: hello
    spec:
      schedulerName: tender
      containers:
        - name: web
          image: nginx:1.28
          resources:
            requests:
              cpu: 250m
              memory: 128Mi
