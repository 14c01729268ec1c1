# A cluster of the class in class.yaml. Its version, sizes and variables are here; its machines' specs are there.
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
  topology:
    classRef:
      name: standard
    version: v1.33.4
    variables:
      - name: region
        value: eu-west-1
      - name: maxPods
        value: 110
    controlPlane:
      replicas: 1
    workers:
      machineDeployments:
        - class: worker
          name: workers
          replicas: 1
