# A component: list it under `components`, beside deploy/ under `resources`. capx then publishes the directory
# `clusters` of the GitRepository flux-system/fleet, for the Kustomization in fleet.yaml to apply.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- network-policy.yaml
patches:
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: capx, namespace: capx-system}
    spec:
      template:
        spec:
          containers:
          - name: capx
            env:
            - {name: CAPX_FLUX_SOURCE, value: GitRepository/flux-system/fleet}
            - {name: CAPX_PATH, value: clusters}
            - {name: CAPX_PUBLISH, value: fleet-wrapped}
            - {name: CAPX_PUBLISH_URL, value: "http://capx.capx-system.svc:8081"}
