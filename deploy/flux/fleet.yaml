# Applies what capx publishes. In a Kustomization that you already have, change `sourceRef`, `wait` and `timeout`.
# kustomize-controller needs --feature-gates=ExternalArtifact=true.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: fleet
  namespace: flux-system
spec:
  sourceRef: {kind: ExternalArtifact, name: fleet-wrapped}
  path: ./clusters
  interval: 10m
  prune: true
  wait: true
  # Longer than your longest rollout.
  timeout: 2h
