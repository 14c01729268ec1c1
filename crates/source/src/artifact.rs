//! Flux artifacts: a tar.gz, served over HTTP and known by its digest.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256, Sha384, Sha512};
use tar::EntryType;
use thiserror::Error;

use crate::path::{clean, stays_inside};
use crate::proxy::http_proxy;
use crate::tree::{SealedTree, Tree};
use crate::{Error, Listing, Options, Revision, display_url, limits, redact};

#[derive(Debug, Error)]
pub enum ArtifactError {
    #[error(
        "cannot download {url}: {cause}; check that source-controller runs and that a NetworkPolicy lets capx reach it"
    )]
    Download { url: String, cause: String },
    #[error("cannot download {url}: HTTP status {status}")]
    Status { url: String, status: u16 },
    #[error("{url} was not downloaded within {timeout:?}")]
    Timeout { url: String, timeout: Duration },
    #[error(
        "the artifact's digest is not sha256:HEX, sha384:HEX or sha512:HEX; have source-controller use one of these"
    )]
    UnsupportedDigest,
    #[error("the artifact's digest is {found}, not {expected}; it was damaged, or replaced during the download")]
    DigestMismatch { expected: String, found: String },
    #[error(
        "the artifact is over {} MiB, {} MiB unpacked or {} files; leave files out with the source's spec.ignore",
        limits::ARTIFACT_BYTES >> 20,
        limits::UNPACKED_BYTES >> 20,
        limits::ENTRIES
    )]
    TooLarge,
    #[error("not a valid tar.gz: {cause}")]
    Malformed { cause: io::Error },
    #[error("the artifact holds {path:?}, which is not a plain path inside it")]
    UnsafePath { path: PathBuf },
    #[error("the artifact holds {path:?}, which is a link or a device; replace it with a regular file")]
    NotAFile { path: PathBuf },
}

/// A tar.gz and its digest.
#[derive(Clone, PartialEq, Eq)]
pub struct Archive {
    pub bytes: Vec<u8>,
    /// `ALGORITHM:HEX`.
    pub digest: String,
}

impl Archive {
    /// The same files give the same bytes, in whichever order they come.
    pub fn pack(files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>) -> Result<Self, ArtifactError> {
        let files: BTreeMap<_, _> = files.into_iter().map(|(path, bytes)| (clean(path.as_ref()), bytes)).collect();
        Self::pack_readers(files.iter().map(|(path, bytes)| (path.clone(), bytes.as_ref().len(), bytes.as_ref())))
    }

    /// What [`Archive::pack`] gives for one file that is `pieces` joined, without joining them in memory.
    pub fn pack_pieces(path: &Path, pieces: &[&[u8]]) -> Result<Self, ArtifactError> {
        let length = pieces.iter().map(|piece| piece.len()).sum();
        Self::pack_readers([(clean(path), length, Joined { current: &[], rest: pieces })])
    }

    fn pack_readers(files: impl IntoIterator<Item = (PathBuf, usize, impl Read)>) -> Result<Self, ArtifactError> {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        for (path, length, reader) in files {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(EntryType::Regular);
            header.set_size(length as u64);
            header.set_mode(0o644);
            header.set_mtime(0);
            header.set_uid(0);
            header.set_gid(0);
            // The tar crate refuses absolute paths and `..`, and writing to memory cannot fail otherwise.
            archive.append_data(&mut header, &path, reader).map_err(|_| ArtifactError::UnsafePath { path })?;
        }
        let bytes = archive.into_inner().and_then(GzEncoder::finish).map_err(malformed)?;
        Ok(Self { digest: format!("sha256:{}", hex::encode(Sha256::digest(&bytes))), bytes })
    }

    /// Downloads `url`, and checks that it has `digest`.
    pub fn download(url: &str, digest: &str, timeout: Duration) -> Result<Self, ArtifactError> {
        let download = || {
            let mut response = agent(url, timeout)?.get(url).call()?;
            if response.body().content_length().is_some_and(|length| length > limits::ARTIFACT_BYTES) {
                return Err(ureq::Error::BodyExceedsLimit(limits::ARTIFACT_BYTES));
            }
            response.body_mut().with_config().limit(limits::ARTIFACT_BYTES + 1).read_to_vec()
        };
        let bytes = download().map_err(|error| match error {
            ureq::Error::StatusCode(status) => ArtifactError::Status { url: display_url(url), status },
            ureq::Error::Timeout(_) => ArtifactError::Timeout { url: display_url(url), timeout },
            ureq::Error::BodyExceedsLimit(_) => ArtifactError::TooLarge,
            _ => ArtifactError::Download { url: display_url(url), cause: redact::secrets_of(url, &error.to_string()) },
        })?;
        Self::verified(bytes, digest)
    }

