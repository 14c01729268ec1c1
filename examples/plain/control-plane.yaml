apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: demo-control-plane
  namespace: default
  # Sandbox: it runs neither CoreDNS nor kube-proxy.
  annotations:
    controlplane.cluster.x-k8s.io/skip-coredns: ""
    controlplane.cluster.x-k8s.io/skip-kube-proxy: ""
spec:
  replicas: 1
  version: v1.33.4
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AWSMachineTemplate
        name: demo-control-plane
  kubeadmConfigSpec:
    clusterConfiguration:
      # Sandbox: its machines run no etcd for Cluster API to probe.
      etcd:
        external:
          endpoints:
            - https://etcd.invalid:2379
          caFile: /etc/kubernetes/pki/etcd/ca.crt
          certFile: /etc/kubernetes/pki/apiserver-etcd-client.crt
          keyFile: /etc/kubernetes/pki/apiserver-etcd-client.key
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: demo-control-plane
  namespace: default
spec:
  template:
    spec:
      instanceType: t3.large
      ami:
        id: ami-1e749f67
      # Sandbox: it has no Secrets Manager.
      cloudInit:
        insecureSkipSecretsManager: true
