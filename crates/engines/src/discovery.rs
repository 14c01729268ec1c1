//! From the pieces under the paths to the units that they define, and on to the units that those apply.
//!
//! A unit's parent may patch it, so a definition counts as it is written only where nothing else applies it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use capx_manifest::{Document, Object, Packed, PackedFile};
use capx_source::{Form, Network};
use rayon::prelude::*;

use crate::opaque::Obstacle;
use crate::ownership::BOOTSTRAP_SOURCE;
use crate::part::{Part, Standing};
use crate::scent::{self, Scent};
use crate::side::{Side, sniff};
use crate::unit::{Definition, Target, from_top};
use crate::{argocd, flux, seeds};

/// An Application that installs a chart of Applications can go on without end.
const MOST_UNITS: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    /// It applies itself, as `flux-system` does. With the depth of the path.
    Bootstrap(usize),
    Chart,
    Unclaimed,
    Claimed,
}

fn stated_paths(object: &Object) -> Vec<PathBuf> {
    let sources = argocd::sources(object).into_iter().filter_map(|source| source["path"].as_str());
    flux::stated_path(object).into_iter().chain(sources).map(from_top).collect()
}

/// Its definitions as they are written.
fn unbuilt(part: &Part) -> Vec<Document> {
    let documents = match part.shared.is_file() {
        true => part
            .shared
            .load(Network::Avoided)
            .iter()
            .flat_map(|file| file.documents.clone())
            .map(Document::from)
            .collect(),
        false => {
            part.shared.piece.unbuilt(|text| Scent::of_text(text).defines_units && !text.contains("openAPIV3Schema"))
        }
    };
    documents
        .into_iter()
        .filter(|it| scent::is_unit_object(&it.object) || it.object.group() == flux::SOURCE_GROUP)
        .collect()
}

/// The network serves only what holds Cluster API's objects, or what the commit touches.
pub fn network_for(part: &Part) -> Network {
    if part.shared.scent().has_cluster_api { Network::Allowed } else { Network::Avoided }
}

pub fn build_all<'p>(parts: impl Iterator<Item = (&'p Part, Network)>) {
    let wanted = Vec::from_iter(parts.map(|(part, network)| (&*part.shared, network)));
    wanted.par_iter().with_max_len(1).for_each(|(shared, network)| _ = shared.load(*network));
}

#[derive(Default)]
struct Coverage {
    files: HashSet<PathBuf>,
    directories: HashSet<PathBuf>,
    /// How many parts and units it has taken in.
    counted: (usize, usize),
}

impl Coverage {
    fn update(&mut self, side: &Side<'_>) {
        let units = || side.units[self.counted.1..].iter().map(|unit| &unit.content);
        let inputs = side.parts[self.counted.0..].iter().flat_map(|part| &part.shared.piece.inputs);
        self.files.extend(inputs.chain(units().flat_map(|content| &content.reads)).cloned());
        self.directories.extend(units().filter_map(|content| content.claims.clone()));
        self.counted = (side.parts.len(), side.units.len());
    }

    fn is_applied(&self, seed: &Part) -> bool {
        self.files.contains(&seeds::own_file(&seed.shared.piece))
    }

    fn is_passed_over(&self, seed: &Part) -> bool {
        seed.standing != Standing::Named && seed.path().ancestors().any(|it| self.directories.contains(it))
    }
}

