apiVersion: v2
name: workload-cluster
version: 1.0.0
