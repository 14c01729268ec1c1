//! What the API server, a webhook or the topology controller would refuse.

use capx_manifest::{Document, Object};
use rayon::prelude::*;

use crate::intent::class::{Blueprint, Evaluation, Flaw, FlawKind};
use crate::intent::layout::Layout;
use crate::model::finding::{Code, Finding};
use crate::model::kinds::Kinds;
use crate::model::schema::{Fault, Schemas};
use crate::model::{admission, capi, keys};

pub fn check(layout: &Layout<'_>, kinds: &Kinds, crds: &[Document]) -> Vec<Finding> {
    let schemas = Schemas::of(crds.iter().chain(layout.documents.iter().copied()).map(|it| &it.object));
    let groups = &layout.parts.groups;
    let blueprints: Vec<Option<Blueprint>> = Vec::from_iter(groups.iter().map(|group| {
        let class = Some(&layout.documents[group.subject].object).filter(|it| it.kind() == capi::CLASS)?;
        let templates = Vec::from_iter(
            group.members.iter().map(|it| admission::as_stored(&layout.documents[*it].object, &schemas)),
        );
        Some(Blueprint::stated(class, templates.iter()))
    }));
    let of_document = |document: &Document, version: Option<&str>| {
        let is_judged = document.object.group().ends_with(capi::CORE) || schemas.describes(&document.object);
        let stored = (is_judged && document.object.get("sops").is_none())
            .then(|| stored(&document.object, version, kinds, &schemas));
        let faults = stored.map(|it| admission::faults(&it, Some(&schemas))).unwrap_or_default();
        Vec::from_iter(faults.into_iter().map(|it| invalid(document, it)))
    };
    let of_group = |group: &crate::intent::partition::Group| {
        let subject = layout.documents[group.subject];
        let version = subject.object.annotation(keys::VERSION);
        let mut found = Vec::from_iter(layout.pick(&group.members).into_iter().flat_map(|it| of_document(it, version)));
        if let Some(blueprint) = group.class.and_then(|class| blueprints[class].clone()).filter(|_| found.is_empty()) {
            let mut cluster = stored(&subject.object, version, kinds, &schemas);
            cluster.set("metadata.namespace", layout.namespace_of(&subject.object));
            found.extend(
                Evaluation::new(cluster, Some(blueprint)).first_flaws(kinds).into_iter().map(|it| flawed(subject, it)),
            );
        }
        found
    };
    let mut findings: Vec<Finding> = groups.par_iter().flat_map_iter(of_group).collect();
    findings
        .par_extend(layout.parts.pass_through.par_iter().flat_map_iter(|it| of_document(layout.documents[*it], None)));
    findings
}

fn stored(stated: &Object, version: Option<&str>, kinds: &Kinds, schemas: &Schemas) -> Object {
    let mut object = admission::as_stored(stated, schemas);
    kinds.of(stated).fill_version(&mut object, version);
    object
}

fn invalid(document: &Document, fault: Fault) -> Finding {
    Finding::error(Code::InvalidField, document, &fault.path, fault.to_string(), fault.fix.clone())
}

fn flawed(cluster: &Document, Flaw { kind, field, message, fix }: Flaw) -> Finding {
    let code = match kind {
        FlawKind::Variable => Code::InvalidVariable,
        FlawKind::Patch => Code::FailingPatch,
        FlawKind::Version | FlawKind::WorkerClass => Code::InvalidField,
    };
    Finding::error(code, cluster, &field, message, fix)
}
