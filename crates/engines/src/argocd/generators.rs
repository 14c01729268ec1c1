//! The generators of an ApplicationSet that need nothing but this repository.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use capx_source::Hidden;
use serde_json::{Map, Value, json};

use super::application_set::Dialect;
use super::{checkout_of, glob};
use crate::seeds::read_value;
use crate::side::Side;
use crate::unit::{Definition, items, text};

const MOST_APPLICATIONS: usize = 20_000;

/// One for each Application, or why they cannot be told.
type Parameters = Result<Vec<Value>, String>;

pub struct Generators<'a> {
    pub side: &'a Side<'a>,
    pub definition: &'a Definition,
    pub dialect: Dialect,
    /// The files that parameters came from.
    pub reads: Vec<PathBuf>,
}

impl Generators<'_> {
    pub fn parameters(&mut self, generator: &Value) -> Parameters {
        let mut kinds = generator.as_object().into_iter().flatten().filter(|(key, _)| *key != "selector");
        let mut all = match kinds.next().map(|(kind, settings)| (kind.as_str(), settings)) {
            Some(("list", list)) => {
                let more = text(&list["elementsYaml"]).and_then(|it| capx_manifest::read_value("", it.as_bytes()).ok());
                items(&list["elements"]).chain(more.iter().flat_map(items)).map(|it| self.shaped(it)).collect()
            }
            Some(("git", git)) => self.git(git)?,
            Some(("matrix", matrix)) => self.matrix(&matrix["generators"])?,
            Some(("merge", merge)) => self.merge(merge)?,
            Some((kind, _)) => return Err(format!("the {kind} generator needs Argo CD")),
            None => Vec::new(),
        };
        all.retain(|parameters| is_selected(&generator["selector"], &flattened(parameters)));
        Ok(all)
    }

    fn shaped(&self, nested: &Value) -> Value {
        if self.dialect == Dialect::Go { nested.clone() } else { flattened(nested) }
    }

    /// The second generator may use what the first gives.
    fn matrix(&mut self, generators: &Value) -> Parameters {
        let mut all = Vec::new();
        for first in self.parameters(&generators[0])? {
            for mut second in self.parameters(&self.dialect.fill(&generators[1], &first)?)? {
                json_patch::merge(&mut second, &first);
                all.push(second);
            }
            if all.len() > MOST_APPLICATIONS {
                return Err(format!("there are more than {MOST_APPLICATIONS}"));
            }
        }
        Ok(all)
    }

    fn merge(&mut self, merge: &Value) -> Parameters {
        let identity = |it: &Value| {
            Vec::from_iter(items(&merge["mergeKeys"]).filter_map(text).map(|key| flattened(it)[key].clone()))
        };
        let mut all = self.parameters(&merge["generators"][0])?;
        for later in items(&merge["generators"]).skip(1) {
            for parameters in self.parameters(later)? {
                let wanted = identity(&parameters);
                all.iter_mut().filter(|it| identity(it) == wanted).for_each(|it| json_patch::merge(it, &parameters));
            }
        }
        Ok(all)
    }

    fn git(&mut self, git: &Value) -> Parameters {
        let is_of_files = git.get("directories").is_none();
        let patterns = &git[if is_of_files { "files" } else { "directories" }];
        let globs = |is_exclude: bool| {
            let stated = items(patterns).filter(|it| (it["exclude"] == true) == is_exclude);
            Vec::from_iter(stated.filter_map(|it| glob(text(&it["path"])?, is_of_files)))
        };
        let (included, excluded) = (globs(false), globs(true));
        let matches = |checkout: &capx_source::Checkout| -> BTreeSet<PathBuf> {
            let files = checkout.files(Path::new(""), Hidden::Skipped).map(|it| it.paths).unwrap_or_default();
            let (skipped, taken) = if is_of_files { (0, 1) } else { (1, usize::MAX) };
            let paths: BTreeSet<&Path> =
                files.iter().flat_map(|file| file.ancestors().skip(skipped).take(taken)).collect();
            let is_match = |path: &&Path| {
                path.file_name().is_some()
                    && included.iter().any(|it| it.is_match(path))
                    && !excluded.iter().any(|it| it.is_match(path))
            };
            paths.into_iter().filter(is_match).map(PathBuf::from).collect()
        };
        // A pattern that starts with a wildcard matches in any repository.
        let is_named = |it: &Value| text(&it["path"]).is_some_and(|path| !path.starts_with('*'));
        let has_paths = items(patterns).any(is_named) && !matches(&self.definition.checkout).is_empty();
        let checkout = checkout_of(self.side, self.definition, &git["repoURL"], &git["revision"], has_paths);
        let checkout = checkout.ok_or("its git generator reads another repository")?;

        let mut all = Vec::new();
        for path in matches(&checkout) {
            let held = if is_of_files { read_value(&checkout, &path) } else { Value::Null };
            for stated in held.as_array().map_or(std::slice::from_ref(&held), Vec::as_slice) {
                let mut parameters = if stated.is_object() { self.shaped(stated) } else { json!({}) };
                let of_path = self.of_path(&path, is_of_files);
                let of_path = text(&git["pathParamPrefix"]).map_or(of_path.clone(), |prefix| json!({prefix: of_path}));
                json_patch::merge(&mut parameters, &self.shaped(&of_path));
                if let Some(values) = git.get("values") {
                    let values = json!({"values": self.dialect.fill(values, &parameters)?});
                    json_patch::merge(&mut parameters, &self.shaped(&values));
                }
                all.push(parameters);
            }
            self.reads.extend(is_of_files.then_some(path));
        }
        Ok(all)
    }

    fn of_path(&self, path: &Path, is_file: bool) -> Value {
        let directory = path.parent().filter(|_| is_file).unwrap_or(path).to_string_lossy();
        let segments = Vec::from_iter(directory.split('/'));
        let mut names = Map::new();
        let file = path.file_name().filter(|_| is_file).and_then(|it| it.to_str());
        for (key, name) in [("basename", segments.last().copied()), ("filename", file)] {
            names.extend(
                name.into_iter()
                    .flat_map(|it| [(key.to_owned(), it.into()), (format!("{key}Normalized"), normalized(it).into())]),
            );
        }
        if self.dialect == Dialect::Go {
            names.extend([("path".to_owned(), json!(directory)), ("segments".to_owned(), json!(segments))]);
            return json!({"path": names});
        }
        let numbered = segments.iter().enumerate().map(|(at, it)| (format!("path[{at}]"), json!(it)));
        let named = names.into_iter().map(|(key, value)| (format!("path.{key}"), value));
        named.chain(numbered).chain([("path".to_owned(), json!(directory))]).collect()
    }
}

