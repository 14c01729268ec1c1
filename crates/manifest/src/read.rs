//! From a file to the Kubernetes objects in it.

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::{Map, Value};

use crate::foreign::{self, SkipReason};
use crate::parse::{self, Parsed};
use crate::tape::Recording;
use crate::{Document, Object, Origin, Packed, Problem, ReadError, Usage, limits, text};

/// What a file that was found in a directory holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Found {
    pub documents: Vec<Document>,
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Skipped {
    pub origin: Origin,
    pub reason: SkipReason,
}

/// What a file holds, with no object unpacked.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct PackedFile {
    pub documents: Vec<Packed>,
    pub skipped: Vec<Skipped>,
    pub usage: Usage,
}

impl PackedFile {
    /// As [`read`].
    pub fn read(file: &str, bytes: &[u8]) -> Result<Self, ReadError> {
        let (parsed, usage) = parse::documents(file, &decode(file, bytes)?).map_err(|fault| fault.in_file(file))?;
        let (file, mut packed) = (Arc::from(file), Self { usage, ..Self::default() });
        for Parsed { recording, line } in parsed {
            packed.add(&file, recording.header(), recording, line)?;
        }
        Ok(packed)
    }

    /// As [`read_lenient`].
    pub fn read_lenient(file: &str, bytes: &[u8]) -> Result<Self, ReadError> {
        let skip = |line, reason| Skipped { origin: Origin::new(file, line), reason };
        let text = decode(file, bytes)?;
        let (parsed, usage) = match parse::documents(file, &text) {
            Ok(parsed) => parsed,
            Err(fault) if foreign::is_other_dialect(file, &text, &fault.problem) => {
                return Ok(Self { skipped: vec![skip(0, SkipReason::NotAManifest)], ..Self::default() });
            }
            Err(fault) => return Err(fault.in_file(file)),
        };
        let (name, mut packed) = (Arc::from(file), Self { usage, ..Self::default() });
        // What is wrong with a document matters only if the file turns out to hold manifests.
        let (mut has_manifest, mut first_error, mut error_page) = (false, None, None);
        for Parsed { recording, line } in parsed {
            let header = recording.header();
            if foreign::is_tool_configuration(&header) {
                packed.skipped.push(skip(line, SkipReason::ToolConfiguration));
                continue;
            }
            has_manifest = has_manifest || foreign::resembles_manifest(&header);
            error_page = error_page.or_else(|| (!has_manifest && foreign::is_error_page(&header)).then_some(line));
            first_error = first_error.or_else(|| packed.add(&name, header, recording, line).err());
        }
        match (first_error, error_page) {
            (None, _) => Ok(packed),
            (Some(error), _) if has_manifest => Err(error),
            (Some(_), Some(line)) => {
                let cause = "it holds a server's error page, as a failed download leaves it".to_owned();
                Err(Problem::Yaml { cause, advice: "restore the file, or delete it" }.at(line).in_file(file))
            }
            (Some(_), None) => {
                packed.skipped.push(skip(0, SkipReason::NotAManifest));
                Ok(packed)
            }
        }
    }

    /// Adds an object, or the items of a list.
    fn add(&mut self, file: &Arc<str>, header: Value, recording: Recording, line: usize) -> Result<(), ReadError> {
        let origin = Origin::located(file.clone(), line, recording.clone());
        let refuse = |(path, problem): Flaw| ReadError { origin: origin.field(&path).without_text(), problem };
        let Value::Object(map) = &header else { return Err(refuse(whole(Problem::NotAnObject))) };
        let (api_version, kind) = type_of(map).map_err(refuse)?;
        let Some(item_kind) = kind.strip_suffix("List").filter(|_| map.contains_key("items")) else {
            check_metadata(map).map_err(refuse)?;
            if self.documents.len() >= limits::FILE_OBJECTS {
                return Err(refuse(whole(Problem::TooManyObjects)));
            }
            self.usage.objects += 1;
            self.documents.push(Packed::new(&Object(header), recording, origin));
            return Ok(());
        };
        let item_type = [("apiVersion".to_owned(), Value::from(api_version)), ("kind".to_owned(), item_kind.into())];
        for item in recording.items().ok_or_else(|| refuse(("items".into(), Problem::ItemsNotAList)))? {
            let (mut header, line) = (item.header(), item.line(""));
            // The API server leaves the type out of the items of a typed list, such as a SecretList.
            if let Value::Object(header) = &mut header
                && !item_kind.is_empty()
                && item_type.iter().all(|(key, _)| !header.contains_key(key))
            {
                header.extend(item_type.clone());
            }
            self.add(file, header, item, line)?;
        }
        Ok(())
    }
}

