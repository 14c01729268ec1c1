//! Kubernetes manifests: reading, writing, identity and the canonical hash.

mod compressed;
mod document;
mod error;
mod foreign;
mod hash;
pub mod limits;
mod object;
mod packed;
mod parse;
mod read;
mod repeats;
mod scalar;
mod tape;
mod text;
mod usage;
mod write;

pub use compressed::{Compressed, Compressor};
pub use document::{Document, Origin};
pub use error::{Problem, ReadError};
pub use foreign::SkipReason;
pub use hash::{canonical_json, digest};
pub use object::{Key, Object};
pub use packed::{DocumentRef, Packed};
pub use read::{Found, PackedFile, Skipped, read, read_lenient, read_text, read_value};
pub use repeats::Repeats;
pub use usage::{Excess, Usage};
pub use write::{to_yaml, write_documents};
