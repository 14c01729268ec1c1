//! The user's own file system.

use std::ffi::OsString;
use std::fs::{self, File, FileType};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use capx_manifest::limits::FILE_BYTES;

use super::{Kind, Resolved};
use crate::Error;
use crate::path::{Place, clean};

pub(super) fn resolve(place: &Place) -> Result<Option<Resolved>, Error> {
    let metadata = match fs::metadata(&place.real) {
        Ok(metadata) => metadata,
        Err(error) if is_absent(&error) => return Ok(None),
        Err(error) => return Err(Error::io(place.shown())(error)),
    };
    // A pipe from the shell's `<(…)` has no real path.
    let real = fs::canonicalize(&place.real).unwrap_or_else(|_| place.real.clone());
    let place = Place { real, shown: place.shown.clone() };
    Ok(Some(Resolved { place, kind: kind(metadata.file_type()), links: Vec::new() }))
}

fn is_absent(error: &io::Error) -> bool {
    use ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory | InvalidFilename | InvalidInput)
}

pub(super) fn children(directory: &Place) -> Result<Vec<(OsString, Kind)>, Error> {
    let list = || -> io::Result<Vec<_>> {
        fs::read_dir(&directory.real)?
            .map(|entry| entry.and_then(|e| Ok((e.file_name(), kind(e.file_type()?)))))
            .collect()
    };
    let mut children = list().map_err(Error::io(directory.shown()))?;
    children.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(children)
}

fn kind(file_type: FileType) -> Kind {
    match file_type {
        _ if file_type.is_file() => Kind::File,
        _ if file_type.is_dir() => Kind::Directory,
        _ if file_type.is_symlink() => Kind::Symlink,
        _ => Kind::Special,
    }
}

pub(super) fn read(file: &Place) -> Result<Vec<u8>, Error> {
    let opened = File::open(&file.real).map_err(Error::io(file.shown()))?;
    let size = opened.metadata().map_or(0, |metadata| metadata.len());
    if size > FILE_BYTES as u64 {
        return Err(Error::too_large(file.shown()));
    }
    read_limited(opened, size as usize, file.shown())
}

pub(crate) fn read_limited(reader: impl Read, expected_size: usize, name: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::with_capacity(expected_size);
    reader.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::io(name))?;
    if bytes.len() > FILE_BYTES { Err(Error::too_large(name)) } else { Ok(bytes) }
}

/// The real path of the Git work tree that holds `path`, which need not exist.
pub fn work_tree(path: &Path) -> Option<PathBuf> {
    let absolute = clean(&std::path::absolute(path).ok()?);
    let directory = fs::canonicalize(absolute.ancestors().find(|ancestor| ancestor.is_dir())?).ok()?;
    directory.ancestors().find(|ancestor| ancestor.join(".git").exists()).map(PathBuf::from)
}
