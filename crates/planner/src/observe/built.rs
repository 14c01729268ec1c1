//! What machines were really built from, which an in-place edit of a bootstrap template leaves behind.

use std::collections::{BTreeMap, BTreeSet};

use capx_manifest::{Object, digest};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::members::Members;
use crate::model::machine_group::{self, Role};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::refs::{self, BOOTSTRAP};
use crate::model::text::list_names;
use crate::model::value::arguments::{self, Orders};
use crate::model::value::meaning;

/// Fields that the bootstrap controller fills in for each machine.
const FILLED_IN: [&str; 2] = ["joinConfiguration.discovery", "joinConfiguration.timeouts"];

/// A bootstrap config without its content, which is large and may be secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ConfigDigest {
    /// A hash for each top-level field.
    fields: BTreeMap<String, String>,
    pub arguments: Orders,
}

impl ConfigDigest {
    /// Where a trimmed config keeps its digest.
    pub const FIELD: &str = "capxDigest";

    pub fn of(config: &Object) -> Self {
        let kept = config.get(Self::FIELD).and_then(|digest| Self::deserialize(digest).ok());
        kept.unwrap_or_else(|| Self::of_spec(&config.0["spec"]))
    }

    fn of_spec(spec: &Value) -> Self {
        let mut stated = Object(spec.clone());
        FILLED_IN.iter().for_each(|path| drop(stated.remove(path)));
        let stated = meaning::of_config(&stated.0);
        let hashed =
            stated.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), digest(value)[..12].to_owned()));
        Self { fields: hashed.collect(), arguments: arguments::orders(spec) }
    }
}

/// Reports the machines of a pool whose bootstrap config is not what their template now says.
pub fn before_in_place_edit(members: &Members<'_>, pool: &Object) -> Option<Notice> {
    let key = refs::referent(pool, BOOTSTRAP)?;
    let template = members.observed.get(&key, None)?;
    let is_kubeadm = key.kind == "KubeadmConfigTemplate";
    // Other providers may write to a config in ways that capx does not know, so ask for a sign of an edit.
    if !is_kubeadm && template.int("metadata.generation") <= Some(1) {
        return None;
    }
    let stated = ConfigDigest::of_spec(template.get("spec.template.spec").unwrap_or(&Value::Null)).fields;
    let (mut machines, mut fields) = (Vec::new(), BTreeSet::new());
    for machine in members.machines_of(pool, Role::Deployment).into_iter().filter(|machine| !machine.is_deleting()) {
        let is_current =
            members.set_of(machine).is_some_and(|set| refs::referent(set, BOOTSTRAP).as_ref() == Some(&key));
        let Some(config) = members.part(machine, BOOTSTRAP, None).filter(|_| is_current) else { continue };
        let built = ConfigDigest::of(&config).fields;
        let compared = stated.keys().chain(built.keys().filter(|_| is_kubeadm));
        let differing: Vec<String> =
            compared.filter(|field| stated.get(*field) != built.get(*field)).cloned().collect();
        if !differing.is_empty() {
            machines.push(machine.name());
            fields.extend(differing);
        }
    }
    let message = format!(
        "{} built before an in-place edit of {} {} ({}): {}",
        if machines.len() == 1 { "1 machine was".to_owned() } else { format!("{} machines were", machines.len()) },
        key.kind,
        key.name,
        Vec::from_iter(fields).join(", "),
        list_names(&machines),
    );
    let fix =
        format!("To replace them, commit the present time as {} of the pool.", machine_group::rollout_after_path(pool));
    (!machines.is_empty()).then(|| Notice::new(NoticeKind::OutdatedMachines, pool.key(), message, fix))
}
