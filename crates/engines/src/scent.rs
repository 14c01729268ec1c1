//! What a piece may hold, told without building it.

use std::collections::HashSet;
use std::sync::LazyLock;

use capx_manifest::{Object, Packed};
use capx_planner::model::capi;
use regex::Regex;

use crate::{argocd, flux};

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are constants")
}

/// At the start of a document, of a list's item, or of a flow map.
static KIND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)(?:^(?:- |  )?|[{,]\s*)"?kind"?: *["']?([A-Za-z0-9]+)"#));
static API_VERSION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:[^.a-z]|(?:bootstrap|controlplane|infrastructure|addons)\.)cluster\.x-k8s\.io/v1"));
/// As an object's own, or as a patch's target.
static MACHINE_KIND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"kind"?: *["']?(?:MachineDeployment|MachinePool|ClusterClass|[A-Za-z0-9]+(?:MachineTemplate|ConfigTemplate)|KubeadmControlPlane)"#,
    )
});

#[derive(Debug, Default)]
pub struct Scent {
    pub kinds: HashSet<String>,
    pub has_cluster_api: bool,
    /// Whether it may define a unit that applies files of this repository.
    pub defines_units: bool,
}

impl Scent {
    pub fn of_text(text: &str) -> Self {
        let mut kinds: HashSet<String> = KIND.captures_iter(text).map(|found| found[1].to_owned()).collect();
        for (generator, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
            kinds.extend(text.contains(generator).then(|| kind.to_owned()));
        }
        let has = |kind: &str| kinds.contains(kind);
        let defines_units = text.contains("kustomize.toolkit.fluxcd.io/v1") && has(flux::KUSTOMIZATION)
            || has(flux::INSTANCE)
            || has(flux::RELEASE) && flux::SOURCES_OF_FILES.iter().any(|kind| text.contains(kind))
            || text.contains(argocd::GROUP) && (has(argocd::APPLICATION) || has(argocd::SET));
        Self { has_cluster_api: API_VERSION.is_match(text) || names_machine_kind(text), defines_units, kinds }
    }

    pub fn of_documents(documents: &[Packed]) -> Self {
        Self {
            kinds: documents.iter().map(|it| it.kind().to_owned()).collect(),
            has_cluster_api: documents.iter().any(is_cluster_api),
            defines_units: documents.iter().any(is_unit),
        }
    }

    pub fn has_cluster(&self) -> bool {
        self.has_cluster_api && self.kinds.contains(capi::CLUSTER)
    }

    /// Unlike what only installs a provider, or grants rights to its objects.
    pub fn has_machines(&self) -> bool {
        let ends = [capi::CLUSTER, capi::CLASS, capi::DEPLOYMENT, "MachinePool", "ControlPlane", "Template"];
        self.has_cluster_api && self.kinds.iter().any(|kind| ends.iter().any(|end| kind.ends_with(end)))
    }

    pub fn may_install_charts(&self) -> bool {
        [flux::RELEASE, "HelmChart", "OCIRepository"].iter().any(|kind| self.kinds.contains(*kind))
    }

    pub fn may_reach_machines(&self) -> bool {
        self.has_cluster_api || self.defines_units
    }
}

pub fn names_machine_kind(text: &str) -> bool {
    MACHINE_KIND.is_match(text)
}

/// Not what installs the providers.
pub fn is_cluster_api(object: &Packed) -> bool {
    object
        .group()
        .strip_suffix(capi::CORE)
        .is_some_and(|prefix| !["operator.", "clusterctl.", "runtime."].contains(&prefix))
}

pub fn is_unit(document: &Packed) -> bool {
    (document.group().contains("fluxcd") || document.group() == argocd::GROUP)
        && is_unit_object(&document.unpack().object)
}

pub fn is_unit_object(object: &Object) -> bool {
    flux::is_unit(object) || argocd::is_unit(object)
}
