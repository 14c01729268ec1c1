apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: standard
  namespace: default
spec:
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSClusterTemplate
      name: standard
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: KubeadmControlPlaneTemplate
      name: standard-control-plane
    machineInfrastructure:
      templateRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: AWSMachineTemplate
        name: standard-control-plane
  workers:
    machineDeployments:
      - class: worker
        bootstrap:
          templateRef:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            name: standard-workers
        infrastructure:
          templateRef:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: AWSMachineTemplate
            name: standard-workers
  variables:
    - name: region
      required: true
      schema:
        openAPIV3Schema:
          type: string
          pattern: ^[a-z]+-[a-z]+-[0-9]$
    - name: workerType
      required: false
      schema:
        openAPIV3Schema:
          type: string
          description: Takes the place of the instance type in the workers' template.
          enum: [t3.medium, t3.xlarge, t3.2xlarge]
    - name: maxPods
      required: false
      schema:
        openAPIV3Schema:
          type: integer
          minimum: 10
          maximum: 250
          default: 110
  patches:
    - name: region
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: AWSClusterTemplate
            matchResources:
              infrastructureCluster: true
          jsonPatches:
            - op: replace
              path: /spec/template/spec/region
              valueFrom:
                variable: region
    - name: worker-type
      enabledIf: '{{ if .workerType }}true{{ end }}'
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: AWSMachineTemplate
            matchResources:
              machineDeploymentClass:
                names: ["*"]
          jsonPatches:
            - op: replace
              path: /spec/template/spec/instanceType
              valueFrom:
                variable: workerType
    - name: kubelet
      definitions:
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            matchResources:
              machineDeploymentClass:
                names: ["*"]
          jsonPatches:
            - op: add
              path: /spec/template/spec/joinConfiguration
              valueFrom:
                template: |
                  nodeRegistration:
                    kubeletExtraArgs:
                      - name: max-pods
                        value: {{ .maxPods | quote }}
                      - name: node-labels
                        value: example.com/pool={{ .builtin.machineDeployment.topologyName }}
