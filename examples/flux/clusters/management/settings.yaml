apiVersion: v1
kind: Namespace
metadata:
  name: fleet
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: fleet-settings
  namespace: flux-system
data:
  kubernetes_version: v1.33.4
