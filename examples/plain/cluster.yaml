# One AWS cluster in ordinary Cluster API manifests. Edit any of them in place and commit.
# What is marked "Sandbox" lets the cluster run without AWS: leave it out of a real one.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo
  namespace: default
spec:
  # Sandbox: the workload cluster's API server listens here. On AWS the provider fills this in.
  controlPlaneEndpoint:
    host: 127.0.0.1
    port: 6443
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: demo-control-plane
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: demo
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: demo
  namespace: default
spec:
  region: eu-west-1
  sshKeyName: operators
  bastion:
    enabled: true
    # A new image or instance type needs a new instance. The allow-list changes in place.
    ami: ami-1e749f67
    instanceType: t3.micro
    allowedCIDRBlocks:
      - 192.0.2.0/24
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
