//! Which parts must be read: those that the commit touches, and those that their objects have to do with.

use std::collections::{BTreeSet, HashMap, HashSet};

use capx_manifest::{Key, Packed};
use capx_planner::model::{capi, refs};
use capx_source::Network;

use crate::discovery::network_for;
use crate::part::{Fingerprint, Part, Standing};
use crate::scent::is_cluster_api;
use crate::side::{Side, load_within_limits};
use crate::store::Loaded;
use crate::{Error, flux};

/// A part that has been read.
pub struct Read {
    pub part: Part,
    pub loaded: Loaded,
    pub is_touched: bool,
}

impl Read {
    pub fn objects(&self) -> impl Iterator<Item = &Packed> {
        self.loaded.iter().flat_map(|file| &file.documents)
    }
}

/// The base, then the head.
pub struct Needs<'s, 'a> {
    sides: &'s mut [Side<'a>; 2],
    /// For each part, once it has been looked at.
    prints: [Vec<Fingerprint>; 2],
    opened: [HashSet<usize>; 2],
    read: [Vec<Read>; 2],
}

impl<'s, 'a> Needs<'s, 'a> {
    pub fn of(sides: &'s mut [Side<'a>; 2]) -> Result<[Vec<Read>; 2], Error> {
        let mut needs =
            Self { sides, prints: Default::default(), opened: Default::default(), read: Default::default() };
        let is_broad = needs
            .sides
            .iter()
            .any(|side| !side.units.is_empty() || side.seeds.iter().any(|it| it.checkout.is_read_whole()));
        needs.open(|_, part| {
            let scent = part.shared.scent();
            let matters = !is_broad || scent.has_cluster_api || scent.kinds.contains("CustomResourceDefinition");
            part.shared.is_file() && part.is_live() && matters
        })?;

        if needs.opened.iter().zip(&needs.prints).all(|(opened, all)| opened.len() == all.len()) {
            return Ok(needs.read);
        }
        let changed = changed(&needs.read);
        let (of_machines, others): (Vec<&Packed>, Vec<&Packed>) =
            changed.iter().partition(|object| is_cluster_api(object));
        let is_read_by_others =
            |it: &&&Packed| it.group().is_empty() || it.group() == flux::SOURCE_GROUP || it.kind().ends_with("Secret");
        let names = BTreeSet::from_iter(
            others.iter().filter(is_read_by_others).filter(|it| it.kind() != "Namespace").map(|it| it.name()),
        );
        needs.open(|side, part| {
            let scent = part.shared.scent();
            (scent.has_cluster_api || scent.kinds.contains(flux::RELEASE))
                && part.is_live()
                && names.iter().any(|it| side.mentions(part, it))
        })?;
        if !of_machines.is_empty() {
            needs.open_related(&of_machines)?;
        }
        Ok(needs.read)
    }

    /// A part that holds a Cluster and names nothing that changed is taken to be complete in itself.
    fn open_related(&mut self, changed: &[&Packed]) -> Result<(), Error> {
        let touched = self
            .read
            .iter()
            .flatten()
            .filter(|it| it.is_touched)
            .flat_map(Read::objects)
            .filter(|it| is_cluster_api(it));
        let cluster_of = |it: &Packed| match it.kind() {
            capi::CLUSTER => Some(it.name().to_owned()),
            _ => capi::cluster_name(&it.unpack().object).map(str::to_owned),
        };
        let mut names: BTreeSet<String> =
            touched.filter_map(cluster_of).chain(changed.iter().map(|it| it.name().to_owned())).collect();
        self.open(|side, part| {
            let scent = part.shared.scent();
            scent.has_cluster_api
                && part.is_live()
                && (scent.has_machines() && !scent.has_cluster() || names.iter().any(|it| side.mentions(part, it)))
        })?;

        let reaches_any = reached_classes(&self.read, changed).next().is_some();
        // What nothing applies may still be the rest of a cluster that the commit touches.
        let is_doubt_touched =
            self.read.iter().flatten().any(|it| it.is_touched && it.part.standing == Standing::Doubtful);
        let is_candidate = |part: &Part| {
            part.shared.scent().has_machines()
                && (part.is_live() || is_doubt_touched && part.standing == Standing::Doubtful)
        };
        names.extend(missing(&self.read[1]));
        self.open(|side, part| is_candidate(part) && (reaches_any || names.iter().any(|it| side.mentions(part, it))))?;
        if !missing(&self.read[1]).is_empty() {
            self.open(|_, part| is_candidate(part))?;
        }
        Ok(())
    }

    /// Reads the parts that are wanted on either side, the touched ones, and the units that those define.
    fn open(&mut self, is_wanted: impl Fn(&Side<'_>, &Part) -> bool) -> Result<(), Error> {
        loop {
            for (side, prints) in self.sides.iter().zip(&mut self.prints) {
                prints.extend(Vec::from_iter(side.parts[prints.len()..].iter().map(|part| side.fingerprint(part))));
            }
            let positions = [0, 1].into_iter().flat_map(|at| (0..self.prints[at].len()).map(move |index| (at, index)));
            let closed = Vec::from_iter(positions.filter(|(at, index)| !self.opened[*at].contains(index)));
            let all = self.prints.each_ref().map(HashSet::<&Fingerprint>::from_iter);
            let wanted =
                closed.iter().copied().filter(|&(at, index)| is_wanted(&self.sides[at], &self.sides[at].parts[index]));
            let wanted = HashSet::<&Fingerprint>::from_iter(wanted.map(|(at, index)| &self.prints[at][index]));
            let due = closed.iter().copied().filter_map(|(at, index)| {
                let (part, print) = (&self.sides[at].parts[index], &self.prints[at][index]);
                let is_touched = !all[1 - at].contains(print);
                let may_differ =
                    is_touched && part.shared.has_remote_base() && !keeps_remote_objects(part, &self.sides[1 - at]);
                let network = if may_differ { Network::Allowed } else { network_for(part) };
                (part.standing != Standing::Dormant && (is_touched || wanted.contains(print)))
                    .then(|| (at, index, part.clone(), is_touched, network))
            });
            let due = Vec::from_iter(due);
            if due.is_empty() {
                return Ok(());
            }
            for side in [0, 1] {
                let own = due.iter().filter(|(at, ..)| *at == side);
                load_within_limits(own.map(|(.., part, _, network)| (part, *network)))?;
            }
            for (at, index, part, is_touched, network) in due {
                let side = &mut self.sides[at];
                let loaded = side.documents(&part, network);
                // Discovery has followed a file's definitions already.
                if !part.shared.is_file() {
                    side.follow(side.definitions(&part, network));
                }
                self.opened[at].insert(index);
                self.read[at].push(Read { part, loaded, is_touched });
            }
        }
    }
}

