kubernetesVersion: v1.33.4
workers:
  replicas: 1
  instanceType: t3.large
