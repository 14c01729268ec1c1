apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: staging
  namespace: flux-system
spec:
  interval: 10m
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./blueprints/aws
  targetNamespace: fleet
  postBuild:
    substituteFrom:
      - kind: ConfigMap
        name: fleet-settings
    substitute:
      cluster: staging
      worker_type: t3.large
      workers: "2"
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: production
  namespace: flux-system
spec:
  interval: 10m
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./blueprints/aws
  targetNamespace: fleet
  postBuild:
    substituteFrom:
      - kind: ConfigMap
        name: fleet-settings
    substitute:
      cluster: production
      worker_type: m6i.large
      workers: "6"
