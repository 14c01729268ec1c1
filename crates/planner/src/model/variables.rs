//! `${VAR}`, as Flux's post-build substitution reads it. A variable without a value stays as it is written.

use std::collections::{BTreeMap, BTreeSet};

use capx_manifest::{Object, digest, read_value};
use serde_json::Value;

use super::value::diff::HIDDEN;

pub const SUBSTITUTE: &str = "kustomize.toolkit.fluxcd.io/substitute";
pub const DISABLED: &str = "disabled";
/// Of defaults within defaults.
const DEEPEST: usize = 16;

pub fn is_exempt(object: &Object) -> bool {
    [object.annotation(SUBSTITUTE), object.label(SUBSTITUTE)].contains(&Some(DISABLED))
}

pub fn is_ciphertext(text: &str) -> bool {
    text.starts_with("ENC[")
}

/// Whether substitution would change anything in the value.
pub fn is_affected(value: &Value) -> bool {
    let has_syntax = |text: &str| text.contains("${") || text.contains("$$");
    match value {
        Value::String(text) => has_syntax(text),
        Value::Array(items) => items.iter().any(is_affected),
        Value::Object(map) => map.iter().any(|(key, child)| has_syntax(key) || is_affected(child)),
        _ => false,
    }
}

/// Makes the value come out of substitution as it is now.
pub fn escape(value: &mut Value) {
    let escaped = |text: &str| {
        let mut result = String::with_capacity(text.len());
        for (at, character) in text.char_indices() {
            result.push(character);
            if character == '$' && text[at + 1..].starts_with(['$', '{']) {
                result.push('$');
            }
        }
        result
    };
    match value {
        Value::String(text) => *text = escaped(text),
        Value::Array(items) => items.iter_mut().for_each(escape),
        Value::Object(map) => {
            map.values_mut().for_each(escape);
            *map = std::mem::take(map).into_iter().map(|(key, child)| (escaped(&key), child)).collect();
        }
        _ => {}
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Token<'a> {
    Literal(char),
    /// What stands between `${` and `}`.
    Expression(&'a str),
}

fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut rest, mut found) = (text, Vec::new());
    // Once a brace stays open, so does each later one that matters; looking again would take quadratic time.
    let mut may_close = true;
    while let Some(character) = rest.chars().next() {
        if let Some(inside) = rest.strip_prefix("${").filter(|_| may_close) {
            if let Some(end) = closing_brace(inside) {
                found.push(Token::Expression(&inside[..end]));
                rest = &inside[end + 1..];
                continue;
            }
            may_close = false;
        }
        found.push(Token::Literal(character));
        rest = rest.strip_prefix("$$").unwrap_or(&rest[character.len_utf8()..]);
    }
    found
}

fn closing_brace(inside: &str) -> Option<usize> {
    let mut depth = 1;
    inside.bytes().enumerate().position(|(at, byte)| {
        depth += i32::from(byte == b'{' && inside[..at].ends_with('$')) - i32::from(byte == b'}');
        depth == 0
    })
}

/// The variable's name, and the operator with its arguments.
fn split_name(expression: &str) -> (&str, &str) {
    expression
        .split_at(expression.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(expression.len()))
}

pub fn is_name(name: &str) -> bool {
    name.starts_with(|it: char| !it.is_ascii_digit()) && split_name(name).1.is_empty()
}

/// The variables that the text uses.
pub fn names(text: &str) -> Vec<&str> {
    let name = |token| match token {
        Token::Expression(expression) => Some(split_name(expression.trim_start_matches('#')).0),
        Token::Literal(_) => None,
    };
    let used = if text.contains("${") { tokens(text) } else { Vec::new() };
    used.into_iter().filter_map(name).filter(|name| is_name(name)).collect()
}

