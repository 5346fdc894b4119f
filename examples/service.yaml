# One Service in front of a pod on a cluster node and a pod on a lent host. See where it leads with:
#   kubectl get endpointslices -l kubernetes.io/service-name=web
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    # In place of spec.selector.
    scheduling.tender/selector: app=web
spec:
  type: LoadBalancer
  # The Service's status lists the hosts of its ready pods.
  loadBalancerClass: scheduling.tender/hosts
  ports:
    - port: 80
      targetPort: http
---
apiVersion: v1
kind: Pod
metadata:
  name: web-inside
  labels: { app: web }
spec:
  schedulerName: tender
  containers:
    - name: web
      image: nginx:1.29
      ports:
        - { name: http, containerPort: 80 }
---
apiVersion: v1
kind: Pod
metadata:
  name: web-lent
  labels: { app: web }
  annotations:
    # A lent pod is reached through a port of its host.
    scheduling.tender/host-ports: assign
spec:
  schedulerName: tender
  tolerations:
    - key: scheduling.tender/lent
      operator: Exists
  nodeSelector:
    scheduling.tender/lent: 'true'
  containers:
    - name: web
      image: nginx:1.29
      ports:
        - { name: http, containerPort: 80 }
