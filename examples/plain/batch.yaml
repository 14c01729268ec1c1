# A second pool, with templates of its own: an edit in workers.yaml leaves it alone.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: demo-batch
  namespace: default
spec:
  clusterName: demo
  replicas: 1
  selector:
    matchLabels: {}
  template:
    spec:
      clusterName: demo
      version: v1.33.4
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: demo-batch
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AWSMachineTemplate
        name: demo-batch
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: demo-batch
  namespace: default
spec:
  template:
    spec:
      instanceType: c5.xlarge
      ami:
        id: ami-1e749f67
      # Sandbox: it has no Secrets Manager.
      cloudInit:
        insecureSkipSecretsManager: true
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: demo-batch
  namespace: default
spec:
  template:
    spec:
      preKubeadmCommands:
        - sysctl -w vm.max_map_count=262144
