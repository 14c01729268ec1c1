kubernetesVersion: v1.33.4
workers:
  replicas: 6
  instanceType: m6i.large
