//! What the reader refuses, so that no input costs unbounded time or memory.

/// Bytes in one file or stream.
pub const FILE_BYTES: usize = 128 << 20;
/// Objects in one file, and in all the files of a source.
pub const FILE_OBJECTS: usize = 250_000;
/// Maps, lists and scalars in one file, and in all the files of a source.
pub const FILE_VALUES: usize = 10_000_000;
/// Bytes of keys and scalars in all the files of a source, with aliases expanded.
pub const TEXT_BYTES: usize = 512 << 20;
/// Maps, lists and scalars in one document.
pub const DOCUMENT_VALUES: usize = 2_000_000;
/// Anchors in one document.
pub const ANCHORS: usize = 100_000;
/// Maps and lists inside one another.
pub const NESTING: usize = 100;
/// How many times its own size aliases may always grow a document to.
pub const ALIAS_FACTOR: usize = 16;
/// Bytes by which the documents of one file, and of a whole source, may grow beyond [`ALIAS_FACTOR`].
pub const ALIAS_BYTES: usize = 16 << 20;
