# A caller could otherwise leave an object that holds up the removal of its namespace, or of Tender.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tender-no-finalizers
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [scheduling.tender]
        apiVersions: ['*']
        operations: [CREATE]
        resources: [questions, clusterquestions, invitationrequests]
  validations:
    - expression: '!has(object.metadata.finalizers)'
      message: a request to Tender may have no finalizers
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tender-no-finalizers
spec:
  policyName: tender-no-finalizers
  validationActions: [Deny]
