# Flux's own policies admit no other namespace to source-controller's artifacts.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: allow-capx
  namespace: flux-system
spec:
  podSelector:
    matchLabels: {app: source-controller}
  policyTypes: [Ingress]
  ingress:
  - from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: capx-system}
      podSelector:
        matchLabels: {app.kubernetes.io/name: capx}
    ports:
    - {protocol: TCP, port: 9090}
