# One Application for each directory under clusters/.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: clusters
spec:
  goTemplate: true
  generators:
    - git:
        repoURL: https://git.example.com/platform/fleet.git
        revision: HEAD
        directories:
          - path: clusters/*
  template:
    metadata:
      name: "{{ .path.basename }}"
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform/fleet.git
        targetRevision: HEAD
        path: charts/workload-cluster
        plugin:
          name: capx
          parameters:
            - name: helm-values
              array: ["../../{{ .path.path }}/values.yaml"]
      destination:
        name: in-cluster
        namespace: fleet
      syncPolicy:
        automated:
          prune: true
        syncOptions: [ServerSideApply=true, PruneLast=true]
