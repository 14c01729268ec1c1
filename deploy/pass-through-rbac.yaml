# Opt-in: lets the sidecar apply what lies beside the clusters in Git. It can then read and write every Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capx-pass-through
rules:
- apiGroups: [""]
  resources: [namespaces, secrets, configmaps]
  verbs: [get, create, patch]
- apiGroups: [addons.cluster.x-k8s.io, ipam.cluster.x-k8s.io]
  resources: ["*"]
  verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: capx-pass-through
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: capx-pass-through}
subjects:
- {kind: ServiceAccount, name: capx, namespace: capx-system}
