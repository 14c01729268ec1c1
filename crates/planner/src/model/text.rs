//! Wording that many messages share.

/// `a, b, c and 4 more`.
pub fn list_names(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown = names.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}

/// The one of `known` that `name` is most likely a slip for.
pub(crate) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distances = known.map(|it| (strsim::osa_distance(&name.to_lowercase(), &it.to_lowercase()), it));
    distances.min().filter(|(distance, _)| *distance <= 1 + name.len() / 4).map(|(_, it)| it)
}
