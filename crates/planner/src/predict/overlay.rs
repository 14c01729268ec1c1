//! What is observed, with what a commit is about to add.

use std::collections::BTreeMap;
use std::sync::Arc;

use capx_manifest::{Key, Object};

use crate::model::action::Action;
use crate::model::capi;
use crate::model::memo::Derived;
use crate::model::observed::{DryRun, Observed, Preview, Selector};
use crate::model::rollout::{self, Rollout};
use crate::model::schema::Schemas;
use crate::model::value::fields;

pub struct Overlay<'a, O: ?Sized> {
    pub observed: &'a O,
    /// In place of the stored ones.
    pub rollouts: BTreeMap<Key, &'a Rollout>,
    /// The objects that earlier plans create.
    pub coming: BTreeMap<Key, Arc<Object>>,
    /// Another cluster is only looked at, which needs no right to write to it.
    pub makes_dry_runs: bool,
    /// Whether what is observed stays the same, so that what is derived from it can be kept.
    pub is_model: bool,
    pub derived: Derived,
}

impl<'a, O: Observed + ?Sized> Overlay<'a, O> {
    pub fn over(observed: &'a O) -> Self {
        Self {
            observed,
            rollouts: BTreeMap::new(),
            coming: BTreeMap::new(),
            makes_dry_runs: true,
            is_model: false,
            derived: Derived::default(),
        }
    }

    pub fn create(&mut self, writes: Vec<Action>) {
        self.derived = Derived::default();
        for write in writes {
            let Action::Apply { manifest, live: None } = write else { continue };
            let tried = self.observed.preview(&DryRun::new(&manifest, None)).and_then(Result::ok);
            let mut created = fields::predict(&manifest, tried.as_deref());
            if let Some(spec) = tried.as_ref().and_then(|tried| tried.get("spec")) {
                created.set("spec", spec.clone());
            }
            self.observed.schemas().inspect(|schemas| schemas.fill_defaults(&mut created));
            mark_reconciled(&mut created);
            self.coming.insert(created.key(), Arc::new(created));
        }
    }
}

pub fn mark_reconciled(object: &mut Object) {
    if object.is(capi::CORE, capi::CLASS) {
        object.set("status.observedGeneration", i64::MAX);
    }
}

impl<O: Observed + ?Sized> Observed for Overlay<'_, O> {
    fn get(&self, key: &Key, api_version: Option<&str>) -> Option<Arc<Object>> {
        let committed = || self.rollouts.get(key).map(|rollout| Arc::new(rollout.to_object()));
        self.coming.get(key).cloned().or_else(committed).or_else(|| self.observed.get(key, api_version))
    }

    fn select(&self, group: &str, kind: &str, selector: &Selector) -> Vec<Arc<Object>> {
        self.observed.select(group, kind, selector)
    }

    fn visit(&self, group: &str, kind: &str, selector: &Selector, visitor: &mut dyn FnMut(&Arc<Object>)) {
        let is_rollouts = group == rollout::GROUP && kind == rollout::KIND;
        self.observed.visit(group, kind, selector, &mut |object| {
            if !is_rollouts || !self.rollouts.contains_key(&object.key()) {
                visitor(object);
            }
        });
        let is_selected =
            |key: &Key| *selector == Selector::All || *selector == Selector::Namespace(key.namespace.clone());
        let committed = self.rollouts.iter().filter(|(key, _)| is_rollouts && is_selected(key));
        committed.for_each(|(_, rollout)| visitor(&Arc::new(rollout.to_object())));
    }

    fn versions(&self, group: &str, kind: &str) -> Option<Vec<String>> {
        self.observed.versions(group, kind)
    }

    fn kinds(&self, group: &str) -> Vec<String> {
        self.observed.kinds(group)
    }

    fn preview(&self, dry_run: &DryRun) -> Option<Preview> {
        // The server would refuse a Cluster for a class that is not there yet.
        let class = capi::class_of(&dry_run.manifest, dry_run.manifest.namespace());
        let is_askable = self.makes_dry_runs && class.is_none_or(|class| !self.coming.contains_key(&class));
        is_askable.then(|| self.observed.preview(dry_run)).flatten()
    }

    fn is_assumed_finished(&self) -> bool {
        self.observed.is_assumed_finished()
    }

    fn is_model(&self) -> bool {
        self.is_model
    }

    fn derived(&self) -> Option<&Derived> {
        self.is_model.then_some(&self.derived)
    }

    fn schemas(&self) -> Option<&Schemas> {
        self.observed.schemas()
    }
}
