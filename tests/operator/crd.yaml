apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [image, instances, password]
              properties:
                image: {type: string}
                instances: {type: integer}
                password: {type: string}
                statefulSet: {type: boolean, description: Leaves the pods to a StatefulSet of the same name.}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
