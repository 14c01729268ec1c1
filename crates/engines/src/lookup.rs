//! The ConfigMaps, Secrets and sources that a unit names.

use capx_manifest::{Document, Packed};
use capx_source::Network;

use crate::part::Part;
use crate::side::Side;
use crate::unit::Definition;
use crate::values::SEALED_SECRET;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wanted {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl Wanted {
    /// From a reference in the definition, which is to its own namespace unless it says otherwise.
    pub fn by(definition: &Definition, reference: &serde_json::Value) -> Self {
        let field = |name: &str, default: &str| reference[name].as_str().unwrap_or(default).to_owned();
        Self {
            kind: field("kind", ""),
            namespace: field("namespace", definition.document.object.namespace()),
            name: field("name", ""),
        }
    }

    fn is_of_kind(&self, kind: &str) -> bool {
        kind == self.kind || self.kind == "Secret" && kind == SEALED_SECRET
    }

    fn among<'d>(&self, documents: &'d [Packed]) -> Option<&'d Document> {
        let found = documents.iter().find(|object| {
            let is_placed = [object.namespace(), &self.namespace].contains(&"") || object.namespace() == self.namespace;
            self.is_of_kind(object.kind()) && object.name() == self.name && is_placed
        });
        found.map(Packed::open)
    }
}

impl std::fmt::Display for Wanted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

impl Side<'_> {
    /// Beside the definition, then in what its engine applies, then anywhere if that is unambiguous.
    pub fn find(&self, definition: &Definition, wanted: &Wanted) -> Option<Document> {
        if let Some(beside) = wanted.among(&definition.beside.documents) {
            return Some(beside.clone());
        }
        let key = (definition.target.installation.clone(), wanted.clone());
        if let Some(known) = self.found.borrow().get(&key) {
            return Some(known.clone());
        }
        let holds = |part: &Part| {
            let is_likely = part.shared.scent().kinds.iter().any(|kind| wanted.is_of_kind(kind));
            (is_likely && self.mentions_as_written(part, &wanted.name)).then_some(())?;
            wanted.among(&self.documents(part, Network::Avoided).ok()?.documents).cloned()
        };
        let is_own = |part: &&Part| part.unit.as_ref().is_some_and(|unit| unit.target == definition.target);
        if let Some(found) = self.parts.iter().filter(is_own).find_map(holds) {
            self.found.borrow_mut().insert(key, found.clone());
            return Some(found);
        }
        let anywhere = Vec::from_iter(self.seeds.iter().filter_map(holds));
        anywhere.first().filter(|first| anywhere.iter().all(|it| it.object == first.object)).cloned()
    }

    fn mentions_as_written(&self, part: &Part, name: &str) -> bool {
        // A prefix or a suffix may make up the rest of a name.
        let text = part.shared.piece.text();
        text.contains(name) || !part.shared.is_file() && ["namePrefix", "nameSuffix"].iter().any(|it| text.contains(it))
    }
}
