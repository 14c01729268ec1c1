//! serde_yaml binds aliases to the wrong values once a document defines an anchor twice, so the repeats get new names.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::Problem;

/// How much text may be scanned in telling anchors and aliases from strings that look like them.
const SCANNED_BYTES: usize = 64 << 20;

pub(super) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

pub(super) fn make_unique(text: &str) -> Result<Cow<'_, str>, Problem> {
    let mut definitions = HashMap::<&str, usize>::new();
    for (_, name) in candidates(text, &['&']) {
        *definitions.entry(name).or_default() += 1;
    }
    definitions.retain(|_, count| *count > 1);
    if definitions.is_empty() {
        return Ok(Cow::Borrowed(text));
    }
    let suspects: Vec<_> = candidates(text, &['&', '*']).filter(|(_, name)| definitions.contains_key(name)).collect();
    let mut suspects = suspects.as_slice();
    let mut latest = HashMap::new();
    let (mut renamed, mut copied, mut scanned) = (String::new(), 0, 0);
    while let Some(at) = first_token(text, suspects.iter().map(|&(at, _)| at)) {
        scanned += text.len();
        if scanned > SCANNED_BYTES {
            return Err(Problem::RedefinedAnchors);
        }
        let index = suspects.partition_point(|&(start, _)| start < at);
        let name = suspects[index].1;
        suspects = &suspects[index + 1..];
        if text[at..].starts_with('&') {
            latest.insert(name, at);
        }
        let end = at + 1 + name.len();
        renamed.push_str(&text[copied..end]);
        renamed.push_str(&format!("-_-{}", latest.get(name).unwrap_or(&at)));
        copied = end;
    }
    renamed.push_str(&text[copied..]);
    Ok(Cow::Owned(renamed))
}

fn candidates<'t>(text: &'t str, sigils: &'t [char]) -> impl Iterator<Item = (usize, &'t str)> {
    text.match_indices(sigils).filter_map(|(at, _)| {
        let rest = &text[at + 1..];
        let name = &rest[..rest.find(|c| !is_name_char(c)).unwrap_or(rest.len())];
        let may_start_token = at == 0 || b" \t\r\n[{,:?".contains(&text.as_bytes()[at - 1]);
        (may_start_token && !name.is_empty()).then_some((at, name))
    })
}

/// The first of `offsets` at which a token starts. `@` is an error there, and harmless in a scalar or a comment.
pub(super) fn first_token(text: &str, offsets: impl Iterator<Item = usize> + Clone) -> Option<usize> {
    let mut probe = text.as_bytes().to_vec();
    offsets.clone().for_each(|at| probe[at] = b'@');
    let stopped = IgnoredAny::deserialize(serde_yaml::Deserializer::from_slice(&probe)).err()?.location()?.index();
    offsets.into_iter().find(|&at| at == stopped)
}
