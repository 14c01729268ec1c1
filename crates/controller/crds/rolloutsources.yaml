apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolloutsources.capx.dev
spec:
  group: capx.dev
  names:
    kind: RolloutSource
    listKind: RolloutSourceList
    plural: rolloutsources
    singular: rolloutsource
    categories: [capx]
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Source, type: string, jsonPath: .status.source}
    - {name: Revision, type: string, jsonPath: .status.revision}
    - {name: Synced, type: date, jsonPath: .status.syncedAt}
    - {name: Error, type: string, jsonPath: .status.error}
    schema:
      openAPIV3Schema:
        description: A sidecar's record of its last sync. The sidecar writes it; there is nothing to configure here.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          status:
            type: object
            properties:
              source:
                description: The spec.source of the ClusterRollouts that it writes.
                type: string
              revision:
                description: The last commit that was synced.
                type: string
              summary: {type: string}
              syncedAt: {type: string, format: date-time}
              attemptedRevision:
                description: The commit that the error is about, where it is known.
                type: string
              error:
                description: Why nothing of the latest commit was applied.
                type: string
              problems:
                description: What is wrong with single objects of the synced commit, with file and line.
                type: array
                items: {type: string}
              rollouts:
                description: The ClusterRollouts that it has written, as namespace/name.
                type: array
                items: {type: string}
