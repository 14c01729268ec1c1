//! What a server would refuse, told offline.

use crate::support::{Workspace, children, upstream};

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: awsmachinetemplates.infrastructure.cluster.x-k8s.io}
spec:
  group: infrastructure.cluster.x-k8s.io
  names: {kind: AWSMachineTemplate}
  versions:
  - name: v1beta2
    served: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              template:
                type: object
                properties:
                  spec:
                    type: object
                    required: [instanceType]
                    properties:
                      instanceType: {type: string, minLength: 2}
                      tenancy: {type: string, enum: [default, host], default: default}
                      ami: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      cloudInit: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: awsclusters.infrastructure.cluster.x-k8s.io}
spec:
  group: infrastructure.cluster.x-k8s.io
  names: {kind: AWSCluster}
  versions:
  - name: v1beta2
    served: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              partition: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
";

fn with_crds(example: &str) -> Workspace {
    let workspace = Workspace::with_example(example);
    workspace.write("crds.yaml", CRD);
    workspace
}

#[test]
fn cluster_apis_own_rules_need_no_crds() {
    let workspace = Workspace::with_example("plain");
    workspace.edit(
        "new/workers.yaml",
        "apiGroup: infrastructure.cluster.x-k8s.io",
        "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2",
    );
    workspace.refuses("", "apiGroup");

    let workspace = Workspace::with_example("plain");
    workspace.edit("new/cluster.yaml", "region: eu-west-1", "region: eu-west-2");
    workspace.plan("").says("refused: ").says("spec.region cannot be changed (eu-west-1 → eu-west-2)");
}

#[test]
fn a_misspelt_field_gets_the_nearest_one_and_its_line() {
    let workspace = with_crds("plain");
    workspace.edit("new/workers.yaml", "instanceType", "instancetype");
    workspace.refuses("--crds crds.yaml", "Did you mean instanceType?");
    let place = format!("new/workers.yaml:{}: ", workspace.line_of("new/workers.yaml", "instancetype"));
    workspace.capx("check -f new --crds crds.yaml").says(&place);

    workspace.write("new/crds.yaml", CRD);
    workspace.refuses("", "Did you mean instanceType?");
}

#[test]
fn a_default_that_is_spelt_out_replaces_nothing() {
    let workspace = with_crds("plain");
    workspace.edit("new/workers.yaml", "      instanceType", "      tenancy: default\n      instanceType");
    assert_eq!(workspace.plan("--crds crds.yaml -o json").bounds(), (0, Some(0)));
    workspace.edit("new/workers.yaml", "tenancy: default", "tenancy: host");
    workspace.plan("--crds crds.yaml").says("tenancy: default → host").says("2 machines replaced");
}

#[test]
fn a_field_that_must_equal_its_old_self_is_refused_only_when_it_changes() {
    let workspace = with_crds("plain");
    workspace.edit_both("cluster.yaml", "  region:", "  partition: aws\n  region:");
    workspace.edit("new/cluster.yaml", "t3.micro", "t3.small");
    workspace.plan("--crds crds.yaml").never_says("refused");
    workspace.edit("new/cluster.yaml", "partition: aws", "partition: aws-cn");
    workspace.plan("--crds crds.yaml").says("refused: ").says("spec.partition");
}

#[test]
fn what_a_patch_writes_is_validated_too() {
    let workspace = with_crds("clusterclass");
    workspace.edit_both(
        "class.yaml",
        "op: replace\n              path: /spec/template/spec/instanceType",
        "op: add\n              path: /spec/template/spec/tenancy",
    );
    workspace.edit(
        "new/cluster.yaml",
        "    variables:\n",
        "    variables:\n      - {name: workerType, value: t3.medium}\n",
    );
    workspace.plan("--crds crds.yaml").says("refused: ").says("as patched for pool workers");
}

#[test]
fn a_file_without_crds_is_an_error() {
    let workspace = Workspace::with_example("plain");
    workspace.plan("--crds old").fails_with("holds no CustomResourceDefinition");
}

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn the_examples_and_a_production_history_fit_the_real_crds() {
    let crds = |names: &[&str]| {
        names.iter().map(|it| format!(" --crds {}", upstream("crds").join(it).display())).collect::<String>()
    };
    for (example, file) in [("plain", "new/cluster.yaml"), ("clusterclass", "new/templates.yaml")] {
        let flags = crds(&["cluster-api-v1.14.0", "aws-v2.11.1"]);
        let workspace = Workspace::with_example(example);
        // The sandbox's provider is newer than these CRDs.
        workspace.capx(&format!("check -f new{flags}")).exits(1).says("dnsResolutionCheck is not a known field");
        workspace.edit(file, "dnsResolutionCheck: None", "");
        workspace.capx(&format!("check -f new{flags}")).exits(0);
    }
    let last = children(&upstream("history/metal3-prow")).into_iter().rfind(|it| it.is_dir()).unwrap();
    let flags = crds(&["cluster-api-v1.14.0", "openstack-v0.14.7"]);
    Workspace::new().capx(&format!("check -f {}{flags}", last.display())).exits(0);
}
