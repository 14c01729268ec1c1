//! Pieces that both sides have are parsed and built once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use capx_manifest::PackedFile;
use capx_planner::model::variables::Secrets;
use capx_source::{ContentId, Form, Network, Omission, Piece};

use crate::scent::Scent;

pub type Loaded = Result<Arc<PackedFile>, Arc<capx_source::Error>>;

pub struct Shared {
    pub piece: Piece,
    whole: OnceLock<Loaded>,
    without_network: OnceLock<Loaded>,
    scent: OnceLock<Scent>,
}

impl Shared {
    pub fn load(&self, network: Network) -> &Loaded {
        let cell =
            if network == Network::Avoided && self.has_remote_base() { &self.without_network } else { &self.whole };
        cell.get_or_init(|| self.piece.load(network).map(Arc::new))
    }

    pub fn has_remote_base(&self) -> bool {
        self.piece.omissions().iter().any(|omission| matches!(omission, Omission::RemoteBase(_)))
    }

    pub fn is_file(&self) -> bool {
        self.piece.form() == Form::File
    }

    pub fn scent(&self) -> &Scent {
        self.scent.get_or_init(|| match self.is_file().then(|| self.load(Network::Avoided)) {
            Some(Ok(file)) => Scent::of_documents(&file.documents),
            _ => self.piece.glance(Scent::of_text),
        })
    }

    /// Why it cannot be read, as far as that is known without building it.
    pub fn known_fault(&self) -> Option<&Arc<capx_source::Error>> {
        let tried = self.whole.get().or(self.without_network.get());
        self.piece.fault().or_else(|| tried?.as_ref().err())
    }
}

#[derive(Default)]
pub struct Store {
    pieces: RefCell<HashMap<(PathBuf, ContentId), Arc<Shared>>>,
    /// What a unit made of a piece's objects, by those objects and the unit's settings.
    pub finished: RefCell<HashMap<(*const PackedFile, String), Arc<PackedFile>>>,
    pub secrets: RefCell<Secrets>,
}

impl Store {
    pub fn share(&self, piece: Piece) -> Arc<Shared> {
        let key = piece.id.map(|id| (piece.path.clone(), id));
        let (whole, without_network, scent) = Default::default();
        let new = Arc::new(Shared { piece, whole, without_network, scent });
        match key {
            Some(key) => self.pieces.borrow_mut().entry(key).or_insert(new).clone(),
            None => new,
        }
    }
}
