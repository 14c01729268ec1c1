//! Which of a ClusterClass's templates a patch's selector picks.

use serde_json::Value;

use super::refs::{CLASS_CONTROL_PLANE, CLASS_CONTROL_PLANE_MACHINES, INFRASTRUCTURE};
use super::topology::WORKER_LISTS;

/// `slot` is the template's place in the class.
pub fn selects(selector: &Value, api_version: &str, kind: &str, slot: &str) -> bool {
    if selector["kind"] != kind || selector["apiVersion"] != api_version {
        return false;
    }
    let resources = &selector["matchResources"];
    match slot {
        INFRASTRUCTURE => resources["infrastructureCluster"] == true,
        CLASS_CONTROL_PLANE | CLASS_CONTROL_PLANE_MACHINES => resources["controlPlane"] == true,
        _ => WORKER_LISTS.iter().any(|list| {
            let class = slot.strip_prefix(list.name).and_then(|rest| Some(rest.strip_prefix('/')?.rsplit_once('/')?.0));
            let mut patterns =
                resources[list.selector]["names"].as_array().into_iter().flatten().filter_map(Value::as_str);
            class.is_some_and(|class| patterns.any(|pattern| matches(pattern, class)))
        }),
    }
}

fn matches(pattern: &str, class: &str) -> bool {
    pattern == class
        || pattern.strip_suffix('*').is_some_and(|start| class.starts_with(start))
        || pattern.strip_prefix('*').is_some_and(|end| class.ends_with(end))
}
