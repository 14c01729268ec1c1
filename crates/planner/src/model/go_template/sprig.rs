//! The functions of Sprig that capx has. Where it cannot be sure of Go's answer, it says that it lacks the function.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use gotmpl::{Result, Template, TemplateError, Value};
use regex::{NoExpand, Regex};
use sha2::{Digest, Sha256};

use super::tree::Survey;
use super::values::{OBJECT_MARK, STRING_METHOD, printed, text, to_json};
use super::{LONGEST_OUTPUT, constraints};
use crate::model::memo;

/// These end each action: one that prints, and one that sets a variable.
pub const PRINTED: &str = "capxPrinted";
pub const BOUNDED: &str = "capxBounded";
const VERSION_METHODS: [&str; 7] = ["Major", "Minor", "Patch", "Prerelease", "Metadata", "Original", STRING_METHOD];

type Map = BTreeMap<Arc<str>, Value>;
/// A name, the number of its arguments unless that varies, and its body.
type Function = (&'static str, Option<usize>, fn(Call<'_>) -> Result<Value>);

const FUNCTIONS: &[Function] = &[
    (PRINTED, Some(1), |it| Ok(if it.all[0] == Value::Nil { Value::Nil } else { text(printed(&it.all[0])) })),
    (BOUNDED, Some(1), |it| Ok(it.all[0].clone())),
    ("print", None, |it| Ok(text(print(it.all)))),
    ("println", None, |it| Ok(text(Vec::from_iter(it.all.iter().map(printed)).join(" ") + "\n"))),
    // Strings
    ("trim", Some(1), |it| Ok(text(it.text(0)?.trim()))),
    ("trimAll", Some(2), |it| Ok(text(it.text(1)?.trim_matches(&*Vec::from_iter(it.text(0)?.chars()))))),
    ("trimPrefix", Some(2), |it| Ok(text(it.text(1)?.strip_prefix(it.text(0)?).unwrap_or(it.text(1)?)))),
    ("trimSuffix", Some(2), |it| Ok(text(it.text(1)?.strip_suffix(it.text(0)?).unwrap_or(it.text(1)?)))),
    ("upper", Some(1), |it| Ok(text(it.ascii(0)?.to_uppercase()))),
    ("lower", Some(1), |it| Ok(text(it.ascii(0)?.to_lowercase()))),
    ("replace", Some(3), |it| Ok(text(it.expandable(2, 1)?.replace(it.text(0)?, it.text(1)?)))),
    ("contains", Some(2), |it| Ok(Value::Bool(it.text(1)?.contains(it.text(0)?)))),
    ("hasPrefix", Some(2), |it| Ok(Value::Bool(it.text(1)?.starts_with(it.text(0)?)))),
    ("hasSuffix", Some(2), |it| Ok(Value::Bool(it.text(1)?.ends_with(it.text(0)?)))),
    ("quote", None, |it| Ok(joined(it.all, " ", |it| serde_json::Value::from(it).to_string()))),
    ("squote", None, |it| Ok(joined(it.all, " ", |it| format!("'{it}'")))),
    ("cat", None, |it| Ok(joined(it.all, " ", |it| it))),
    ("indent", Some(2), |it| Ok(text(indent(it)?))),
    ("nindent", Some(2), |it| Ok(text(format!("\n{}", indent(it)?)))),
    ("trunc", Some(2), truncate),
    ("toString", Some(1), |it| Ok(text(printed(&it.all[0])))),
    ("splitList", Some(2), |it| Ok(Value::List(it.pieces()?.collect()))),
    ("split", Some(2), |it| Ok(map(it.pieces()?.enumerate().map(|(at, piece)| (format!("_{at}"), piece))))),
    ("join", Some(2), |it| Ok(joined(items(&it.all[1]), it.text(0)?, |it| it))),
    ("b64enc", Some(1), |it| Ok(text(BASE64_STANDARD.encode(it.text(0)?)))),
    ("b64dec", Some(1), |it| {
        let decoded = BASE64_STANDARD.decode(it.text(0)?).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        decoded.map(text).ok_or_else(|| it.lacking())
    }),
    ("sha256sum", Some(1), |it| Ok(text(hex::encode(Sha256::digest(it.text(0)?))))),
    ("toJson", Some(1), |it| {
        let json = to_json(&it.all[0]).to_string();
        Ok(text(json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026")))
    }),
    ("toRawJson", Some(1), |it| Ok(text(to_json(&it.all[0]).to_string()))),
    ("regexMatch", Some(2), |it| Ok(Value::Bool(it.regex()?.is_match(it.text(1)?)))),
    ("regexFind", Some(2), |it| Ok(text(it.regex()?.find(it.text(1)?).map_or("", |found| found.as_str())))),
    ("regexReplaceAll", Some(3), |it| Ok(text(it.regex()?.replace_all(it.expandable(1, 2)?, it.text(2)?)))),
    ("regexReplaceAllLiteral", Some(3), |it| {
        Ok(text(it.regex()?.replace_all(it.expandable(1, 2)?, NoExpand(it.text(2)?))))
    }),
    // Choices
    ("default", None, |it| Ok(it.all.get(1).filter(|it| it.is_truthy()).unwrap_or(it.get(0)?).clone())),
    ("empty", Some(1), |it| Ok(Value::Bool(!it.all[0].is_truthy()))),
    ("coalesce", None, |it| Ok(it.all.iter().find(|it| it.is_truthy()).cloned().unwrap_or(Value::Nil))),
    ("ternary", Some(3), |it| match it.all[2] {
        Value::Bool(flag) => Ok(it.all[usize::from(!flag)].clone()),
        _ => Err(it.mistyped(2, "true or false")),
    }),
    ("fail", Some(1), |it| Err(TemplateError::Exec(it.text(0)?.to_owned()))),
    // Lists and maps
    ("list", None, |it| Ok(Value::List(it.all.into()))),
    ("first", Some(1), |it| Ok(it.list(0)?.first().cloned().unwrap_or(Value::Nil))),
    ("last", Some(1), |it| Ok(it.list(0)?.last().cloned().unwrap_or(Value::Nil))),
    ("append", Some(2), |it| Ok(Value::List([it.list(0)?, &it.all[1..]].concat().into()))),
    ("concat", None, |it| {
        Ok(Value::List((0..it.all.len()).map(|at| it.list(at)).collect::<Result<Vec<_>>>()?.concat().into()))
    }),
    ("has", Some(2), |it| Ok(Value::Bool(it.all[1] != Value::Nil && it.list(1)?.contains(&it.all[0])))),
    ("compact", Some(1), |it| Ok(Value::List(it.list(0)?.iter().filter(|it| it.is_truthy()).cloned().collect()))),
    ("sortAlpha", Some(1), |it| {
        let mut sorted = Vec::from_iter(it.list(0)?.iter().filter(|it| **it != Value::Nil).map(printed));
        sorted.sort();
        Ok(Value::List(sorted.into_iter().map(text).collect()))
    }),
    ("until", Some(1), |it| Ok(Value::List((0..it.size(0)? as i64).map(Value::Int).collect()))),
    ("dict", None, |it| Ok(map(it.all.chunks(2).map(|it| (printed(&it[0]), it.get(1).cloned().unwrap_or(text(""))))))),
    ("hasKey", Some(2), |it| Ok(Value::Bool(it.map(0)?.contains_key(it.text(1)?)))),
    ("get", Some(2), |it| Ok(it.map(0)?.get(it.text(1)?).cloned().unwrap_or(text("")))),
    ("keys", Some(1), |it| Ok(Value::List(it.map(0)?.keys().map(text).collect()))),
    // Numbers
    ("int", Some(1), |it| Ok(Value::Int(it.cast(0)?))),
    ("int64", Some(1), |it| Ok(Value::Int(it.cast(0)?))),
    ("atoi", Some(1), |it| Ok(Value::Int(it.text(0)?.parse().unwrap_or(0)))),
    ("add1", Some(1), |it| Ok(Value::Int(it.cast(0)?.wrapping_add(1)))),
    ("add", None, |it| it.fold(i64::checked_add)),
    ("sub", Some(2), |it| it.fold(i64::checked_sub)),
    ("mul", None, |it| it.fold(i64::checked_mul)),
    ("div", Some(2), |it| it.fold(i64::checked_div)),
    ("mod", Some(2), |it| it.fold(i64::checked_rem)),
    ("max", None, |it| it.fold(|left, right| Some(left.max(right)))),
    ("min", None, |it| it.fold(|left, right| Some(left.min(right)))),
    // Versions
    ("semver", Some(1), version_object),
    ("semverCompare", Some(2), |it| {
        constraints::is_met(it.text(0)?, &it.version(1)?).map(Value::Bool).ok_or_else(|| it.lacking())
    }),
];

pub fn add_to(template: Template) -> Template {
    FUNCTIONS.iter().fold(template, |template, &(name, arity, body)| {
        template.func(name, move |all| {
            if let Some(expected) = arity.filter(|arity| *arity != all.len()) {
                return Err(TemplateError::ArgCount { name: name.to_owned(), expected, got: all.len() });
            }
            let result = body(Call { name, all })?;
            if result.len().is_some_and(|len| len > LONGEST_OUTPUT) {
                Err(TemplateError::RangeIterLimit)
            } else {
                Ok(result)
            }
        })
    })
}

/// What a template uses that would give a wrong answer here, and no error.
pub fn lacked(survey: &Survey) -> Option<String> {
    let uses = |name: &str| survey.functions.contains(name);
    let is_method = |name: &&String| name.starts_with(char::is_uppercase) && !VERSION_METHODS.contains(&name.as_str());
    let method = survey.members.iter().find(is_method).filter(|_| uses("semver"));
    // Go gives a map's keys in a random order.
    method.map(|name| format!("semver's {name}")).or((uses("keys") && !uses("sortAlpha")).then(|| "keys".to_owned()))
}

#[derive(Clone, Copy)]
struct Call<'a> {
    name: &'static str,
    all: &'a [Value],
}

impl<'a> Call<'a> {
    fn lacking(self) -> TemplateError {
        TemplateError::UndefinedFunction(self.name.to_owned())
    }

    fn mistyped(self, at: usize, wanted: &str) -> TemplateError {
        let got = self.all.get(at).filter(|it| **it != Value::Nil).map_or("no value", Value::type_name);
        TemplateError::Exec(format!("{} needs {wanted}, and got {got}", self.name))
    }

    fn get(self, at: usize) -> Result<&'a Value> {
        self.all.get(at).ok_or_else(|| self.mistyped(at, "an argument"))
    }

    fn text(self, at: usize) -> Result<&'a str> {
        self.get(at)?.as_str().ok_or_else(|| self.mistyped(at, "a string"))
    }

    fn ascii(self, at: usize) -> Result<&'a str> {
        Some(self.text(at)?).filter(|text| text.is_ascii()).ok_or_else(|| self.lacking())
    }

    /// A string that stays of a bearable size with the argument `by` put in for each of its characters.
    fn expandable(self, at: usize, by: usize) -> Result<&'a str> {
        let (text, growth) = (self.text(at)?, self.text(by)?.len());
        (text.len().saturating_mul(growth) <= 32 * LONGEST_OUTPUT).then_some(text).ok_or(TemplateError::RangeIterLimit)
    }

    fn pieces(self) -> Result<impl Iterator<Item = Value>> {
        let separator = Some(self.text(0)?).filter(|it| !it.is_empty()).ok_or_else(|| self.lacking())?;
        Ok(self.text(1)?.split(separator).map(text))
    }

    /// A variable's number is a float, and does not do.
    fn int(self, at: usize) -> Result<i64> {
        if let Value::Int(number) = self.get(at)? { Ok(*number) } else { Err(self.mistyped(at, "an int")) }
    }

    fn size(self, at: usize) -> Result<usize> {
        usize::try_from(self.int(at)?).ok().filter(|size| *size <= 1000).ok_or_else(|| self.lacking())
    }

    fn cast(self, at: usize) -> Result<i64> {
        match self.get(at)? {
            Value::Int(number) => Ok(*number),
            Value::Uint(number) => Ok(*number as i64),
            Value::Float(number) => Ok(*number as i64),
            Value::Bool(flag) => Ok(i64::from(*flag)),
            // Go reads a leading zero as octal, and more.
            Value::String(text) if !text.is_empty() => {
                text.parse().ok().filter(|it: &i64| it.to_string() == **text).ok_or_else(|| self.lacking())
            }
            _ => Ok(0),
        }
    }

    fn fold(self, combine: fn(i64, i64) -> Option<i64>) -> Result<Value> {
        let step = |sum: i64, at: usize| combine(sum, self.cast(at)?).ok_or_else(|| self.lacking());
        (1..self.all.len()).try_fold(self.cast(0)?, step).map(Value::Int)
    }

    fn list(self, at: usize) -> Result<&'a [Value]> {
        if let Value::List(items) = self.get(at)? { Ok(items) } else { Err(self.mistyped(at, "a list")) }
    }

    fn map(self, at: usize) -> Result<Arc<Map>> {
        match self.get(at)? {
            Value::Map(map) => Ok(map.clone()),
            Value::Nil => Ok(Arc::default()),
            _ => Err(self.mistyped(at, "a map")),
        }
    }

    fn regex(self) -> Result<Regex> {
        Option::clone(&memo::regex(self.text(0)?)).ok_or_else(|| self.lacking())
    }

    fn version(self, at: usize) -> Result<semver::Version> {
        let text = self.text(at)?;
        let is_near_miss = text.trim_start_matches('v').starts_with(|it: char| it.is_ascii_digit());
        let error = || if is_near_miss { self.lacking() } else { self.mistyped(at, "a version") };
        constraints::version(text).map(|(version, _)| version).ok_or_else(error)
    }
}

