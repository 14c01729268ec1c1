//! capx's CRDs and shipped roles, so that every sidecar runs with the rights that users give it.

use std::fs;
use std::path::Path;

use capx_sandbox::{Api, Object, parse_yaml};
use serde_json::json;

use crate::eventually::{PATIENCE, eventually};

const RBAC: &str = "rbac.authorization.k8s.io";

fn shipped(file: &str) -> Vec<Object> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(file);
    parse_yaml(&fs::read_to_string(&path).unwrap_or_else(|error| panic!("{file}: {error}"))).unwrap()
}

pub(crate) fn definitions(api: &Api) {
    for (file, kind) in [("clusterrollouts", "ClusterRollout"), ("rolloutsources", "RolloutSource")] {
        api.apply("installer", &shipped(&format!("crates/controller/crds/{file}.yaml"))[0]).unwrap();
        eventually(kind, PATIENCE, || api.serves(kind).unwrap());
    }
}

/// Gives the roles of one file of `deploy/` to the user `name`, a Role in the namespace of that name.
pub(crate) fn grant(api: &Api, file: &str, name: &str) {
    for mut role in shipped(&format!("deploy/{file}")).into_iter().filter(|object| object.kind().ends_with("Role")) {
        let mut binding = Object(json!({
            "apiVersion": format!("{RBAC}/v1"),
            "kind": format!("{}Binding", role.kind()),
            "metadata": {"name": format!("{}-{name}", role.name())},
            "roleRef": {"apiGroup": RBAC, "kind": role.kind(), "name": role.name()},
            "subjects": [{"apiGroup": RBAC, "kind": "User", "name": name}],
        }));
        if role.kind() == "Role" {
            [&mut role, &mut binding].into_iter().for_each(|object| object.set("metadata.namespace", name));
        }
        for object in [role, binding] {
            api.apply("installer", &object).unwrap();
        }
    }
}
