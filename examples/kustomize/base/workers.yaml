apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: demo-workers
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
          name: demo-workers
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AWSMachineTemplate
        name: demo-workers
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: demo-workers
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
  name: demo-workers
  namespace: default
spec:
  template:
    spec:
      preKubeadmCommands:
        - sysctl -w fs.inotify.max_user_watches=524288
