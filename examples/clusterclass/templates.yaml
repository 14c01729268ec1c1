# Edit these in place and commit: capx rolls the change out to every cluster of the class.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSClusterTemplate
metadata:
  name: standard
  namespace: default
spec:
  template:
    spec:
      region: eu-west-1
      sshKeyName: operators
      # Sandbox: a load balancer and ingress rules that the simulated EC2 supports.
      controlPlaneLoadBalancer:
        loadBalancerType: classic
        healthCheckProtocol: TCP
        dnsResolutionCheck: None
      network:
        vpc:
          availabilityZoneUsageLimit: 1
        cni:
          cniIngressRules:
            - description: BGP
              protocol: tcp
              fromPort: 179
              toPort: 179
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: standard-control-plane
  namespace: default
spec:
  template:
    metadata:
      # Sandbox: it runs neither CoreDNS nor kube-proxy.
      annotations:
        controlplane.cluster.x-k8s.io/skip-coredns: ""
        controlplane.cluster.x-k8s.io/skip-kube-proxy: ""
    spec:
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
  name: standard-control-plane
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
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: standard-workers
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
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: standard-workers
  namespace: default
spec:
  template:
    spec:
      preKubeadmCommands:
        - sysctl -w fs.inotify.max_user_watches=524288
