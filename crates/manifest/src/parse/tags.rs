//! What a scalar means, by its style and its tag.

use std::borrow::Cow;

use crate::Problem;
use crate::scalar::Typed;

pub(super) enum Scalar<'t> {
    Text(Cow<'t, str>),
    Typed(Cow<'t, str>, Typed),
    Merge,
}

impl<'t> Scalar<'t> {
    pub fn of(text: &'t str, is_plain: bool, tag: Option<&[u8]>) -> Result<Self, Problem> {
        match tag {
            Some(tag) => Self::tagged(text.into(), is_plain, &String::from_utf8_lossy(tag)),
            None if !is_plain => Ok(Self::Text(text.into())),
            None if text == "<<" => Ok(Self::Merge),
            None => Ok(Typed::resolve(text).map_or(Self::Text(text.into()), |typed| Self::Typed(text.into(), typed))),
        }
    }

    fn tagged(text: Cow<'t, str>, is_plain: bool, tag: &str) -> Result<Self, Problem> {
        match (tag.strip_prefix("tag:yaml.org,2002:"), Typed::resolve(&text)) {
            (Some("null"), Some(typed @ Typed::Null))
            | (Some("bool"), Some(typed @ Typed::Bool(_)))
            | (Some("int"), Some(typed @ Typed::Int(_)))
            | (Some("float"), Some(typed @ (Typed::Int(_) | Typed::Float(_)))) => Ok(Self::Typed(text, typed)),
            // Too large for a signed integer.
            (Some("int"), Some(typed @ Typed::Float(large))) if large >= i64::MAX as f64 && is_unsigned(&text) => {
                Ok(Self::Typed(text, typed))
            }
            (Some("null" | "bool" | "int" | "float"), _) => Err(Problem::BadTag),
            (Some("binary"), _) => Err(Problem::BinaryTag),
            (Some("merge"), _) if text == "<<" => Ok(Self::Merge),
            // kubectl keeps the spelling. capx has always respelt it, and stored hashes rest on that.
            (None, Some(typed)) if is_plain && is_typed_in_yaml_1_2(&text, typed) => {
                Ok(Self::Text(typed.into_key().unwrap_or_default().into()))
            }
            _ => Ok(Self::Text(text)),
        }
    }
}

fn is_typed_in_yaml_1_2(text: &str, typed: Typed) -> bool {
    let is_octal = text.trim_start_matches(['+', '-']).strip_prefix('0').is_some_and(|it| it.parse::<u64>().is_ok());
    match typed {
        Typed::Bool(value) => text.eq_ignore_ascii_case(&value.to_string()),
        _ => !is_octal && !text.contains(['_', 'X', 'O', 'B']),
    }
}

fn is_unsigned(text: &str) -> bool {
    text.parse::<u64>().is_ok() || text.starts_with("0x")
}