/// The objects of touched parts that the other side lacks, or has otherwise.
pub fn changed(read: &[Vec<Read>; 2]) -> Vec<Packed> {
    let [old, new] = read.each_ref().map(|side| {
        let mut by_name: HashMap<[&str; 4], Vec<&Packed>> = HashMap::new();
        for object in side.iter().filter(|it| it.is_touched).flat_map(Read::objects) {
            by_name.entry([object.namespace(), object.group(), object.kind(), object.name()]).or_default().push(object);
        }
        by_name
    });
    let are_equal = |own: &[&Packed], other: &[&Packed]| {
        own.len() == other.len() && own.iter().zip(other).all(|(left, right)| left.equals(right))
    };
    let differing = [(&new, &old), (&old, &new)].map(|(own, other)| {
        own.iter().filter(|(name, own)| other.get(*name).is_none_or(|other| !are_equal(own, other)))
    });
    let mut changed: Vec<Packed> =
        differing.into_iter().flatten().flat_map(|(_, it)| it).map(|it| Packed::clone(it)).collect();
    changed.sort_by_cached_key(Packed::key);
    changed
}

fn reached_classes<'r>(read: &'r [Vec<Read>; 2], changed: &'r [&Packed]) -> impl Iterator<Item = &'r Packed> {
    let is_changed = |key: Key| changed.iter().any(|it| it.kind() == key.kind && it.name() == key.name);
    let classes = read.iter().flatten().flat_map(Read::objects).filter(|it| it.is(capi::CORE, capi::CLASS));
    classes.filter(move |class| {
        refs::references(&class.open().object, "").into_iter().map(|it| it.key).chain([class.key()]).any(is_changed)
    })
}

/// The names of Cluster API's objects that the commit edits, and of the classes that use those.
pub fn reached(read: &[Vec<Read>; 2]) -> Vec<String> {
    let changed = changed(read);
    let versions = changed.chunk_by(|left, right| left.key() == right.key()).filter(|versions| versions.len() > 1);
    let edited = Vec::from_iter(versions.map(|versions| &versions[0]).filter(|it| is_cluster_api(it)));
    edited.iter().copied().chain(reached_classes(read, &edited)).map(|it| it.name().to_owned()).collect()
}

/// What is remote comes out the same if only local resources are edited, so it need not be fetched.
fn keeps_remote_objects(part: &Part, other: &Side<'_>) -> bool {
    let (piece, is_same_place) = (&part.shared.piece, |it: &&Part| it.path() == part.path());
    let copies_fields = ["replacements", "vars:"].iter().any(|it| piece.text().contains(it));
    let settings = piece.settings_id().filter(|_| !copies_fields);
    settings.is_some() && other.parts.iter().filter(is_same_place).any(|it| it.shared.piece.settings_id() == settings)
}

/// The names that Cluster API's objects refer to, and that no object has.
fn missing(read: &[Read]) -> BTreeSet<String> {
    let objects = || read.iter().flat_map(Read::objects).filter(|object| is_cluster_api(object));
    let held: HashSet<(&str, &str)> = objects().map(|object| (object.kind(), object.name())).collect();
    let named = |document: &Packed| {
        let object = &document.unpack().object;
        let cluster = object.str("spec.clusterName").map(|name| capi::cluster_key("", name));
        Vec::from_iter(
            refs::references(object, "").into_iter().map(|it| it.key).chain(capi::class_of(object, "")).chain(cluster),
        )
    };
    objects()
        .flat_map(named)
        .filter(|key| !held.contains(&(key.kind.as_str(), key.name.as_str())))
        .map(|key| key.name)
        .collect()
}
