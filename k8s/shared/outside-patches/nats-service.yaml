apiVersion: v1
kind: Service
metadata:
  name: tender-nats
  namespace: tender-system
spec:
  type: LoadBalancer
