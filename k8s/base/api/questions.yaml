apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: questions.scheduling.tender
spec:
  group: scheduling.tender
  scope: Namespaced
  names:
    kind: Question
    singular: question
    plural: questions
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: A question to Tender about this namespace. It is removed within minutes.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [schedulerName, subject, message]
              properties:
                schedulerName:
                  description: The Tender that is asked.
                  type: string
                  maxLength: 63
                subject:
                  description: A read-only call of the bus, such as list.pods.
                  type: string
                  maxLength: 64
                message:
                  description: Its message, as it is sent on the bus.
                  type: string
                  maxLength: 131072
            status:
              type: object
              properties:
                takenBy:
                  description: The gateway that answers.
                  type: string
                  maxLength: 512
                answer:
                  description: JSON, compressed with gzip, in base64.
                  type: string
                  maxLength: 1048576
                error:
                  description: Why there is no answer.
                  type: string
                  maxLength: 2048
