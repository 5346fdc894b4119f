# A Job whose pods run on Mesos agents. Try it with `tender up --mesos-demo`.
apiVersion: batch/v1
kind: Job
metadata:
  name: mesos-hello
spec:
  completions: 4
  parallelism: 4
  template:
    spec:
      schedulerName: tender
      restartPolicy: Never
      # The toleration lets the pod leave the cluster. The selector keeps it on Mesos.
      tolerations:
        - key: scheduling.tender/lent
          operator: Exists
      nodeSelector:
        scheduling.tender/source: mesos
      containers:
        - name: hello
          image: busybox:1.37
          command: [sh, -c, 'echo hello from $HOSTNAME']
          resources:
            requests: { cpu: 500m, memory: 64Mi }