impl From<PackedFile> for Found {
    fn from(PackedFile { documents, skipped, .. }: PackedFile) -> Self {
        Self { documents: documents.into_par_iter().with_min_len(256).map(Document::from).collect(), skipped }
    }
}

/// The objects in a file that the user named, as kubectl reads them. Every document must be an object or a list of them.
pub fn read(file: &str, bytes: &[u8]) -> Result<Vec<Document>, ReadError> {
    PackedFile::read(file, bytes).map(|packed| Found::from(packed).documents)
}

/// Like [`read`], for a file that was found in a directory: it skips what is plainly not meant for a cluster.
/// A broken manifest is still an error, and so is a stray document in a file of manifests.
pub fn read_lenient(file: &str, bytes: &[u8]) -> Result<Found, ReadError> {
    PackedFile::read_lenient(file, bytes).map(Found::from)
}

/// The one document of a YAML or JSON file, whatever its shape; null for an empty file.
pub fn read_value(file: &str, bytes: &[u8]) -> Result<Value, ReadError> {
    let (parsed, _) = parse::documents(file, &decode(file, bytes)?).map_err(|fault| fault.in_file(file))?;
    match &parsed[..] {
        [] => Ok(Value::Null),
        [only] => Ok(only.recording.value()),
        [_, second, ..] => Err(Problem::SeveralDocuments.at(second.line).in_file(file)),
    }
}

/// A file's text as the reader sees it; `None` for one that is not text.
pub fn read_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    text::decode(bytes).ok()
}

const LFS_POINTER: &[u8] = b"version https://git-lfs.";

fn decode<'b>(file: &str, bytes: &'b [u8]) -> Result<Cow<'b, str>, ReadError> {
    // With a further colon, the line would be a key.
    let first_line = || bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
    if bytes.starts_with(LFS_POINTER) && !first_line()[LFS_POINTER.len()..].contains(&b':') {
        return Err(Problem::LfsPointer.at(1).in_file(file));
    }
    text::decode(bytes).map_err(|fault| fault.in_file(file))
}

/// The path of a field, and what is wrong with it.
type Flaw = (String, Problem);

fn whole(problem: Problem) -> Flaw {
    (String::new(), problem)
}

fn not_a_string(field: String) -> Flaw {
    (field.clone(), Problem::NotAString { field })
}

fn absent(map: &Map<String, Value>, key: &str, field: &'static str) -> Flaw {
    match foreign::spelt_like(map, key).filter(|found| *found != key) {
        Some(found) => {
            let path = format!("{}{found}", field.trim_end_matches(key));
            (path.clone(), Problem::Misspelt { field, found: path })
        }
        None => (field.to_owned(), Problem::Missing { field }),
    }
}

fn required<'m>(map: &'m Map<String, Value>, key: &str, field: &'static str) -> Result<&'m str, Flaw> {
    match map.get(key) {
        Some(Value::String(text)) if !text.is_empty() => Ok(text),
        None | Some(Value::Null | Value::String(_)) => Err(absent(map, key, field)),
        Some(_) => Err(not_a_string(field.to_owned())),
    }
}

fn type_of(map: &Map<String, Value>) -> Result<(&str, &str), Flaw> {
    let api_version = required(map, "apiVersion", "apiVersion")?;
    if api_version.split('/').count() > 2 && !map.contains_key("sops") || api_version.ends_with('/') {
        return Err(("apiVersion".into(), Problem::BadApiVersion));
    }
    Ok((api_version, required(map, "kind", "kind")?))
}

fn check_metadata(map: &Map<String, Value>) -> Result<(), Flaw> {
    let metadata = match map.get("metadata") {
        Some(Value::Object(metadata)) => metadata,
        Some(Value::Null) => return Err(("metadata".into(), Problem::Missing { field: "metadata.name" })),
        Some(_) => return Err(("metadata".into(), Problem::NotAMap { field: "metadata" })),
        None => return Err(absent(map, "metadata", "metadata")),
    };
    if metadata.contains_key("generateName") && !metadata.contains_key("name") {
        return Err(("metadata.generateName".into(), Problem::GeneratedName));
    }
    required(metadata, "name", "metadata.name")?;
    let is_text = |value: &Value| value.is_string() || value.is_null();
    if !metadata.get("namespace").is_none_or(is_text) {
        return Err(not_a_string("metadata.namespace".into()));
    }
    for (key, field) in [("labels", "metadata.labels"), ("annotations", "metadata.annotations")] {
        match metadata.get(key) {
            None | Some(Value::Null) => {}
            Some(Value::Object(entries)) => {
                if let Some((name, _)) = entries.iter().find(|(_, value)| !is_text(value)) {
                    return Err(not_a_string(format!("{field}[\"{name}\"]")));
                }
            }
            Some(_) => return Err((field.into(), Problem::NotAMap { field })),
        }
    }
    Ok(())
}
