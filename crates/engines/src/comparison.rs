//! Reading a repository, alone or beside an earlier revision.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use capx_manifest::{PackedFile, SkipReason};
use capx_planner::model::capi;
use capx_planner::model::count::BlindSpot;
use capx_planner::model::variables::Secrets;
use capx_planner::output::{LeftOut, Unit, Unseen};
use capx_source::{Checkout, Form, Network, Piece};

use crate::destinations::{self, Company, Destination};
use crate::discovery::network_for;
use crate::needs::{self, Needs, Read};
use crate::part::{Part, Standing};
use crate::side::{Side, load_within_limits};
use crate::store::Store;
use crate::{Error, Values, failures, left_out, seeds, unseen};

/// One revision of what `-f` names.
#[non_exhaustive]
pub struct Repository {
    pub(crate) checkouts: Vec<Checkout>,
    pub(crate) stdin: Option<Piece>,
    pub(crate) values: Values,
}

impl Repository {
    /// `stdin` goes with the first checkout.
    pub fn new(checkouts: Vec<Checkout>, stdin: Option<Piece>, values: Values) -> Self {
        Self { checkouts, stdin, values }
    }
}

/// The objects of one part.
pub struct Applied {
    pub name: Arc<str>,
    pub file: Arc<PackedFile>,
    pub company: Company,
    pub unit: Option<Unit>,
    pub doubt: Option<BlindSpot>,
    pub is_substituted: bool,
    pub is_touched: bool,
}

#[non_exhaustive]
pub struct Reading {
    sides: [Vec<Applied>; 2],
    pub unseen: Vec<Unseen>,
    pub left_out: Vec<LeftOut>,
    /// The files that held manifests and now hold something else: each name in the base, with that in the head.
    pub overwritten: BTreeMap<String, String>,
    pub secrets: Secrets,
    /// Whether the paths hold no object and no application: in the base, and in the head.
    pub is_empty: [bool; 2],
}

impl Reading {
    /// `namespace` is that of objects that state none.
    pub fn destinations<'a>(&'a self, namespace: &'a str) -> Vec<Destination<'a>> {
        destinations::sort(&self.sides, namespace)
    }
}

/// All that holds Cluster API's objects. Where no engine is in sight, everything else too.
pub fn read(head: Repository) -> Result<Reading, Error> {
    let store = Store::default();
    let side = Side::read(head, &store)?;
    let has_engine = side.parts.iter().any(|part| part.unit.is_some());
    let is_wanted = |part: &&Part| match part.standing {
        Standing::Dormant => false,
        _ if part.shared.scent().has_cluster_api || part.shared.is_file() => true,
        Standing::Named => !part.checkout.is_read_whole(),
        _ => !has_engine && part.is_live() && !part.shared.has_remote_base(),
    };
    let network = |part: &Part| if part.standing == Standing::Named { Network::Allowed } else { network_for(part) };
    load_within_limits(side.parts.iter().filter(is_wanted).map(|part| (part, network(part))))?;
    let load = |part: &Part| Read { part: part.clone(), loaded: side.documents(part, network(part)), is_touched: true };
    let mut read = Vec::from_iter(side.parts.iter().filter(is_wanted).map(load));
    failures::of_head(&read, &[], &[])?;
    let left_out = left_out::list(&side, None, &read, &[]);
    let is_empty = [true, is_empty(&side, &read)];
    read.retain(|it| {
        !has_engine || it.part.standing == Standing::Named || it.part.shared.scent().has_cluster_api || has_crds(it)
    });
    let sides = [Vec::new(), applied(read, &[])];
    Ok(Reading {
        sides,
        unseen: Vec::new(),
        left_out,
        overwritten: BTreeMap::new(),
        secrets: store.secrets.take(),
        is_empty,
    })
}

fn has_crds(read: &Read) -> bool {
    read.objects().any(|object| object.kind() == "CustomResourceDefinition" && object.name().ends_with(capi::CORE))
}

