apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: clusters
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/clusters.git
    targetRevision: main
    path: production
    plugin:
      name: capx
      parameters:
        # Start with one cluster, and remove this once it has gone well.
        - name: selector
          string: tier=canary
  destination:
    name: in-cluster
    namespace: default
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      # A ClusterRollout can outgrow the annotation that a client-side apply keeps it in.
      - ServerSideApply=true
      # Argo CD prunes first otherwise, before the controller has protected what the ClusterRollouts now hold.
      - PruneLast=true
