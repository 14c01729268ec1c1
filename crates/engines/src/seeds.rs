//! The pieces under the paths of `-f`, before any unit is known.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use capx_source::{CHART_FILE, Checkout, Error, Form, Hidden, KUSTOMIZATION_FILES, Piece};
use rayon::prelude::*;
use serde_json::Value;

use crate::part::Standing;

pub fn is_kustomization_file(file: &Path) -> bool {
    file.file_name().is_some_and(|name| KUSTOMIZATION_FILES.iter().any(|known| name == *known))
}

pub fn has_extension(file: &Path, known: &[&str]) -> bool {
    file.extension().is_some_and(|found| known.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// The file that makes a piece what it is.
pub fn own_file(piece: &Piece) -> PathBuf {
    match piece.form() {
        Form::Chart => piece.path.join(CHART_FILE),
        _ => piece.inputs.first().unwrap_or(&piece.path).clone(),
    }
}

/// Those under `paths` that no other brings in. A path that does not exist is empty.
pub fn under(checkout: &Checkout, paths: &[&Path]) -> Result<Vec<(Piece, Standing)>, Error> {
    let (mut files, mut unreadable, mut named) = (Vec::new(), Vec::new(), HashSet::new());
    for path in paths.iter().copied().filter(|path| checkout.exists(path)) {
        let path = path.parent().filter(|_| is_kustomization_file(path)).unwrap_or(path);
        named.insert(path);
        if checkout.is_directory(path) {
            let found = checkout.files(path, Hidden::Skipped)?;
            files.extend(found.paths);
            unreadable.extend(found.unreadable);
        } else {
            files.push(path.to_owned());
        }
    }
    let holding = |is_own: fn(&Path) -> bool| -> BTreeSet<&Path> {
        files
            .iter()
            .filter(|file| is_own(file) && !named.contains(file.as_path()))
            .filter_map(|file| file.parent())
            .collect()
    };
    let (kustomizations, charts) = (holding(is_kustomization_file), holding(|file| file.ends_with(CHART_FILE)));
    let charts = &charts - &kustomizations;
    let is_in = |directories: &BTreeSet<&Path>, path: &Path| {
        !named.contains(path) && path.ancestors().skip(1).any(|it| directories.contains(it))
    };

    let outside_charts = |path: &&&Path| !is_in(&charts, path);
    let mut built: Vec<Piece> =
        kustomizations.par_iter().filter(outside_charts).map(|it| checkout.kustomization(it, None)).collect();
    let rendered: Result<Vec<Piece>, Error> =
        charts.par_iter().filter(outside_charts).map(|it| checkout.chart(it, None)).collect();
    built.extend(rendered?);
    // Members of a cycle would all drop out unnoticed, so a piece counts as brought in only by a larger one.
    let mut largest_reader = HashMap::new();
    for (piece, input) in built.iter().flat_map(|piece| piece.inputs.iter().map(move |input| (piece, input))) {
        let size: &mut usize = largest_reader.entry(input.clone()).or_default();
        *size = piece.inputs.len().max(*size);
    }
    built.retain(|piece| {
        let is_included = largest_reader.get(&own_file(piece)).is_some_and(|size| *size > piece.inputs.len());
        let is_whole = !is_included && piece.form() != Form::Component;
        (is_whole || named.contains(piece.path.as_path())) && !is_library(checkout, piece)
    });

    let values: HashSet<PathBuf> = checkout.values_files().flatten().collect();
    let is_free = |file: &&PathBuf| {
        let is_taken = largest_reader.contains_key(*file) || values.contains(*file) || is_in(&charts, file);
        named.contains(file.as_path()) || has_extension(file, &["yaml", "yml", "json"]) && !is_taken
    };
    let mut seen = HashSet::new();
    let free = Vec::from_iter(files.iter().filter(is_free).chain(&unreadable).filter(|file| seen.insert(*file)));
    built.par_extend(free.par_iter().map(|file| checkout.file(file)));
    built.sort_by(|left, right| left.path.cmp(&right.path));

    let standing = |piece: &Piece| match piece.path.parent() {
        _ if named.contains(piece.path.as_path()) => Standing::Named,
        Some(parent) if piece.form() == Form::File && kustomizations.contains(parent) => Standing::Dormant,
        _ if is_in(&kustomizations, &piece.path) => Standing::Doubtful,
        _ => Standing::Applied,
    };
    Ok(built.into_iter().map(|piece| (standing(&piece), piece)).map(|(standing, piece)| (piece, standing)).collect())
}

/// A library chart renders nothing.
fn is_library(checkout: &Checkout, piece: &Piece) -> bool {
    piece.form() == Form::Chart && read_value(checkout, &own_file(piece))["type"] == "library"
}

/// Null where the file is missing or broken.
pub fn read_value(checkout: &Checkout, file: &Path) -> Value {
    checkout.read(file).ok().flatten().and_then(|bytes| capx_manifest::read_value("", &bytes).ok()).unwrap_or_default()
}
