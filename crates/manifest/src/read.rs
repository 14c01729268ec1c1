//! From a file to the Kubernetes objects in it.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::foreign::{self, SkipReason};
use crate::outline::Locator;
use crate::parse::{self, Parsed};
use crate::{Document, Object, Origin, Problem, ReadError, limits, text};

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

/// The objects in a file that the user named, as kubectl reads them. Every document must be an object or a list of them.
pub fn read(file: &str, bytes: &[u8]) -> Result<Vec<Document>, ReadError> {
    let text = decode(file, bytes)?;
    let parsed = parse::documents(file, &text).map_err(|fault| fault.in_file(file))?;
    objects(file, text, parsed)
}

/// Like [`read`], for a file that was found in a directory: it skips what is plainly not meant for a cluster.
/// A broken manifest is still an error, and so is a stray document in a file of manifests.
pub fn read_lenient(file: &str, bytes: &[u8]) -> Result<Found, ReadError> {
    let skip = |line, reason| Skipped { origin: Origin::new(file, line), reason };
    let text = decode(file, bytes)?;
    let parsed = match parse::documents(file, &text) {
        Ok(parsed) => parsed,
        Err(fault) if foreign::is_other_dialect(file, &text, &fault.problem) => {
            return Ok(Found { documents: Vec::new(), skipped: vec![skip(0, SkipReason::NotAManifest)] });
        }
        Err(fault) => return Err(fault.in_file(file)),
    };
    let (for_tools, rest): (Vec<_>, Vec<_>) =
        parsed.into_iter().partition(|one| foreign::is_tool_configuration(&one.value));
    let mut skipped: Vec<_> = for_tools.iter().map(|one| skip(one.span.line, SkipReason::ToolConfiguration)).collect();
    if rest.is_empty() || rest.iter().any(|one| foreign::resembles_manifest(&one.value)) {
        return Ok(Found { documents: objects(file, text, rest)?, skipped });
    }
    if let Some(page) = rest.iter().find(|one| foreign::is_error_page(&one.value)) {
        let cause = "it holds a server's error page, as a failed download leaves it".to_owned();
        return Err(Problem::Yaml { cause, advice: "restore the file, or delete it" }.at(page.span.line).in_file(file));
    }
    skipped.push(skip(0, SkipReason::NotAManifest));
    Ok(Found { documents: Vec::new(), skipped })
}

/// The one document of a YAML or JSON file, whatever its shape; null for an empty file.
pub fn read_value(file: &str, bytes: &[u8]) -> Result<Value, ReadError> {
    let parsed = parse::documents(file, &decode(file, bytes)?).map_err(|fault| fault.in_file(file))?;
    match parsed.get(1) {
        Some(second) => Err(Problem::SeveralDocuments.at(second.span.line).in_file(file)),
        None => Ok(parsed.into_iter().next().map_or(Value::Null, |only| only.value)),
    }
}

/// A file's text as the reader sees it; `None` for one that is not text.
pub fn read_text(bytes: &[u8]) -> Option<String> {
    text::decode(bytes).ok()
}

const LFS_POINTER: &[u8] = b"version https://git-lfs.";

fn decode(file: &str, bytes: &[u8]) -> Result<String, ReadError> {
    // With a further colon, the line would be a key.
    let first_line = || bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
    if bytes.starts_with(LFS_POINTER) && !first_line()[LFS_POINTER.len()..].contains(&b':') {
        return Err(Problem::LfsPointer.at(1).in_file(file));
    }
    text::decode(bytes).map_err(|fault| fault.in_file(file))
}

fn objects(file: &str, text: String, parsed: Vec<Parsed>) -> Result<Vec<Document>, ReadError> {
    let (file, text) = (Arc::from(file), Arc::new(text));
    let mut documents = Vec::with_capacity(parsed.len());
    for Parsed { value, span, syntax } in parsed {
        let line = span.line;
        flatten(&file, value, line, Locator::new(text.clone(), span, syntax), &mut documents)?;
    }
    Ok(documents)
}

fn flatten(
    file: &Arc<str>,
    value: Value,
    line: usize,
    locator: Locator,
    out: &mut Vec<Document>,
) -> Result<(), ReadError> {
    let origin = Origin::located(file.clone(), line, locator.clone());
    let refuse = |(path, problem): Flaw| ReadError { origin: origin.field(&path).without_text(), problem };
    let Value::Object(mut map) = value else { return Err(refuse(whole(Problem::NotAnObject))) };
    let (api_version, kind) = type_of(&map).map_err(refuse)?;
    let Some(item_kind) = kind.strip_suffix("List").filter(|_| map.contains_key("items")) else {
        check_metadata(&map).map_err(refuse)?;
        if out.len() >= limits::FILE_OBJECTS {
            return Err(refuse(whole(Problem::TooManyObjects)));
        }
        out.push(Document { object: Object(Value::Object(map)), origin });
        return Ok(());
    };
    let item_type = [("apiVersion".to_owned(), Value::from(api_version)), ("kind".to_owned(), item_kind.into())];
    let is_typed = !item_kind.is_empty();
    let items = match map.remove("items") {
        Some(Value::Array(items)) => items,
        None | Some(Value::Null) => Vec::new(),
        Some(_) => return Err(refuse(("items".into(), Problem::ItemsNotAList))),
    };
    for (index, mut item) in items.into_iter().enumerate() {
        // The API server leaves the type out of the items of a typed list, such as a SecretList.
        if let Value::Object(item) = &mut item
            && is_typed
            && item_type.iter().all(|(key, _)| !item.contains_key(key))
        {
            item.extend(item_type.clone());
        }
        let locator = locator.item(index);
        flatten(file, item, locator.line("").unwrap_or(line), locator, out)?;
    }
    Ok(())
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
