apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capx
rules:
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters, clusterclasses, machinedeployments, machinepools, machinehealthchecks]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinesets]
  verbs: [get, list, watch]
# The patch marks a machine that blocks its control plane as the next to go.
- apiGroups: [cluster.x-k8s.io]
  resources: [machines]
  verbs: [get, list, watch, patch]
- apiGroups: [bootstrap.cluster.x-k8s.io, controlplane.cluster.x-k8s.io, infrastructure.cluster.x-k8s.io]
  resources: ["*"]
  verbs: [get, list, watch, create, patch]
# Unused copies. RBAC cannot match a suffix, so a provider that is not here needs its templates added.
- apiGroups: [bootstrap.cluster.x-k8s.io]
  resources:
  - eksconfigtemplates
  - k0sworkerconfigtemplates
  - kthreesconfigtemplates
  - kubeadmconfigtemplates
  - nodeadmconfigtemplates
  - rke2configtemplates
  - talosconfigtemplates
  verbs: [delete]
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources:
  - awsmanagedcontrolplanetemplates
  - k0scontrolplanetemplates
  - kthreescontrolplanetemplates
  - kubeadmcontrolplanetemplates
  - rke2controlplanetemplates
  - taloscontrolplanetemplates
  verbs: [delete]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources:
  - awsclustertemplates
  - awsmachinetemplates
  - awsmanagedclustertemplates
  - azureclustertemplates
  - azuremachinetemplates
  - azuremanagedclustertemplates
  - azuremanagedcontrolplanetemplates
  - azuremanagedmachinepooltemplates
  - dockerclustertemplates
  - dockermachinepooltemplates
  - dockermachinetemplates
  - gcpclustertemplates
  - gcpmachinetemplates
  - hcloudmachinetemplates
  - hetznerbaremetalmachinetemplates
  - hetznerclustertemplates
  - kubevirtclustertemplates
  - kubevirtmachinetemplates
  - metal3clustertemplates
  - metal3machinetemplates
  - nutanixclustertemplates
  - nutanixmachinetemplates
  - openstackclustertemplates
  - openstackmachinetemplates
  - proxmoxclustertemplates
  - proxmoxmachinetemplates
  - vsphereclustertemplates
  - vspheremachinetemplates
  verbs: [delete]
- apiGroups: [capx.dev]
  resources: [clusterrollouts]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [capx.dev]
  resources: [clusterrollouts/status]
  verbs: [patch]
- apiGroups: [capx.dev]
  resources: [rolloutsources]
  verbs: [get, list, watch, create, patch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [source.toolkit.fluxcd.io]
  resources: [gitrepositories, ocirepositories, buckets]
  verbs: [get, list, watch]
# To tell which revision an engine applies, and whether Flux patches the objects that --publish wraps.
- apiGroups: [kustomize.toolkit.fluxcd.io]
  resources: [kustomizations]
  verbs: [get, list, watch]
- apiGroups: [argoproj.io]
  resources: [applications]
  verbs: [get]
- apiGroups: [source.toolkit.fluxcd.io]
  resources: [externalartifacts]
  verbs: [get, list, watch, create, patch]
- apiGroups: [source.toolkit.fluxcd.io]
  resources: [externalartifacts/status]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: capx
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: capx}
subjects:
- {kind: ServiceAccount, name: capx, namespace: capx-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: capx-leader
  namespace: capx-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: capx-leader
  namespace: capx-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: capx-leader}
subjects:
- {kind: ServiceAccount, name: capx, namespace: capx-system}
