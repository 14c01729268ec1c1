apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: NAME
  namespace: NAMESPACE
  labels:
    environment: production
spec:
  clusterNetwork:
    pods:
      cidrBlocks:
        - 192.168.0.0/16
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: NAME-control-plane
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: NAME
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: NAME
  namespace: NAMESPACE
spec:
  region: eu-west-1
  sshKeyName: operators
  bastion:
    enabled: true
    ami: ami-0b5e1a7c3d9f20461
    instanceType: t3.micro
    allowedCIDRBlocks:
      - 192.0.2.0/24
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: NAME-control-plane
  namespace: NAMESPACE
spec:
  replicas: 3
  version: v1.33.4
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AWSMachineTemplate
        name: NAME-control-plane
  kubeadmConfigSpec:
    clusterConfiguration:
      controllerManager:
        extraArgs:
          - name: cloud-provider
            value: external
    initConfiguration:
      nodeRegistration:
        name: "{{ ds.meta_data.local_hostname }}"
        kubeletExtraArgs:
          - name: cloud-provider
            value: external
    joinConfiguration:
      nodeRegistration:
        name: "{{ ds.meta_data.local_hostname }}"
        kubeletExtraArgs:
          - name: cloud-provider
            value: external
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: NAME-control-plane
  namespace: NAMESPACE
spec:
  template:
    spec:
      instanceType: m6i.large
      iamInstanceProfile: control-plane.cluster-api-provider-aws.sigs.k8s.io
      sshKeyName: operators
      ami:
        id: ami-0c4d2e6f8a1b35790
      rootVolume:
        size: 80
        type: gp3
      additionalTags:
        cluster: NAME
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: NAME-pool-a
  namespace: NAMESPACE
spec:
  clusterName: NAME
  replicas: 3
  selector:
    matchLabels: {}
  template:
    spec:
      clusterName: NAME
      version: v1.33.4
      failureDomain: eu-west-1a
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: NAME-workers
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AWSMachineTemplate
        name: NAME-workers
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: NAME-pool-b
  namespace: NAMESPACE
spec:
  clusterName: NAME
  replicas: 3
  selector:
    matchLabels: {}
  template:
    spec:
      clusterName: NAME
      version: v1.33.4
      failureDomain: eu-west-1b
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: NAME-workers
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AWSMachineTemplate
        name: NAME-workers
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: NAME-workers
  namespace: NAMESPACE
spec:
  template:
    spec:
      instanceType: m6i.xlarge
      iamInstanceProfile: nodes.cluster-api-provider-aws.sigs.k8s.io
      sshKeyName: operators
      ami:
        id: ami-0a7f3c9e5b2d18640
      rootVolume:
        size: 80
        type: gp3
      additionalTags:
        cluster: NAME
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: NAME-workers
  namespace: NAMESPACE
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ ds.meta_data.local_hostname }}"
          kubeletExtraArgs:
            - name: cloud-provider
              value: external
            - name: node-labels
              value: example.com/cluster=NAME
            - name: system-reserved
              value: cpu=200m,memory=512Mi
      files:
        - path: /etc/containerd/certs.d/_default/hosts.toml
          owner: root:root
          permissions: "0644"
          content: |
            [host."https://mirror.example.com"]
              capabilities = ["pull", "resolve"]
              ca = "/etc/ssl/certs/ca-certificates.crt"
        - path: /etc/sysctl.d/90-kubelet.conf
          owner: root:root
          permissions: "0644"
          content: |
            fs.inotify.max_user_instances = 8192
            fs.inotify.max_user_watches = 524288
            vm.max_map_count = 262144
      preKubeadmCommands:
        - sysctl --system
        - systemctl restart containerd
