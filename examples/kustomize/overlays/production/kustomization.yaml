# Point capx at this directory. A patch to a template needs no new name: capx rotates what kustomize builds.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - path: workers.yaml
