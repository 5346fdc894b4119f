# The API server fetches logs from the leading relay's pod, as it would from a kubelet.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tender-relay
  namespace: tender-system
spec:
  template:
    spec:
      containers:
        - name: tender
          env:
            - { name: TENDER_LOGS_ADDRESS, value: 0.0.0.0 }
            - { name: TENDER_LOGS_NAMESPACE, value: tender-logs }
            - { name: TENDER_LOGS_PORT, value: '10250' }
            - { name: TENDER_LOGS_ADVERTISE, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
          ports: [{ name: logs, containerPort: 10250 }]
