# Generated from doris_admin_operator/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dorisscalers.doris-admin.io
spec:
  group: doris-admin.io
  names:
    kind: DorisScaler
    listKind: DorisScalerList
    plural: dorisscalers
    singular: dorisscaler
    categories:
    - doris
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    additionalPrinterColumns:
    - name: Desired
      type: integer
      jsonPath: .spec.replicas
    - name: Current
      type: integer
      jsonPath: .status.replicas
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: The replica count of a group that has an autoScalingPolicy. The operator makes it, named like the group's
          StatefulSet; an autoscaler or `kubectl scale` changes it.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            description: Always doris-admin.io/v1.
            type: string
          kind:
            description: Always DorisScaler.
            type: string
          metadata:
            type: object
          spec:
            description: What you ask for.
            type: object
            properties:
              replicas:
                description: How many pods the group should have. A scale-in drains first.
                type: integer
                minimum: 0
                maximum: 5000
          status:
            description: What the operator sees.
            type: object
            properties:
              replicas:
                description: How many pods the group has now, those that are draining included.
                type: integer
              selector:
                description: The label selector of the group's pods, for the autoscaler's metrics.
                type: string
