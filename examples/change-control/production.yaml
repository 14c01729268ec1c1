# It gets a change at the weekend, once the canary has soaked.
# What is marked "Sandbox" lets the cluster run without AWS: leave it out of a real one.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo-production
  namespace: default
  labels:
    stage: production
  annotations:
    capx.dev/wave: "1"
    capx.dev/window: Sat,Sun 02:00-06:00 Europe/Berlin
    capx.dev/freeze: 2026-12-20..2027-01-04 Europe/Berlin
    capx.dev/approve-above: "2"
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
          replicas: 2
