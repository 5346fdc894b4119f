apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: tender
          env: [{ name: TENDER_REPLACE_CONTROLLERS, value: 'true' }]