impl Side<'_> {
    pub fn discover(&mut self) {
        let defining = self.seeds.iter().filter(|seed| seed.shared.scent().defines_units);
        let mut roots = Vec::from_iter(defining.map(|seed| (seed.clone(), unbuilt(seed))));
        roots.iter().for_each(|(seed, documents)| self.ownership.learn(&seed.checkout, documents));
        let claims: HashSet<PathBuf> =
            roots.iter().flat_map(|it| &it.1).flat_map(|it| stated_paths(&it.object)).collect();
        let own_claim = |seed: &Part, object: &Object| {
            stated_paths(object).iter().find(|it| seed.path().starts_with(it)).map(|it| it.components().count())
        };
        roots.sort_by_cached_key(|(seed, documents)| {
            let is_claim = |path: &Path| path.file_name().is_some() && claims.contains(path);
            let is_own = |it: &&Document| self.ownership.may_own(&it.object);
            match documents.iter().filter(is_own).filter_map(|it| own_claim(seed, &it.object)).min() {
                Some(depth) => Precedence::Bootstrap(depth),
                None if seed.path().ancestors().any(is_claim) => Precedence::Claimed,
                None if seed.shared.piece.form() == Form::Chart => Precedence::Chart,
                None => Precedence::Unclaimed,
            }
        });

        let mut coverage = Coverage::default();
        for (seed, _) in &roots {
            // What applies the piece goes first, and then the piece may have nothing to add.
            for is_bootstrap in [true, false] {
                coverage.update(self);
                if !coverage.is_applied(seed) && !coverage.is_passed_over(seed) {
                    let mut definitions = self.definitions(seed, network_for(seed));
                    definitions.retain(|it| !is_bootstrap || own_claim(seed, &it.document.object).is_some());
                    self.follow(definitions);
                }
            }
        }
        coverage.update(self);
        self.add_loose(&coverage);
    }

    fn add_loose(&mut self, coverage: &Coverage) {
        let applies_clusters = self.parts.iter().any(|part| part.shared.scent().has_cluster());
        let mut obstacles = self.units.iter().flat_map(|unit| &unit.content.opaque).map(|it| &it.obstacle);
        let may_apply_anything = obstacles.any(|it| matches!(it, Obstacle::Generator(_) | Obstacle::Plugin(_)));
        let loose = self.seeds.iter().filter(|seed| !coverage.is_applied(seed)).map(|seed| {
            let standing = match seed.standing {
                Standing::Named | Standing::Dormant => seed.standing,
                _ if coverage.is_passed_over(seed) && !may_apply_anything => Standing::Dormant,
                _ if applies_clusters => Standing::Doubtful,
                standing => standing,
            };
            Part { standing, ..seed.clone() }
        });
        self.parts.extend(Vec::from_iter(loose));
    }

    /// Those of a piece that does not build are taken as they are written.
    pub fn definitions(&self, part: &Part, network: Network) -> Vec<Definition> {
        let beside = self.documents(part, network).unwrap_or_else(|_| {
            let mut file = PackedFile::default();
            file.documents.extend(unbuilt(part).into_iter().map(Packed::from));
            self.finished_alone(part, file)
        });
        let own = || Target { installation: part.path().into(), cluster: String::new() };
        let target = part.unit.as_ref().map_or_else(own, |unit| unit.target.clone());
        let definition = |document: &Packed| Definition {
            document: document.clone().into(),
            beside: Arc::clone(&beside),
            target: target.clone(),
            checkout: part.checkout.clone(),
        };
        beside.documents.iter().filter(|it| scent::is_unit(it)).map(definition).collect()
    }

    /// Level by level, with HelmReleases last: their values may come from any other unit.
    pub fn follow(&mut self, mut pending: Vec<Definition>) {
        while !pending.is_empty() && self.units.len() < MOST_UNITS {
            let is_release = |it: &Definition| it.document.object.kind() == flux::RELEASE;
            let is_last = pending.iter().all(is_release);
            let first = self.parts.len();
            for definition in Vec::from_iter(pending.extract_if(.., |it| is_last || !is_release(it))) {
                let object = &definition.document.object;
                // One Flux has one `flux-system`, however many kustomizations include it.
                let own = flux::stated_path(object).filter(|_| object.name() == BOOTSTRAP_SOURCE).map(from_top);
                let installation = own.unwrap_or_else(|| definition.target.installation.clone());
                if !self.known.insert((Target { installation, ..definition.target.clone() }, object.key())) {
                    continue;
                }
                let content = match object.kind() {
                    argocd::APPLICATION => argocd::application(self, &definition),
                    argocd::SET => argocd::application_set(self, &definition, &mut pending),
                    flux::RELEASE => flux::helm_release(self, &definition),
                    _ => flux::kustomization(self, &definition),
                };
                self.add(definition, content);
            }
            sniff(&self.parts[first..]);
            let defining = || self.parts[first..].iter().filter(|part| part.shared.scent().defines_units);
            build_all(defining().map(|part| (part, network_for(part))));
            pending.extend(defining().flat_map(|part| self.definitions(part, network_for(part))));
        }
    }
}
