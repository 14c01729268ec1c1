# For an object, the first row with its group and kind whose `when` holds is used.
bastions:
- name: aws
  group: infrastructure.cluster.x-k8s.io
  kind: AWSCluster
  <<: &aws
    strategy: cycle
    block: spec.bastion
    switch: spec.bastion.enabled
    fields: [spec.bastion.ami, spec.bastion.instanceType, spec.sshKeyName]
    allowList:
      spec: spec.bastion.allowedCIDRBlocks
      group: status.networkStatus.securityGroups.bastion
    status:
      id: status.bastion.id
      state: status.bastion.instanceState
      running: running
      address: status.bastion.publicIp
      condition: BastionHostReady
      reports:
        spec.bastion.ami: status.bastion.imageId
        spec.bastion.instanceType: status.bastion.type
        spec.sshKeyName: status.bastion.sshKeyName

- name: eks
  group: controlplane.cluster.x-k8s.io
  kind: AWSManagedControlPlane
  <<: *aws

- name: azure
  group: infrastructure.cluster.x-k8s.io
  kind: AzureCluster
  strategy: immutable
  block: spec.bastionSpec.azureBastion

# v0.11 and later compare the spec with an OpenStackServer, and replace that on any difference.
- name: openstack-0.11
  when: {serves: [OpenStackServer]}
  strategy: provider
  ignored: [spec.bastion.floatingIP]
  pinnedAddress: spec.bastion.floatingIP
  server:
    kind: OpenStackServer
    suffix: -bastion
    condition: InstanceReady
    reports:
      spec.bastion.spec.flavor: spec.flavor
      spec.bastion.spec.image: spec.image
      spec.bastion.spec.sshKeyName: spec.sshKeyName
  <<: &openstack
    group: infrastructure.cluster.x-k8s.io
    kind: OpenStackCluster
    block: spec.bastion
    switch: spec.bastion.enabled
    onByDefaultIn: [v1beta1, v1beta2]
    fields: [spec.bastion.instance, spec.bastion.spec, spec.bastion.availabilityZone, spec.bastion.floatingIP]
    except: [spec.bastion.spec.identityRef]
    status:
      id: status.bastion.id
      state: status.bastion.state
      running: ACTIVE
      address: status.bastion.floatingIP
      addressUnless: spec.disableExternalNetwork
      addressIf: spec.enableExternalNetwork
      condition: Ready
      message: status.failureMessage

# v0.10 hashes a cached image ID, so it misses some edits. A cycle is one recreation for all of them.
- name: openstack-0.10
  when: {serves: [OpenStackCluster/v1beta1]}
  strategy: cycle
  <<: *openstack

# v0.7 to v0.9 recreate by a hash that leaves some fields out.
- name: openstack-0.7
  when: {serves: [OpenStackCluster/v1alpha6]}
  strategy: provider
  ignored: [spec.bastion.instance.floatingIP, spec.bastion.instance.tags, spec.bastion.instance.serverMetadata]
  <<: *openstack

# v0.6 refuses any edit to a running bastion.
- name: openstack-0.6
  when: {serves: [OpenStackCluster/v1alpha5]}
  strategy: cycle
  <<: *openstack

# v0.4 ignores edits, v0.5.0 refuses even the switch, v0.5.1 allows it: all three install the same CRDs.
- name: openstack-unknown
  strategy: unknown
  <<: *openstack
