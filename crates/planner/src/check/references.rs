//! References to nothing, and objects that nothing refers to.

use std::collections::HashSet;

use capx_manifest::{Document, Key};

use crate::intent::layout::Layout;
use crate::model::finding::{Code, Finding};
use crate::model::{capi, refs};

/// Adds the positions of the objects that the document names to `mentioned`.
pub fn dangling(layout: &Layout<'_>, document: &Document, mentioned: &mut Vec<usize>) -> Vec<Finding> {
    let (object, namespace) = (&document.object, layout.namespace_of(&document.object));
    let class = capi::class_name_path(object).zip(capi::class_of(object, namespace));
    let class = class.filter(|_| object.is(capi::CORE, capi::CLUSTER)).map(|(path, key)| (path.to_owned(), key));
    let (mut findings, mut named) = (Vec::new(), Vec::new());
    for (field, target) in layout.references(object).into_iter().map(|it| (it.field(), it.key)).chain(class) {
        match layout.position(&target) {
            Some(position) => mentioned.push(position),
            None => findings.push(to_nothing(document, &field, &target)),
        }
    }
    refs::anything_referenced(&object.0["spec"], namespace, &mut named);
    mentioned.extend(named.iter().filter_map(|key| layout.position(key)));
    findings
}

pub fn strays(layout: &Layout<'_>, mentioned: &[usize]) -> Vec<Finding> {
    let mentioned: HashSet<&Key> = mentioned.iter().map(|position| layout.key(*position)).collect();
    let loose = layout.parts.pass_through.iter().map(|at| (layout.documents[*at], layout.key(*at)));
    let unmentioned = loose.filter(|(_, key)| key.group.ends_with(capi::CORE) && !mentioned.contains(key));
    unmentioned.filter_map(|(document, key)| stray(&document.unpack(), key)).collect()
}

fn to_nothing(referrer: &Document, field: &str, target: &Key) -> Finding {
    let message = format!("{field} names {target}, which these files do not hold");
    let fix = "Add it or correct the reference, unless it is applied from elsewhere.".to_owned();
    Finding::warning(Code::DanglingReference, referrer, field, message, fix)
}

fn stray(document: &Document, key: &Key) -> Option<Finding> {
    let (code, field, message, fix) = if key.kind.ends_with("Template") {
        (
            Code::UnusedTemplate,
            "",
            "nothing uses it, so an edit to it changes no machine".into(),
            "Remove it, or refer to it.",
        )
    } else if capi::is_dependent(key) {
        let message = match capi::cluster_name(&document.object) {
            Some(name) => format!("these files hold no Cluster {name} in its namespace, so capx applies it as it is"),
            None => "it names no Cluster, so capx applies it as it is".into(),
        };
        (Code::NoCluster, "spec.clusterName", message, "Correct spec.clusterName or the namespace, or add the Cluster.")
    } else if refs::is_control_plane(&document.object) || key.kind.ends_with("Cluster") {
        let message = "no Cluster in these files refers to it, so capx applies it as it is".into();
        (Code::NoCluster, "", message, "Refer to it from a Cluster in the same namespace, or remove it.")
    } else {
        return None;
    };
    Some(Finding::warning(code, document, field, message, fix.into()))
}
