apiVersion: apps/v1
kind: Deployment
metadata:
  name: tender-gateway
  namespace: tender-system
spec:
  template:
    spec:
      containers:
        - name: tender
          env:
            - { name: TENDER_NATS_KEYS_FILE, value: /etc/tender/admission/keys.json }
            - { name: TENDER_NATS_ISSUER_FILE, value: /etc/tender/admission/issuer.json }
          volumeMounts: [{ name: admission, mountPath: /etc/tender/admission, readOnly: true }]
      volumes:
        - name: admission
          projected:
            sources:
              - secret: { name: tender-signing-keys }
              - secret: { name: tender-issuer }
