# Copy this file beside a kustomization, and list it there under `transformers`. Then:
# kustomize build --enable-alpha-plugins --enable-exec
apiVersion: capx.dev/v1alpha1
kind: Render
metadata:
  name: capx-render
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/function: |
      exec:
        path: kubectl-capx
        args: [render]
