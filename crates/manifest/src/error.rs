//! Why a file cannot be read. No message holds a value from the file, which may be a Secret.

use thiserror::Error;

use crate::{Origin, limits};

#[derive(Clone, Debug, Error, PartialEq)]
#[error("{origin}: {problem}")]
pub struct ReadError {
    pub origin: Origin,
    pub problem: Problem,
}

#[derive(Clone, Debug, Error, PartialEq)]
pub enum Problem {
    #[error("not UTF-8 or UTF-16 text; save it as UTF-8, or decrypt it if it is encrypted")]
    Encoding,
    #[error("a merge conflict marker; resolve the conflict")]
    ConflictMarker,
    #[error("a Git LFS pointer, not the file's content; keep manifests out of LFS")]
    LfsPointer,
    #[error("only a comment may follow `---` on its line; move the rest to the next line")]
    TextAfterSeparator,
    #[error("a second document starts without `---`; put `---` on a line of its own before it")]
    MissingSeparator,
    #[error("lines end in CR alone, so kubectl sees no `---` between the documents; save it with LF or CRLF line ends")]
    LoneCarriageReturn,
    #[error("invalid YAML: {cause}; {advice}")]
    Yaml { cause: String, advice: &'static str },
    #[error("invalid JSON: {cause}; correct the syntax")]
    Json { cause: String },
    #[error(
        "an alias has no anchor before it in the same document; add the anchor, or quote a value that starts with `*`"
    )]
    UnknownAnchor,
    #[error("`<<` merges something that is not a map; give it a map or a list of maps")]
    BadMerge,
    #[error("a key is null, a map or a list; quote it, or fill in the template that it comes from")]
    BadKey,
    #[error("a value does not fit its `!!` tag; remove the tag")]
    BadTag,
    #[error("`!!binary` is not supported; remove the tag and write the value as a string")]
    BinaryTag,
    #[error("JSON has no infinity or NaN; quote the value")]
    NotFinite,
    #[error("not a Kubernetes object; write a map with apiVersion, kind and metadata.name, or remove it")]
    NotAnObject,
    #[error("the object has no {field}; add it, and check for a stray `---` or a file that was cut short")]
    Missing { field: &'static str },
    #[error("the object has `{found}` but no `{field}`; correct the spelling")]
    Misspelt { field: &'static str, found: String },
    #[error("{field} is not a string; put it in quotes")]
    NotAString { field: String },
    #[error("{field} is not a map; write it as indented `key: value` lines")]
    NotAMap { field: &'static str },
    #[error("items is not a list; start each object with `- `")]
    ItemsNotAList,
    #[error("apiVersion is malformed; write GROUP/VERSION, or v1")]
    BadApiVersion,
    #[error("metadata.generateName cannot be applied twice to the same object; give it a metadata.name")]
    GeneratedName,
    #[error("expected a single document; remove the others")]
    SeveralDocuments,
    #[error("larger than {} MiB; split it into several files", limits::FILE_BYTES >> 20)]
    TooLarge,
    #[error("more than {} objects; split them into several files", limits::FILE_OBJECTS)]
    TooManyObjects,
    #[error(
        "more than {} values in a document or {} in a file; split it",
        limits::DOCUMENT_VALUES,
        limits::FILE_VALUES
    )]
    TooManyValues,
    #[error("nested more than {} levels deep; flatten it", limits::NESTING)]
    TooDeep,
    #[error("aliases expand to too much; use fewer aliases, or smaller anchors")]
    AliasExpansion,
    #[error("more than {} anchors in a document; split it", limits::ANCHORS)]
    RedefinedAnchors,
}

impl Problem {
    pub(crate) fn at(self, line: usize) -> Fault {
        Fault { line, problem: self }
    }
}

/// A problem whose file is not known yet.
#[derive(Debug, PartialEq)]
pub(crate) struct Fault {
    pub line: usize,
    pub problem: Problem,
}

impl Fault {
    pub fn in_file(self, file: &str) -> ReadError {
        ReadError { origin: Origin::new(file, self.line), problem: self.problem }
    }
}