/// What the two differ in, and what that has to do with.
pub fn compare(base: Repository, head: Repository) -> Result<Reading, Error> {
    let store = Store::default();
    // The head goes first, so that what both have bears its names.
    let mut head = Side::read(head, &store)?;
    let mut base = Side::read(base, &store)?;
    add_moved(&mut base, &head)?;
    // What a unit has let go of has left. A blueprint that a unit takes up did not run as it is written.
    retire(&mut head, &base, |_| true);
    retire(&mut base, &head, |part| part.shared.piece.form() == Form::Chart || part.shared.piece.text().contains("${"));
    let mut sides = [base, head];
    let mut read = Needs::of(&mut sides)?;

    let has_old_fault = read[1].iter().any(|it| !it.is_touched && it.loaded.is_err());
    let reached = if has_old_fault { needs::reached(&read) } else { Vec::new() };
    let mut unseen = failures::of_head(&read[1], &read[0], &reached)?;
    unseen.extend(unseen::of_omissions(&read));
    let [old, new] = &mut read;
    unseen.extend(failures::of_base(old, new)?);
    let changed = needs::changed(&read);
    let is_held = |name: &str| {
        read[1].iter().flat_map(Read::objects).any(|it| it.name() == name && it.is(capi::CORE, capi::CLUSTER))
    };
    let has_remote = sides[1].units.iter().flat_map(|unit| &unit.content.opaque).any(|it| !it.obstacle.is_partial());
    let has_cluster_left =
        has_remote && changed.iter().any(|it| it.is(capi::CORE, capi::CLUSTER) && !is_held(it.name()));
    unseen.extend(unseen::of_units(&sides, &read, has_cluster_left));
    unseen.extend(unseen::of_makers(&changed));
    unseen.extend(unseen::of_stray_values(&sides, &read[1]));
    unseen.dedup_by(|left, right| left.name == right.name);

    let left_out = left_out::list(&sides[1], Some(&sides[0]), &read[1], &unseen);
    let (overwritten, is_empty) = (overwritten(&read), [0, 1].map(|at| is_empty(&sides[at], &read[at])));
    let [old, new] = read;
    let new = applied(new, &old);
    let reading = Reading {
        sides: [applied(old, &[]), new],
        unseen,
        left_out,
        overwritten,
        secrets: store.secrets.take(),
        is_empty,
    };
    // Freeing a fleet's pieces one by one takes longer than planning one cluster.
    std::mem::forget(sides);
    std::mem::forget(store);
    Ok(reading)
}

/// Makes dormant those loose parts that a unit of the other side applies.
fn retire(side: &mut Side<'_>, other: &Side<'_>, is_due: impl Fn(&Part) -> bool) {
    let of_units = other.parts.iter().filter(|part| part.unit.is_some());
    let applied: HashSet<&PathBuf> = of_units.flat_map(|part| &part.shared.piece.inputs).collect();
    for part in side.parts.iter_mut().filter(|part| part.unit.is_none() && part.standing != Standing::Named) {
        if applied.contains(&seeds::own_file(&part.shared.piece)) && is_due(part) {
            part.standing = Standing::Dormant;
        }
    }
}

fn is_empty(side: &Side<'_>, read: &[Read]) -> bool {
    read.iter().all(|it| it.objects().next().is_none())
        && side.parts.iter().all(|part| part.shared.scent().kinds.is_empty())
}

