apiVersion: v1
kind: Namespace
metadata:
  name: tender-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# For the logs of finished pods on lent hosts and Mesos agents, apart from Tender's keys. It is empty without those.
apiVersion: v1
kind: Namespace
metadata:
  name: tender-logs
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The highest that anyone but Kubernetes may have, so that Tender never preempts its own pods.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: tender-system
value: 1000000000
description: For Tender's own pods.
