//! kubeadm's argument lists. Their order means nothing where names are distinct, yet a control plane rolls for it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::model::providers::ARGUMENT_LISTS;

/// The names in each argument list, by the list's JSON pointer.
pub type Orders = BTreeMap<String, Vec<String>>;

/// The names of a list's arguments, unless one repeats.
pub fn distinct_names(list: &Value) -> Option<Vec<&str>> {
    let names: Vec<&str> = list.as_array()?.iter().map(|item| item["name"].as_str()).collect::<Option<_>>()?;
    (names.iter().collect::<BTreeSet<_>>().len() == names.len()).then_some(names)
}

pub fn orders(config: &Value) -> Orders {
    fn walk(value: &Value, pointer: &str, found: &mut Orders) {
        for (key, child) in value.as_object().into_iter().flatten() {
            if child.is_object() {
                walk(child, &format!("{pointer}/{key}"), found);
            } else if let Some(names) = ARGUMENT_LISTS.contains(&key.as_str()).then(|| distinct_names(child)).flatten()
            {
                found.insert(format!("{pointer}/{key}"), names.into_iter().map(str::to_owned).collect());
            }
        }
    }
    let mut found = Orders::new();
    walk(config, "", &mut found);
    found
}

/// Puts each list of `config` in the first of the `known` orders that has the same names.
pub fn align(config: &mut Value, known: &[Orders]) {
    for (pointer, names) in orders(config) {
        let same_names = |order: &&Vec<String>| order.len() == names.len() && names.iter().all(|it| order.contains(it));
        let Some(order) = known.iter().filter_map(|orders| orders.get(&pointer)).find(same_names) else { continue };
        if let Some(Value::Array(items)) = config.pointer_mut(&pointer) {
            items.sort_by_key(|item| order.iter().position(|name| item["name"] == **name));
        }
    }
}
