# A Job that runs on a lent host. In the sandbox that is simulated-lent.
apiVersion: batch/v1
kind: Job
metadata:
  name: lent-hello
spec:
  # A host that is taken back does not count as a failure of the Job.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  template:
    spec:
      schedulerName: tender
      restartPolicy: Never
      # The toleration lets the pod use lent hosts. The selector keeps it off the cluster's own nodes.
      tolerations:
        - key: scheduling.tender/lent
          operator: Exists
      nodeSelector:
        scheduling.tender/lent: 'true'
      containers:
        - name: hello
          image: busybox:1.37
          command: [sh, -c, 'echo hello from $HOSTNAME']
          resources:
            requests: { cpu: 100m, memory: 32Mi }
