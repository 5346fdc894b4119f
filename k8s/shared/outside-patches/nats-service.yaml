apiVersion: v1
kind: Service
metadata:
  name: tender-nats
  namespace: tender-system
spec:
  type: LoadBalancer
  # Private networks only. For hosts elsewhere, list their ranges in a patch of your own.
  loadBalancerSourceRanges: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16]
