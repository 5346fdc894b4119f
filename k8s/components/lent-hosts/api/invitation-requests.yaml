apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: invitationrequests.scheduling.tender
spec:
  group: scheduling.tender
  scope: Cluster
  names:
    kind: InvitationRequest
    singular: invitationrequest
    plural: invitationrequests
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: Asks Tender to invite a host, or to revoke its invitation. It is removed within minutes.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [schedulerName, action, node]
              properties:
                schedulerName:
                  description: The Tender that is asked.
                  type: string
                  maxLength: 63
                action:
                  type: string
                  enum: [Invite, Revoke]
                node:
                  description: The name of the host's Node.
                  type: string
                  maxLength: 63
                publicKey:
                  description: To invite, the host's NATS user. Its seed stays with the caller.
                  type: string
                  maxLength: 56
                proof:
                  description: To invite, that key's signature, in base64.
                  type: string
                  maxLength: 88
                expiresInSeconds:
                  description: To invite, how long the invitation is good for.
                  type: integer
                  minimum: 1
                  maximum: 315360000
                namespaces:
                  description: Only pods of these namespaces go to the host. To invite, give these or allNamespaces.
                  type: array
                  maxItems: 64
                  items:
                    type: string
                    maxLength: 63
                allNamespaces:
                  description: Pods of every namespace may go to the host.
                  type: boolean
                addresses:
                  description: The CIDR ranges in which the host's own address is published. By default, none.
                  type: array
                  maxItems: 64
                  items:
                    type: string
                    maxLength: 49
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