    pub fn verified(bytes: Vec<u8>, digest: &str) -> Result<Self, ArtifactError> {
        let found = match digest.split_once(':') {
            Some(("sha256", _)) => format!("sha256:{}", hex::encode(Sha256::digest(&bytes))),
            Some(("sha384", _)) => format!("sha384:{}", hex::encode(Sha384::digest(&bytes))),
            Some(("sha512", _)) => format!("sha512:{}", hex::encode(Sha512::digest(&bytes))),
            _ => return Err(ArtifactError::UnsupportedDigest),
        };
        if !found.eq_ignore_ascii_case(digest) {
            return Err(ArtifactError::DigestMismatch { expected: digest.to_owned(), found });
        }
        Ok(Self { bytes, digest: found })
    }

    /// Into memory: nothing is written to disk. `revision` is what Flux calls this artifact.
    pub fn unpack(&self, revision: &str) -> Result<Artifact, ArtifactError> {
        let mut stream = MultiGzDecoder::new(self.bytes.as_slice()).take(limits::UNPACKED_BYTES);
        let tree = read_entries(&mut stream);
        // tar takes a stream that was cut between two entries for a whole archive.
        if stream.limit() == 0 {
            return Err(ArtifactError::TooLarge);
        }
        let revision = Revision { id: revision.to_owned(), summary: String::new() };
        Ok(Artifact { revision, tree: Arc::new(Tree::Sealed(tree?)) })
    }
}

impl std::fmt::Debug for Archive {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Archive({}, {} bytes)", self.digest, self.bytes.len())
    }
}

struct Joined<'a> {
    current: &'a [u8],
    rest: &'a [&'a [u8]],
}

impl Read for Joined<'_> {
    /// Fills `buffer` as one slice would, so that the compressor cannot tell where the pieces end.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = self.current.read(buffer)?;
        while filled < buffer.len()
            && let Some(next) = self.rest.split_off_first()
        {
            self.current = next;
            filled += self.current.read(&mut buffer[filled..])?;
        }
        Ok(filled)
    }
}

fn agent(url: &str, timeout: Duration) -> Result<ureq::Agent, ureq::Error> {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but it is the provider that kube is built with"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ureq::tls::TlsConfig::builder().unversioned_rustls_crypto_provider(provider).build();
    let proxy = http_proxy(url, |name| std::env::var(name).ok())?;
    Ok(ureq::Agent::config_builder().tls_config(tls).proxy(proxy).timeout_global(Some(timeout)).build().into())
}

fn read_entries(stream: impl Read) -> Result<SealedTree, ArtifactError> {
    let (mut files, mut directories, mut total) = (BTreeMap::new(), Vec::new(), 0_u64);
    for (index, entry) in tar::Archive::new(stream).entries().map_err(malformed)?.enumerate() {
        let mut entry = entry.map_err(malformed)?;
        total = total.saturating_add(entry.size());
        if index >= limits::ENTRIES || total > limits::UNPACKED_BYTES {
            return Err(ArtifactError::TooLarge);
        }
        let path = entry.path().map_err(malformed)?.into_owned();
        if !stays_inside(&path) || path.components().count() > limits::DEPTH {
            return Err(ArtifactError::UnsafePath { path });
        }
        match entry.header().entry_type() {
            EntryType::Regular => {
                let mut bytes = vec![0; entry.size() as usize];
                entry.read_exact(&mut bytes).map_err(malformed)?;
                files.insert(clean(&path), bytes);
            }
            EntryType::Directory => directories.push(clean(&path)),
            EntryType::XGlobalHeader => {}
            _ => return Err(ArtifactError::NotAFile { path }),
        }
    }
    Ok(SealedTree::of_files(files, &directories))
}

fn malformed(cause: io::Error) -> ArtifactError {
    ArtifactError::Malformed { cause }
}

/// An unpacked archive.
pub struct Artifact {
    revision: Revision,
    tree: Arc<Tree>,
}

impl Artifact {
    /// `path` starts at the top of the artifact, and must exist.
    pub fn list(&self, path: impl AsRef<Path>, options: &Options) -> Result<Listing, Error> {
        Listing::of_sealed(self.tree.clone(), self.revision.clone(), path.as_ref(), options)
    }
}
