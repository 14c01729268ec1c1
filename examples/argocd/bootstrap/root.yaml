# The one Application that is applied by hand.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: root
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/fleet.git
    targetRevision: HEAD
    path: applications
  destination:
    name: in-cluster
    namespace: argocd
