//! One revision of a repository: its units and its parts.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use capx_manifest::{Key, Usage};
use capx_source::{Checkout, Network, Piece};
use rayon::prelude::*;

use crate::lookup::Wanted;
use crate::ownership::Ownership;
use crate::part::{Part, Standing};
use crate::store::{Shared, Store};
use crate::unit::{Content, Definition, Target, Unit};
use crate::{Error, Repository, Values, flux, seeds};

pub struct Side<'a> {
    pub store: &'a Store,
    /// From `--var` and `--vars-from`.
    pub given: Values,
    pub checkouts: Vec<Rc<Checkout>>,
    /// All that lies under the paths, whether or not a unit applies it.
    pub seeds: Vec<Part>,
    pub units: Vec<Rc<Unit>>,
    /// Those of the units, and at the end of discovery the loose ones too.
    pub parts: Vec<Part>,
    pub known: HashSet<(Target, Key)>,
    pub ownership: Ownership,
    pub found: RefCell<HashMap<(PathBuf, Wanted), capx_manifest::Document>>,
}

impl<'a> Side<'a> {
    pub fn read(repository: Repository, store: &'a Store) -> Result<Self, Error> {
        let Repository { checkouts, mut stdin, values } = repository;
        let mut seeds = Vec::new();
        let checkouts = Vec::from_iter(checkouts.into_iter().map(Rc::new));
        for checkout in &checkouts {
            let found = seeds::under(checkout, &Vec::from_iter(checkout.named()))?;
            let named = stdin.take().map(|piece| (piece, Standing::Named));
            let part = |(piece, standing): (Piece, Standing)| Part {
                shared: store.share(piece),
                unit: None,
                checkout: checkout.clone(),
                standing,
            };
            seeds.extend(found.into_iter().chain(named).map(part));
        }
        let ownership = Ownership::of(&checkouts);
        let (units, parts, known, found) = Default::default();
        let mut side = Self { store, given: values, checkouts, seeds, units, parts, known, ownership, found };
        let files = side.seeds.iter().filter(|seed| seed.shared.is_file());
        load_within_limits(files.map(|seed| (seed, Network::Avoided)))?;
        sniff(&side.seeds);
        side.discover();
        Ok(side)
    }

    pub fn add(&mut self, definition: Definition, mut content: Content) {
        let (pieces, checkout) = (std::mem::take(&mut content.pieces), definition.checkout.clone());
        let cluster = content.cluster.clone().unwrap_or_else(|| definition.target.cluster.clone());
        let target = Target { cluster, ..definition.target.clone() };
        let unit =
            Rc::new(Unit { definition, target, content, variables: Default::default(), is_resolving: false.into() });
        let part = |piece: Piece| Part {
            shared: self.store.share(piece),
            unit: Some(unit.clone()),
            checkout: checkout.clone(),
            standing: Standing::Applied,
        };
        self.parts.extend(pieces.into_iter().filter(|piece| !checkout.is_excluded(&piece.path)).map(part));
        self.units.push(unit);
    }

    pub fn values<'p>(&'p self, part: &'p Part) -> Cow<'p, Values> {
        let Some(unit) = part.unit.as_ref().filter(|unit| !unit.content.post_build.is_null()) else {
            return Cow::Borrowed(&self.given);
        };
        if let Some(known) = unit.variables.get() {
            return Cow::Borrowed(known);
        }
        if unit.is_resolving.replace(true) {
            return Cow::Owned(Values::default());
        }
        let values = flux::post_build_values(self, unit);
        unit.is_resolving.set(false);
        // What is missing may yet be found in a unit that is discovered later.
        if values.is_open { Cow::Owned(values) } else { Cow::Borrowed(unit.variables.get_or_init(|| values)) }
    }
}

/// Reads them on every core.
pub fn sniff(parts: &[Part]) {
    Vec::from_iter(parts.iter().map(|part| &*part.shared)).par_iter().for_each(|shared| _ = shared.scent());
}

/// Parses or builds the pieces on every core, and stops once they pass the limits of one source together.
pub fn load_within_limits<'p>(parts: impl Iterator<Item = (&'p Part, Network)>) -> Result<(), Error> {
    let mut seen = HashSet::new();
    let pieces = parts.map(|(part, network)| (&*part.shared, network));
    let pieces = Vec::from_iter(pieces.filter(|(shared, _)| seen.insert(std::ptr::from_ref(*shared))));
    let load = |(shared, network): &(&Shared, Network)| {
        Ok(((), shared.load(*network).as_ref().map(|file| file.usage).unwrap_or_default()))
    };
    Usage::default().read_all(&pieces, load, |it, excess| capx_source::Error::excess(it.0.piece.name(), excess))?;
    Ok(())
}