/// Whether two different texts could still be equal once their variables have values.
pub fn may_be_equal(left: &str, right: &str) -> bool {
    let (left, right) = (tokens(left), tokens(right));
    let head = left.iter().zip(&right).take_while(|(left, right)| left == right).count();
    let (left, right) = (&left[head..], &right[head..]);
    let tail = left.iter().rev().zip(right.iter().rev()).take_while(|(left, right)| left == right).count();
    let (left, right) = (&left[..left.len() - tail], &right[..right.len() - tail]);
    let is_open = |token: &Token<'_>| matches!(token, Token::Expression(_));
    match (left, right) {
        ([], []) => false,
        ([], only) | (only, []) => only.iter().all(is_open),
        _ => [[left.first(), right.first()], [left.last(), right.last()]]
            .into_iter()
            .all(|ends| ends.into_iter().flatten().any(is_open)),
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Variables {
    known: BTreeMap<String, Definition>,
    is_incomplete: bool,
}

#[derive(Clone, PartialEq)]
struct Definition {
    value: String,
    is_secret: bool,
}

impl Variables {
    /// Any name may have a value that is not known, so a default may not apply.
    pub fn incomplete() -> Self {
        Self { is_incomplete: true, ..Self::default() }
    }

    /// A later value wins. Flux drops line breaks from values.
    pub fn set(&mut self, name: &str, value: &str, is_secret: bool) {
        self.known.insert(name.to_owned(), Definition { value: value.replace('\n', ""), is_secret });
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty() && !self.is_incomplete
    }

    /// Like Flux, it leaves everything alone, defaults too, when there is no variable at all.
    pub fn substitute(&self, object: &mut Object, secrets: &mut Secrets) {
        if !self.is_empty() && !is_exempt(object) && is_affected(&object.0) {
            self.substitute_value(&mut object.0, secrets);
        }
    }

    fn substitute_value(&self, value: &mut Value, secrets: &mut Secrets) {
        match value {
            Value::String(text) if text.contains('$') => {
                let mut used = Secrets::default();
                let expanded = self.expand(text, &mut used, 0);
                *value = retyped(text, expanded);
                if !used.0.is_empty() {
                    used.add_leaves(value);
                }
                secrets.0.extend(used.0);
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.substitute_value(item, secrets)),
            Value::Object(map) => {
                for (key, mut child) in std::mem::take(map) {
                    self.substitute_value(&mut child, secrets);
                    map.insert(self.expand(&key, secrets, 0), child);
                }
            }
            _ => {}
        }
    }

    fn expand(&self, text: &str, secrets: &mut Secrets, depth: usize) -> String {
        let mut result = String::with_capacity(text.len());
        for token in tokens(text) {
            match token {
                Token::Literal(character) => result.push(character),
                Token::Expression(expression) => {
                    let value = if depth < DEEPEST { self.evaluate(expression, secrets, depth) } else { None };
                    result.push_str(&value.unwrap_or_else(|| format!("${{{expression}}}")));
                }
            }
        }
        result
    }

    fn evaluate(&self, expression: &str, secrets: &mut Secrets, depth: usize) -> Option<String> {
        let (name, operation) = split_name(expression.trim_start_matches('#'));
        let default = [":=", ":-", ":?", ":+", "="].iter().find_map(|operator| operation.strip_prefix(operator));
        let definition = self.known.get(name);
        if let Some(default) = default.filter(|_| definition.map_or(!self.is_incomplete, |it| it.value.is_empty())) {
            return Some(self.expand(default, secrets, depth + 1));
        }
        let Definition { value, is_secret } = definition?;
        let known = match default {
            _ if is_ciphertext(value) => None,
            _ if expression.starts_with('#') => Some(value.len().to_string()),
            Some(_) => Some(value.clone()),
            None => transform(value, operation),
        };
        // Still unknown, but it differs when the value does.
        let result = known.unwrap_or_else(|| format!("${{{expression}@{}}}", &digest(&value.as_str().into())[..8]));
        if *is_secret && !is_ciphertext(value) && !result.is_empty() {
            secrets.0.insert(result.clone());
        }
        Some(result)
    }
}

/// `None` for an operator that takes a pattern or another variable.
fn transform(value: &str, operation: &str) -> Option<String> {
    let (first, rest) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    Some(match operation {
        "" => value.to_owned(),
        "^^" => value.to_uppercase(),
        ",," => value.to_lowercase(),
        "^" => first.to_uppercase() + rest,
        "," => first.to_lowercase() + rest,
        _ if operation.contains(['*', '?', '[', '\\', '$']) => return None,
        _ => match operation.split_at_checked(1)? {
            ("#", prefix) => value.strip_prefix(prefix.trim_start_matches('#')).unwrap_or(value).to_owned(),
            ("%", suffix) => value.strip_suffix(suffix.trim_start_matches('%')).unwrap_or(value).to_owned(),
            ("/", arguments) if !arguments.starts_with(['#', '%']) => {
                let (old, new) = arguments.trim_start_matches('/').split_once('/')?;
                value.replacen(old, new, if arguments.starts_with('/') { usize::MAX } else { 1 })
            }
            (":", range) => {
                let (start, length) = range.split_once(':').map_or((range, None), |it| (it.0, Some(it.1)));
                let rest = value.get(start.parse::<usize>().ok()?..)?;
                rest.get(..length.map_or(Some(rest.len()), |it| it.parse().ok())?.min(rest.len()))?.to_owned()
            }
            _ => return None,
        },
    })
}

/// Flux substitutes in YAML text that it wrote itself, with as few quotes as possible: `"${COUNT}"` becomes a number.
fn retyped(original: &str, expanded: String) -> Value {
    let was_plain = original.starts_with(|it: char| it == '$' || it.is_alphanumeric())
        && !["\n", ": ", " #"].iter().any(|special| original.contains(special));
    let parsed = was_plain.then(|| read_value("", format!("value: {expanded}\n").as_bytes()).ok()).flatten();
    parsed.and_then(|mut map| map.get_mut("value").map(Value::take)).unwrap_or(Value::String(expanded))
}

/// What substitution took from Secrets.
#[derive(Clone, Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// A shorter one is hidden only where it stands as a word.
    const DISTINCT: usize = 4;

    fn add_leaves(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.add_leaves(item)),
            Value::Object(map) => map.values().for_each(|child| self.add_leaves(child)),
            Value::String(text) => self.0.extend((!text.is_empty()).then(|| text.clone())),
            Value::Null => {}
            other => drop(self.0.insert(other.to_string())),
        }
    }

    /// The text without any of the values: as they are, quoted, or cut short by `…`.
    pub fn mask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        if self.0.is_empty() {
            return text;
        }
        let mut longest_first: Vec<&String> = self.0.iter().collect();
        longest_first.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        for secret in longest_first {
            let quoted = Value::from(secret.as_str()).to_string();
            for spelling in [secret, &quoted[1..quoted.len() - 1]] {
                text = Self::mask_one(&text, spelling);
            }
        }
        text
    }

    /// Masks the texts of a plan's data. Of a change, both sides go: the other may be an earlier secret.
    pub fn mask_all(&self, data: &mut Value) {
        const TEXTS: [&str; 5] = ["message", "fix", "description", "name", "path"];
        let is_secret = |side: &Value| side.as_str().is_some_and(|text| self.mask(text) != text);
        let hides_change = is_secret(&data["old"]) || is_secret(&data["new"]);
        data.as_array_mut().into_iter().flatten().for_each(|item| self.mask_all(item));
        for (key, child) in data.as_object_mut().into_iter().flatten() {
            match child {
                Value::String(text) if hides_change && (key == "old" || key == "new") => *text = HIDDEN.to_owned(),
                Value::String(text) if TEXTS.contains(&key.as_str()) => *text = self.mask(text),
                _ => self.mask_all(child),
            }
        }
    }

    fn mask_one(text: &str, secret: &str) -> String {
        if secret.len() < Self::DISTINCT {
            return text
                .split(' ')
                .map(|word| if word == secret { HIDDEN } else { word })
                .collect::<Vec<_>>()
                .join(" ");
        }
        let hide_start = |part: &str| {
            let cut = part.strip_suffix('…').unwrap_or_default();
            let start = cut.char_indices().map(|(at, _)| at).find(|at| secret.starts_with(&cut[*at..]));
            start.map_or_else(|| part.to_owned(), |at| format!("{}{HIDDEN}", &cut[..at]))
        };
        text.replace(secret, HIDDEN).split_inclusive('…').map(hide_start).collect()
    }
}
