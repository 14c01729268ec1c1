# More and larger workers than in the base.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: demo-workers
  namespace: default
spec:
  replicas: 2
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: demo-workers
  namespace: default
spec:
  template:
    spec:
      instanceType: m5.xlarge
