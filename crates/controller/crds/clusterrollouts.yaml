apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterrollouts.capx.dev
spec:
  group: capx.dev
  names:
    kind: ClusterRollout
    listKind: ClusterRolloutList
    plural: clusterrollouts
    singular: clusterrollout
    categories: [capx]
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: State, type: string, jsonPath: .status.state}
    - {name: Message, type: string, jsonPath: .status.message}
    - {name: Revision, type: string, priority: 1, jsonPath: '.metadata.annotations.capx\.dev/revision'}
    - {name: Source, type: string, priority: 1, jsonPath: .spec.source}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: A Cluster or a ClusterClass with the Cluster API objects that belong to it. capx applies them.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            required: [objects]
            properties:
              source:
                description: Where the objects come from. A cluster has one source.
                type: string
              takeOver:
                description: Lets this source take a cluster that another one manages.
                type: boolean
              classHash:
                description: The hash of the ClusterClass as committed. A Cluster waits for the class with the same one.
                type: string
              waves:
                description: The content of this wave and the earlier ones, as committed together.
                type: array
                items:
                  type: object
                  properties:
                    wave: {type: integer, format: int64}
                    clusters: {type: integer, minimum: 0}
                    hash: {type: string}
              objects:
                description: The objects, as they are written in Git.
                type: array
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            # kstatus takes an object without a status for healthy.
            default: {observedGeneration: -1}
            properties:
              observedGeneration: {type: integer, format: int64}
              state:
                description: Ready, Progressing, Waiting, Outdated, Suspended, Paused, Deleting, NeedsResume, Vanished, Refused or Stalled.
                type: string
              message: {type: string}
              clusterUID:
                description: The Cluster that this rollout has managed. Once it is gone, it is created again only on resume.
                type: string
              observing:
                description: The controller only reports what it would do.
                type: boolean
              resumeToken:
                description: The value of the capx.dev/resumed annotation that lets this rollout go ahead.
                type: string
              runningMinor:
                description: The cluster may be given the Kubernetes minor after this one.
                type: string
              history:
                description: The rollout under way and the last 20, for `kubectl capx history`. No decision depends on it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              summary:
                description: The cluster's machines and bastion, counted for `kubectl capx status`. No decision depends on it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              steps: &records
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              refusals: *records
              notices: *records
              recent: *records
              conditions:
                type: array
                items:
                  type: object
                  required: [type, status]
                  properties:
                    type: {type: string}
                    status: {type: string}
                    reason: {type: string}
                    message: {type: string}
                    observedGeneration: {type: integer, format: int64}
                    lastTransitionTime: {type: string, format: date-time}
