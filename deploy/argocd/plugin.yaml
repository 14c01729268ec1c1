apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: capx
spec:
  # No `discover`: an Application gets capx only by naming it.
  generate:
    command: [kubectl-capx]
    args: [wrap, --as-argocd, --filename, .]
  parameters:
    static:
      - name: selector
        title: Label selector
        tooltip: Wrap only the Clusters with these labels; the others pass through as they are.
      - name: source
        title: Source name
        tooltip: A cluster has one source. The default is argocd:APPLICATION.
      - name: take-over
        title: Take over
        tooltip: Take clusters that another source manages.
        itemType: boolean
      - name: recurse
        title: Recurse
        tooltip: Whether a directory of plain files is read with its subdirectories. It must be given if those hold manifests.
        itemType: boolean
      - name: helm-release
        title: Helm release name
        tooltip: The default is the Application's name.
      - name: helm-values
        title: Helm values files
        collectionType: array
      - name: helm-set
        title: Helm values, as KEY=VALUE
        collectionType: array
