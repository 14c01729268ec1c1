//! The archives that are served, each under its digest. They lie on disk, to outlast a restart.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{cmp::Reverse, fs};

use capx_source::Archive;

const SUFFIX: &str = ".tar.gz";
/// Names the archive that stays however many newer ones could not be published.
const PUBLISHED: &str = "published";
/// Flux may still be fetching an earlier one.
const KEPT: usize = 4;

#[derive(Clone)]
pub struct ArtifactStore {
    directory: PathBuf,
}

impl ArtifactStore {
    pub fn open(directory: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&directory).map(|()| Self { directory })
    }

    pub fn file_name(digest: &str) -> String {
        format!("{}{SUFFIX}", digest.trim_start_matches("sha256:"))
    }

    /// `None` for any name that is not an archive's.
    pub fn path(&self, file_name: &str) -> Option<PathBuf> {
        let is_digest = |hex: &str| hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
        file_name.strip_suffix(SUFFIX).is_some_and(is_digest).then(|| self.directory.join(file_name))
    }

    pub fn get(&self, digest: &str) -> Option<Archive> {
        Archive::verified(fs::read(self.path(&Self::file_name(digest))?).ok()?, digest).ok()
    }

    pub fn put(&self, archive: &Archive) -> io::Result<()> {
        self.write(&Self::file_name(&archive.digest), &archive.bytes)?;
        let published = fs::read_to_string(self.directory.join(PUBLISHED)).unwrap_or_default();
        let names = fs::read_dir(&self.directory)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut others: Vec<PathBuf> =
            names.filter(|name| *name != published).filter_map(|it| self.path(&it)).collect();
        others.sort_by_cached_key(|path| Reverse(fs::metadata(path).and_then(|file| file.modified()).ok()));
        others.iter().skip(KEPT).try_for_each(fs::remove_file)
    }

    pub fn keep(&self, digest: &str) -> io::Result<()> {
        self.write(PUBLISHED, Self::file_name(digest).as_bytes())
    }

    fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(self.directory.join(name)).map(drop).map_err(|failed| failed.error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_archive_outlasts_newer_ones() {
        let directory = tempfile::tempdir().unwrap();
        let artifacts = ArtifactStore::open(directory.path().into()).unwrap();
        let archives: Vec<Archive> = (0..10).map(|n| Archive::pack([("a.yaml", n.to_string())]).unwrap()).collect();
        artifacts.keep(&archives[0].digest).unwrap();
        archives.iter().for_each(|archive| artifacts.put(archive).unwrap());
        assert_eq!(artifacts.get(&archives[0].digest).as_ref(), Some(&archives[0]));
        assert_eq!(archives.iter().filter_map(|archive| artifacts.get(&archive.digest)).count(), 1 + KEPT);
        assert_eq!(artifacts.path(PUBLISHED), None);
    }
}
