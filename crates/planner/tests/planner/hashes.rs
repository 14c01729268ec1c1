//! Stored formats. The vectors were worked out with another implementation of SHA-256 and canonical JSON.

use capx_planner::bastion::Table;
use capx_planner::copies::{class_hash, copy_name, spec_hash};
use capx_planner::snapshot::Snapshot;
use serde_json::json;

use crate::fixture::*;

const ONE: &str = "670ee82ff5c304d0c5e25190b1d85b57fae7699b5fe52401dd1f7cb23b78c006";

#[test]
fn the_spec_hash_ignores_names_and_metadata() {
    let mut machine = template(INFRA, "AWSMachineTemplate", "a", json!({"image": "one"}));
    assert_eq!(spec_hash(&machine), ONE);
    for path in ["metadata.name", "metadata.labels.team", "spec.template.metadata.labels.team", "apiVersion"] {
        machine.set(path, "other");
    }
    assert_eq!(spec_hash(&machine), ONE);
    machine.set(IMAGE, "two");
    assert_eq!(spec_hash(&machine), "20db598279ed1bbf6bd0a1d7568cccad9f7c64d77b0c2b9f75faf498cfae3366");
}

#[test]
fn a_long_name_is_cut_so_that_derived_names_fit() {
    let x = |count| "x".repeat(count);
    for (kind, name, stem) in [
        ("AWSMachineTemplate", x(1), x(1)),
        ("AWSMachineTemplate", x(242), x(242)),
        ("AWSMachineTemplate", x(253), x(242)),
        ("AWSMachineTemplate", format!("{}.tail", x(241)), x(241)),
        ("AzureMachineTemplate", x(253), x(231)),
    ] {
        assert_eq!(copy_name(kind, &name, ONE), format!("{stem}-670ee82ff5"));
    }
}

#[test]
fn the_class_hash_covers_its_templates() {
    let net = template(INFRA, "AWSClusterTemplate", "net", json!({"image": "one"}));
    let target = json!({"apiVersion": INFRA, "kind": "AWSClusterTemplate", "name": "net"});
    let class = object(CORE, "ClusterClass", "standard", json!({"infrastructure": {"templateRef": target}}));
    assert_eq!(class_hash(&class, &[net]), "b781af64593cb041693d79c54c92ed24e2602a1b8beec3114752296782a4afd9");
}

#[test]
fn the_bastion_hash_covers_the_key_but_not_the_allow_list() {
    let (table, mut git) = (Table::default(), Git::cluster());
    let infra = git.get("infra");
    let row = table.row(infra.group(), infra.kind(), &Snapshot::default()).unwrap();
    assert_eq!(row.hash(infra), "4f7de7e4e7ff62955b6f32b3fdeeb95a6d9c3f9e16062f1dd36de22ca65df7ff");
    infra.set("spec.sshKeyName", "ops");
    assert_eq!(row.hash(infra), "d450e00053e6b3238efb4413640b21360b7cd1aff8ff76eea874033eaa73d937");
}
