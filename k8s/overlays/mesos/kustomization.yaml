apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
components:
  - ../../components/mesos
configMapGenerator:
  - name: tender-settings
    namespace: tender-system
    behavior: merge
    literals:
      # Put your masters here, with commas between them.
      - TENDER_MESOS_MASTER=http://mesos-master.mesos.svc:5050
