# No node of the sandbox has 9 CPUs. Ask Tender about it with: tender why too-large
apiVersion: v1
kind: Pod
metadata:
  name: too-large
spec:
  schedulerName: tender
  containers:
    - name: web
      image: nginx:1.28
      resources:
        requests:
          cpu: '9'
