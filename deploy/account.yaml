apiVersion: v1
kind: Namespace
metadata:
  name: capx-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: capx
  namespace: capx-system
