# What each provider does with an edit of its own kinds. docs/providers.md explains the keys, and names the source
# from which each row was read.
kinds:
- kind: KubeadmControlPlane
  replacing: [spec.kubeadmConfigSpec]
  ignored:
  - spec.kubeadmConfigSpec.joinConfiguration.discovery
  - spec.kubeadmConfigSpec.clusterConfiguration.dns
  - spec.kubeadmConfigSpec.clusterConfiguration.controlPlaneEndpoint
  - spec.kubeadmConfigSpec.clusterConfiguration.apiServer.timeoutForControlPlane
  - spec.kubeadmConfigSpec.initConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds
  - spec.kubeadmConfigSpec.joinConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds
  immutable: [spec.kubeadmConfigSpec.clusterConfiguration.certificatesDir]
  certificateDays: [spec.rollout.before.certificatesExpiryDays, spec.rolloutBefore.certificatesExpiryDays]
- kind: KubeadmControlPlaneTemplate
  noDefaultsIn: [v1beta2]
- kind: KubeadmConfigTemplate
  noDefaultsIn: [v1beta2]
- kind: MachineDeployment
  immutable: [spec.clusterName]
  onDelete: {paths: [spec.rollout.strategy.type, spec.strategy.type], values: [OnDelete]}
- kind: MachineHealthCheck
  immutable: [spec.clusterName]

- kind: RKE2ControlPlane
  replacing:
  - spec.agentConfig
  - spec.serverConfig
  - spec.files
  - spec.preRKE2Commands
  - spec.postRKE2Commands
  - spec.privateRegistriesConfig
  - spec.gzipUserData
  immutableOnceSet: [spec.registrationMethod]
  movedTo: {spec.infrastructureRef: spec.machineTemplate.infrastructureRef}
- kind: TalosControlPlane
  replacing: [spec.controlPlaneConfig]
  ignored: [spec.controlPlaneConfig.init]
  onDelete: {paths: [spec.rolloutStrategy.type], values: [OnDelete]}
- kind: KThreesControlPlane
  replacing: [spec.kthreesConfigSpec]
  ignored: [spec.kthreesConfigSpec.version]
  restartAt: {v1beta1: spec.upgradeAfter, v1beta2: spec.rolloutAfter}
- kind: K0sControlPlane
  replacing: [spec.k0sConfigSpec]
  ignored: [spec.k0sConfigSpec.k0s]
  version:
    inPlaceWhen: {paths: [spec.updateStrategy], values: ["", InPlace]}

- kind: AWSCluster
  immutable: [spec.region]
  immutableOnceSet: [spec.network.vpc.id, spec.controlPlaneLoadBalancer.scheme, spec.controlPlaneLoadBalancer.name]
- kind: AWSManagedControlPlane
  immutable: [spec.region]
  immutableOnceSet: [spec.eksClusterName, spec.encryptionConfig.provider]
  version: {skipsMinors: true}
  busyWhile: [EKSControlPlaneUpdating]
- kind: AWSManagedMachinePool
  inPlace: [spec.labels, spec.taints, spec.scaling, spec.updateConfig]
  ignored: [spec.instanceType]
  immutable:
  - spec.subnetIDs
  - spec.diskSize
  - spec.remoteAccess
  - spec.availabilityZones
  - spec.availabilityZoneSubnetType
  - spec.awsLaunchTemplate.name
  immutableOnceSet: [spec.amiType, spec.eksNodegroupName, spec.roleName, spec.capacityType]
- kind: AWSMachinePool
  inPlace:
  - spec.minSize
  - spec.maxSize
  - spec.capacityRebalance
  - spec.suspendProcesses
  - spec.lifecycleHooks
  - spec.refreshPreferences
- kind: ROSAControlPlane
  immutableOnceSet:
  - spec.rosaClusterName
  - spec.domainPrefix
  - spec.fips
  - spec.oidcID
  - spec.enableExternalAuthProviders
  - spec.billingAccount
  - spec.provisionShardID
  version: {asWritten: true}
  busyWhile: [ROSAControlPlaneUpgrading]
- kind: ROSAMachinePool
  immutable: [spec.additionalSecurityGroups, spec.additionalTags]
  immutableOnceSet: [spec.nodePoolName, spec.subnet, spec.volumeSize]

- kind: GCPManagedControlPlane
  immutable: [spec.project, spec.location]
  immutableOnceSet: [spec.clusterName, spec.enableAutopilot]
  version:
    paths: [spec.version, spec.controlPlaneVersion]
    running: [status.version, status.currentVersion]
  busyWhile: [GKEControlPlaneUpdating]
- kind: GCPManagedMachinePool
  inPlace: [spec.scaling]
  immutable:
  - spec.instanceType
  - spec.machineType
  - spec.diskSizeGb
  - spec.diskType
  - spec.localSsdCount
  - spec.management
  - spec.maxPodsPerNode
  - spec.nodeSecurity
  - spec.preemptible
  - spec.spot
  immutableOnceSet: [spec.nodePoolName]

- kind: Metal3MachineTemplate
  inPlace: [spec.nodeReuse, spec.template.spec.automatedCleaningMode]
- kind: Metal3DataTemplate
  immutable: [spec.metaData, spec.networkData]

- kind: OpenStackCluster
  recreatesBastion: [spec.identityRef, spec.primarySubnet]
  sameAs:
    spec.bastion.spec.flavor.filter.name: spec.bastion.spec.flavor
    spec.bastion.spec.flavor.id: spec.bastion.spec.flavorID
# Only v0.15 serves v1beta2, and it updates the workers of a MachineDeployment, but no control plane.
- kind: OpenStackMachineTemplate
  inPlace: ["spec.template.spec.ports[].allowedAddressPairs"]
  inPlaceOnly: {apiVersions: [v1beta2], inPools: true}
