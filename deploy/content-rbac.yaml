# Opt-in, for capx.dev/roll-on-content: lets the sidecar read every Secret and ConfigMap, and make its own key.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capx-content
rules:
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [capx-content-key]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: capx-content
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: capx-content}
subjects:
- {kind: ServiceAccount, name: capx, namespace: capx-system}
