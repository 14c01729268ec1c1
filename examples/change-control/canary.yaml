# It gets each change at once.
# What is marked "Sandbox" lets the cluster run without AWS: leave it out of a real one.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo-canary
  namespace: default
  labels:
    stage: canary
  annotations:
    capx.dev/wave: "0"
    capx.dev/soak: 2h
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
    controlPlane:
      replicas: 1
    workers:
      machineDeployments:
        - class: worker
          name: workers
          replicas: 1
