//! What the API server, a webhook or the topology controller would refuse.

use std::collections::HashMap;

use capx_manifest::{Document, Object};

use crate::intent::class::{Blueprint, Evaluation, Flaw, FlawKind};
use crate::intent::layout::{Layout, Members};
use crate::model::finding::{Code, Finding};
use crate::model::kinds::Kinds;
use crate::model::schema::{Fault, Schemas};
use crate::model::{admission, capi, keys};

pub struct Admission<'a> {
    kinds: &'a Kinds,
    schemas: Schemas,
    /// Of each group that is a class.
    blueprints: HashMap<usize, Blueprint>,
}

impl<'a> Admission<'a> {
    pub fn new(layout: &Layout<'_>, kinds: &'a Kinds, crds: &[Document]) -> Self {
        let schemas = layout.schemas(crds);
        let blueprint = |group: usize| {
            let members = layout.members(group);
            let templates = Vec::from_iter(members.iter().map(|(_, it)| admission::as_stored(&it.object, &schemas)));
            (group, Blueprint::stated(&members.subject().object, templates.iter()))
        };
        let blueprints = layout.groups().filter(|it| layout.subject(*it).kind == capi::CLASS).map(blueprint).collect();
        Self { kinds, schemas, blueprints }
    }

    pub fn of_document(&self, document: &Document, version: Option<&str>) -> Vec<Finding> {
        let is_judged = document.object.group().ends_with(capi::CORE) || self.schemas.describes(&document.object);
        let stored = (is_judged && document.object.get("sops").is_none())
            .then(|| stored(&document.object, version, self.kinds, &self.schemas));
        let faults = stored.map(|it| admission::faults(&it, Some(&self.schemas))).unwrap_or_default();
        Vec::from_iter(faults.into_iter().map(|it| invalid(document, it)))
    }

    pub fn of_group(&self, members: &Members<'_, '_>) -> Vec<Finding> {
        let (layout, subject) = (members.layout, members.subject());
        let version = subject.object.annotation(keys::VERSION);
        let mut found = Vec::from_iter(members.iter().flat_map(|(_, it)| self.of_document(it, version)));
        let blueprint = layout.parts.groups[members.group].class.and_then(|class| self.blueprints.get(&class));
        if let Some(blueprint) = blueprint.filter(|_| found.is_empty()) {
            let mut cluster = stored(&subject.object, version, self.kinds, &self.schemas);
            cluster.set("metadata.namespace", layout.namespace_of(&subject.object));
            let flaws = Evaluation::new(cluster, Some(blueprint.clone())).first_flaws(self.kinds);
            found.extend(flaws.into_iter().map(|it| flawed(subject, it)));
        }
        found
    }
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
