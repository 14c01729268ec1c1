use std::sync::LazyLock;

use crate::model::kinds::{Kind, Kinds, Setting};
pub use crate::model::providers::*;

pub struct ControlPlane {
    pub kind: &'static str,
    pub machine_fields: &'static [&'static str],
    pub harmless: &'static [&'static str],
    pub upgrades_in_place: Option<(&'static str, &'static [&'static str])>,
    pub on_delete: Option<(&'static str, &'static str)>,
    pub places_like_kubeadm: bool,
}

pub fn control_plane(kind: &str) -> &'static ControlPlane {
    static ROWS: LazyLock<Vec<ControlPlane>> =
        LazyLock::new(|| Kinds::built_in().rows().filter(|row| row.replacing.is_some()).map(as_it_was).collect());
    static PLAIN: LazyLock<ControlPlane> = LazyLock::new(|| as_it_was(Kinds::built_in().row("")));
    let kind = kind.strip_suffix("Template").unwrap_or(kind);
    ROWS.iter().find(|row| row.kind == kind).unwrap_or(&PLAIN)
}

fn as_it_was(row: &'static Kind) -> ControlPlane {
    let texts = |all: &'static [String]| &*Vec::from_iter(all.iter().map(|it| it.trim_start_matches("spec."))).leak();
    let setting = |it: &'static Setting| Some((it.paths.first()?.as_str(), texts(&it.values)));
    ControlPlane {
        kind: &row.kind,
        machine_fields: texts(row.replacing.as_deref().unwrap_or_default()),
        harmless: texts(&row.ignored),
        upgrades_in_place: setting(&row.version.in_place_when),
        on_delete: setting(&row.on_delete).and_then(|(path, values)| Some((path, *values.first()?))),
        places_like_kubeadm: row.kind == KUBEADM_CONTROL_PLANE,
    }
}
