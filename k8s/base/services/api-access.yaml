apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: tender
          env: [{ name: TENDER_KUBECONFIG, value: /etc/tender/kube/kubeconfig }]
          volumeMounts: [{ name: kubeconfig, mountPath: /etc/tender/kube, readOnly: true }]
      volumes: [{ name: kubeconfig, configMap: { name: tender-kubeconfig } }]
