kubernetesVersion: v1.33.4
workers:
  replicas: 2