fn map(entries: impl Iterator<Item = (String, Value)>) -> Value {
    Value::Map(Arc::new(entries.map(|(key, value)| (key.into(), value)).collect()))
}

fn items(value: &Value) -> &[Value] {
    if let Value::List(items) = value { items } else { std::slice::from_ref(value) }
}

fn joined(values: &[Value], separator: &str, dress: fn(String) -> String) -> Value {
    text(Vec::from_iter(values.iter().filter(|it| **it != Value::Nil).map(printed).map(dress)).join(separator))
}

/// Go puts a space between two operands where neither is a string.
fn print(values: &[Value]) -> String {
    let is_spaced = |at: usize| at > 0 && values[at - 1..=at].iter().all(|it| it.as_str().is_none());
    values.iter().enumerate().flat_map(|(at, it)| [" ".repeat(is_spaced(at).into()), printed(it)]).collect()
}

fn indent(call: Call<'_>) -> Result<String> {
    let margin = " ".repeat(call.size(0)?);
    Ok(format!("{margin}{}", call.text(1)?.replace('\n', &format!("\n{margin}"))))
}

/// A negative length keeps the end.
fn truncate(call: Call<'_>) -> Result<Value> {
    let (length, whole) = (call.int(0)?, call.ascii(1)?);
    let kept = whole.len().min(length.unsigned_abs() as usize);
    Ok(text(if length < 0 { &whole[whole.len() - kept..] } else { &whole[..kept] }))
}

fn version_object(call: Call<'_>) -> Result<Value> {
    let version = call.version(0)?;
    let numbers = [version.major, version.minor, version.patch].map(Value::Uint);
    let texts = [version.pre.as_str(), version.build.as_str(), call.text(0)?, &version.to_string()].map(text);
    let methods = VERSION_METHODS.into_iter().zip(numbers.into_iter().chain(texts));
    Ok(map(methods.chain([(OBJECT_MARK, Value::Nil)]).map(|(name, value)| (name.to_owned(), value))))
}
