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
          env: [{ name: TENDER_NATS_ISSUER_FILE, value: /etc/tender/mesos/issuer.json }]
          volumeMounts: [{ name: mesos, mountPath: /etc/tender/mesos, readOnly: true }]
      volumes:
        - name: mesos
          projected:
            sources:
              - secret: { name: tender-issuer }
              # Yours to make, if the master asks for a principal's secret.
              - secret: { name: tender-mesos, optional: true }