/// A valid name of an object.
fn normalized(name: &str) -> String {
    let replaced = name.to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "-");
    replaced.trim_matches(['-', '.']).to_owned()
}

/// With dotted keys, and text for values.
fn flattened(nested: &Value) -> Value {
    fn walk(path: String, value: &Value, flat: &mut Map<String, Value>) {
        let child =
            |key: &dyn std::fmt::Display| if path.is_empty() { key.to_string() } else { format!("{path}.{key}") };
        match value {
            Value::Object(map) => map.iter().for_each(|(key, it)| walk(child(key), it, flat)),
            Value::Array(all) => all.iter().enumerate().for_each(|(at, it)| walk(child(&at), it, flat)),
            Value::String(_) => drop(flat.insert(path, value.clone())),
            other => drop(flat.insert(path, other.to_string().into())),
        }
    }
    let mut flat = Map::new();
    walk(String::new(), nested, &mut flat);
    flat.into()
}

fn is_selected(selector: &Value, parameters: &Value) -> bool {
    let holds = |expression: &Value| {
        let value = &parameters[expression["key"].as_str().unwrap_or_default()];
        match expression["operator"].as_str() {
            Some("In") => items(&expression["values"]).any(|it| it == value),
            Some("NotIn") => items(&expression["values"]).all(|it| it != value),
            operator => value.is_null() == (operator == Some("DoesNotExist")),
        }
    };
    let mut labels = selector["matchLabels"].as_object().into_iter().flatten();
    labels.all(|(key, value)| parameters[key] == *value) && items(&selector["matchExpressions"]).all(holds)
}
