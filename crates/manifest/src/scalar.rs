//! What an unquoted scalar means to kubectl: YAML 1.1 with Go's number syntax, passed through JSON.

use serde_json::Value;

use crate::Problem;

/// A scalar that is not a string.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Typed {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
}

impl Typed {
    /// `None` when `text` is a string.
    pub fn resolve(text: &str) -> Option<Self> {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Some(Self::Null),
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(Self::Bool(true)),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
                Some(Self::Bool(false))
            }
            _ if !matches!(text.as_bytes()[0], b'0'..=b'9' | b'+' | b'-' | b'.') => None,
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Some(Self::Float(f64::INFINITY)),
            "-.inf" | "-.Inf" | "-.INF" => Some(Self::Float(f64::NEG_INFINITY)),
            ".nan" | ".NaN" | ".NAN" => Some(Self::Float(f64::NAN)),
            _ if !text.contains('_') => number(text),
            _ if text.starts_with('.') && !underscores_join_digits(text) => None,
            _ => number(&text.replace('_', "")),
        }
    }

    pub fn into_value(self) -> Result<Value, Problem> {
        match self {
            Self::Null => Ok(Value::Null),
            Self::Bool(value) => Ok(value.into()),
            Self::Int(value) => Ok(value.into()),
            Self::Float(value) if !value.is_finite() => Err(Problem::NotFinite),
            // JSON prints a whole float without a point, and kubectl reads that back as an integer.
            Self::Float(value) => Ok(value.to_string().parse::<i64>().map_or_else(|_| value.into(), Value::from)),
        }
    }

    pub fn into_key(self) -> Result<String, Problem> {
        match self {
            Self::Null => Err(Problem::BadKey),
            Self::Bool(value) => Ok(value.to_string()),
            Self::Int(value) => Ok(value.to_string()),
            Self::Float(value) => Ok(float_key(value as f32)),
        }
    }
}

fn underscores_join_digits(text: &str) -> bool {
    let is_digit = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    text.match_indices('_').all(|(at, _)| at > 0 && is_digit(at - 1) && is_digit(at + 1))
}

fn number(text: &str) -> Option<Typed> {
    let magnitude = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match magnitude.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &magnitude[2..]),
        [b'0', b'o' | b'O', ..] => (8, &magnitude[2..]),
        [b'0', b'b' | b'B', ..] => (2, &magnitude[2..]),
        [b'0', _, ..] => (8, &magnitude[1..]),
        [b'0'..=b'9' | b'.', ..] => (10, magnitude),
        _ => return None,
    };
    if let (false, Ok(unsigned)) = (digits.starts_with('+'), u64::from_str_radix(digits, radix)) {
        let signed = if text.starts_with('-') { -i128::from(unsigned) } else { i128::from(unsigned) };
        match i64::try_from(signed) {
            Ok(int) => return Some(Typed::Int(int)),
            Err(_) if magnitude.len() == text.len() => return Some(Typed::Float(unsigned as f64)),
            Err(_) => {}
        }
    }
    match text.strip_prefix("0b") {
        // Go's YAML library lets a sign follow this one prefix.
        Some(binary) => i64::from_str_radix(binary, 2).ok().map(Typed::Int),
        None => text.parse().ok().filter(|float: &f64| float.is_finite()).map(Typed::Float),
    }
}

/// kubectl turns a float key into text as Go's `%g` does, at single precision.
fn float_key(value: f32) -> String {
    let scientific = format!("{value:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => value.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => scientific.to_lowercase().replace("inf", ".inf").replace("nan", ".nan"),
    }
}
