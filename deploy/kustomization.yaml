# What `kubectl capx install` prints. Name your image with `images`, and a source with a patch of `args`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- crds.yaml
- account.yaml
- rbac.yaml
- deployment.yaml
# - pass-through-rbac.yaml
# - content-rbac.yaml