/// A cluster that is new under the paths may have come from elsewhere in the repository.
fn add_moved(base: &mut Side<'_>, head: &Side<'_>) -> Result<(), Error> {
    let known: HashSet<&Path> = base.parts.iter().map(Part::path).collect();
    let new = head
        .parts
        .iter()
        .filter(|it| it.unit.is_none() && it.shared.scent().has_cluster() && !known.contains(it.path()));
    let new = Vec::from_iter(new.filter(|part| part.is_live() && !part.checkout.is_read_whole()));
    let (Some(first), Some(old)) = (new.first(), base.checkouts.first().cloned()) else { return Ok(()) };
    let clusters = |side: &Side<'_>, part: &Part| -> Vec<String> {
        let documents = side.documents(part, Network::Allowed).into_iter().flat_map(|file| file.documents.clone());
        documents.filter(|it| it.is(capi::CORE, capi::CLUSTER)).map(|it| it.name().to_owned()).collect()
    };
    let names: HashSet<String> = new.iter().flat_map(|part| clusters(head, part)).collect();

    let is_gone = |piece: &Piece| {
        !first.checkout.exists(&seeds::own_file(piece)) && !old.named().any(|it| piece.path.starts_with(it))
    };
    let gone = seeds::under(&old, &[Path::new("")])?
        .into_iter()
        .filter(|(piece, standing)| *standing != Standing::Dormant && is_gone(piece));
    let part = |(piece, _)| Part {
        shared: base.store.share(piece),
        unit: None,
        checkout: old.clone(),
        standing: Standing::Applied,
    };
    let gone = Vec::from_iter(gone.map(part).filter(|part| part.shared.scent().has_cluster_api));
    let homes = gone
        .iter()
        .filter(|part| part.shared.scent().has_cluster() && clusters(base, part).iter().any(|it| names.contains(it)));
    let homes = Vec::from_iter(
        homes.map(|part| part.path().parent().filter(|_| part.shared.is_file()).unwrap_or(part.path()).to_owned()),
    );
    base.parts.extend(gone.into_iter().filter(|part| homes.iter().any(|home| part.path().starts_with(home))));
    Ok(())
}

fn overwritten([base, head]: &[Vec<Read>; 2]) -> BTreeMap<String, String> {
    let is_foreign =
        |it: &&Read| it.loaded.iter().flat_map(|file| &file.skipped).any(|it| it.reason == SkipReason::NotAManifest);
    let names = |it: &Read| Some((failures::counterpart(&it.part, base)?.part.name(), it.part.name()));
    head.iter().filter(|it| it.is_touched).filter(is_foreign).filter_map(names).collect()
}

/// The touched ones first. `before` are those of the base, for the head.
fn applied(mut read: Vec<Read>, before: &[Read]) -> Vec<Applied> {
    read.sort_by_key(|it| it.part.unit.is_some() && !it.is_touched);
    let of_part = |it: &Read| {
        let (part, file) = (&it.part, it.loaded.clone().ok()?);
        let has_open_name = it
            .objects()
            .any(|it| it.kind() == capi::CLUSTER && (it.name().contains("${") || it.namespace().contains("${")));
        let directory = part.path().parent().filter(|_| part.shared.is_file()).unwrap_or(part.path()).to_owned();
        let company = match &part.unit {
            Some(unit) => Company::Engine(
                unit.target.installation.clone(),
                unit.target.cluster.clone(),
                part.unit_key().filter(|_| has_open_name),
            ),
            None if !part.is_live() => Company::Alone(directory),
            None if !part.checkout.is_read_whole() => Company::Files(Default::default()),
            None if part.shared.is_file() => Company::Files(directory),
            None => Company::Alone(directory),
        };
        let packed = |it: &Part| it.unit.as_ref()?.content.packed_chart.clone();
        let versions = packed(part).and_then(|new| Some((packed(&failures::counterpart(part, before)?.part)?, new)));
        let is_unpacked = versions.is_some_and(|(old, new)| old.0 == new.0 && old.1 != new.1);
        Some(Applied {
            name: part.shared.piece.name().clone(),
            file,
            company,
            unit: part
                .unit
                .as_ref()
                .map(|unit| Unit::new(part.unit_key(), unit.definition.document.origin.file.to_string())),
            doubt: (!part.is_live())
                .then_some(BlindSpot::NotApplied)
                .or(is_unpacked.then_some(BlindSpot::ChartVersion)),
            is_substituted: part.unit.as_ref().is_some_and(|unit| !unit.content.post_build.is_null()),
            is_touched: it.is_touched,
        })
    };
    read.iter().filter_map(of_part).collect()
}
