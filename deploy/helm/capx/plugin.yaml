# helm plugin install deploy/helm/capx
# helm upgrade --install RELEASE CHART --post-renderer capx
apiVersion: v1
name: capx
version: 0.1.0
type: postrenderer/v1
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: kubectl-capx
      args: [render]
