//! What a source may hold. The limits on a single file are in [`capx_manifest::limits`].

/// Files and directories under the paths of one listing, in one chart, or in one artifact.
pub const ENTRIES: usize = 500_000;
/// Directories inside one another, and kustomizations that include one another.
pub const DEPTH: usize = 100;
/// Symlinks on the way to one file.
pub const SYMLINKS: usize = 40;
/// Bytes of an artifact as downloaded.
pub const ARTIFACT_BYTES: u64 = 100 << 20;
/// Bytes of an artifact once unpacked.
pub const UNPACKED_BYTES: u64 = 256 << 20;
