//! One piece, as one unit applies it or as it lies loose.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use capx_manifest::{Document, Key, Object, Packed, PackedFile};
use capx_planner::model::variables;
use capx_source::{Checkout, Form, Network};
use serde_json::{Value, json};

use crate::side::Side;
use crate::store::{Loaded, Shared};
use crate::unit::{Target, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The user named it, so it must be read.
    Named,
    /// A unit applies it, or there is no reason to doubt that something does.
    Applied,
    /// Engines apply other clusters of this repository, and none applies this.
    Doubtful,
    /// The kustomization that would list it does not.
    Dormant,
}

#[derive(Clone)]
pub struct Part {
    pub shared: Arc<Shared>,
    pub unit: Option<Rc<Unit>>,
    pub checkout: Rc<Checkout>,
    pub standing: Standing,
}

/// Equal on both sides for a part that the commit does not touch.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Fingerprint(*const Shared, Option<(Target, Key)>, String);

impl Part {
    pub fn path(&self) -> &Path {
        &self.shared.piece.path
    }

    pub fn name(&self) -> String {
        self.shared.piece.name().to_string()
    }

    pub fn unit_key(&self) -> Option<Key> {
        self.unit.as_ref().map(|unit| unit.definition.document.object.key())
    }

    pub fn is_live(&self) -> bool {
        matches!(self.standing, Standing::Named | Standing::Applied)
    }
}

impl Side<'_> {
    pub fn fingerprint(&self, part: &Part) -> Fingerprint {
        let unit = part.unit.as_ref().map(|unit| unit.target.clone()).zip(part.unit_key());
        Fingerprint(Arc::as_ptr(&part.shared), unit, self.settings(part))
    }

    /// Stands for what is done to the piece's objects; empty where that is nothing.
    fn settings(&self, part: &Part) -> String {
        let content = part.unit.as_ref().map(|unit| &unit.content);
        let stated = content.filter(|it| it.namespace.is_some() || !it.metadata.is_null());
        let stated = stated.map(|it| json!([it.namespace, it.metadata]).to_string()).unwrap_or_default();
        let may_substitute = !self.given.is_empty() || content.is_some_and(|it| !it.post_build.is_null());
        if !may_substitute {
            return stated;
        }
        // A pipe has no text, and Helm values may bring variables of their own.
        let piece = &part.shared.piece;
        let is_unknown = part.shared.has_remote_base() || piece.id.is_none() || piece.form() == Form::Chart;
        let spec = part.unit.as_ref().map(|unit| unit.definition.document.object.0["spec"].to_string());
        let uses =
            |text: &str| is_unknown || piece.text().contains(text) || spec.as_ref().is_some_and(|it| it.contains(text));
        if uses("${") || uses("$$") { stated + &self.values(part).fingerprint(uses) } else { stated }
    }

    /// Its objects, as they reach the cluster.
    pub fn documents(&self, part: &Part, network: Network) -> Loaded {
        let built = part.shared.load(network).as_ref().map_err(Arc::clone)?;
        let key = (Arc::as_ptr(built), self.settings(part));
        if key.1.is_empty() {
            return Ok(built.clone());
        }
        let known = self.store.finished.borrow().get(&key).cloned();
        let finished = known.unwrap_or_else(|| self.finished_alone(part, PackedFile::clone(built)));
        Ok(self.store.finished.borrow_mut().entry(key).or_insert(finished).clone())
    }

    pub fn finished_alone(&self, part: &Part, mut file: PackedFile) -> Arc<PackedFile> {
        let mut documents = Vec::from_iter(file.documents.drain(..).map(Document::from));
        let is_affected = documents.iter().any(|document| variables::is_affected(&document.object.0));
        let variables = is_affected.then(|| self.values(part).variables());
        for object in documents.iter_mut().map(|document| &mut document.object) {
            variables.iter().for_each(|variables| variables.substitute(object, &mut self.store.secrets.borrow_mut()));
            part.unit.iter().for_each(|unit| stamp(object, unit));
        }
        file.documents.extend(documents.into_iter().map(Packed::from));
        Arc::new(file)
    }

    /// Whether its objects may hold the text.
    pub fn mentions(&self, part: &Part, text: &str) -> bool {
        let in_unit = |unit: &Rc<Unit>| {
            let object = &unit.definition.document.object;
            unit.content.values.contains(text)
                || object.name().contains(text)
                || object.0["spec"].to_string().contains(text)
        };
        let in_values = || part.shared.piece.text().contains("${") && self.values(part).mention(text);
        part.shared.piece.text().contains(text) || part.unit.as_ref().is_some_and(in_unit) || in_values()
    }
}

fn stamp(object: &mut Object, unit: &Unit) {
    if let Some(namespace) = unit.content.namespace.as_deref().filter(|_| object.namespace().is_empty()) {
        object.set("metadata.namespace", namespace);
    }
    for map in ["labels", "annotations"] {
        if let Some(entries) = unit.content.metadata.get(map).filter(|it| it.is_object()) {
            json_patch::merge(&mut object.0["metadata"], &Value::from_iter([(map, entries.clone())]));
        }
    }
}
