//! Label selectors in kubectl's syntax, for choosing Clusters among manifests.

use std::fmt;
use std::str::FromStr;

use capx_manifest::Object;
use thiserror::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelSelector {
    text: String,
    requirements: Vec<Requirement>,
}

#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("`{0}` is not a label requirement; write key=value, key!=value, key, !key, key in (a,b) or key notin (a,b)")]
pub struct SelectorError(String);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Requirement {
    key: String,
    /// `None` asks only whether the label is there.
    values: Option<Vec<String>>,
    negated: bool,
}

impl LabelSelector {
    pub fn matches(&self, object: &Object) -> bool {
        self.requirements.iter().all(|Requirement { key, values, negated }| {
            let is_listed = |value: &str| values.as_ref().is_none_or(|values| values.iter().any(|it| it == value));
            object.label(key).is_some_and(is_listed) != *negated
        })
    }
}

/// The empty selector matches everything.
impl FromStr for LabelSelector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        let mut is_in_set = false;
        let terms = text.split(|character| {
            is_in_set = character == '(' || (is_in_set && character != ')');
            character == ',' && !is_in_set
        });
        let parse = |term: &str| Requirement::parse(term.trim()).ok_or_else(|| SelectorError(term.trim().to_owned()));
        let requirements =
            if text.trim().is_empty() { Vec::new() } else { terms.map(parse).collect::<Result<_, _>>()? };
        Ok(Self { text: text.to_owned(), requirements })
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Requirement {
    fn parse(term: &str) -> Option<Self> {
        let (key, values, negated) = if let Some((head, set)) = term.split_once('(') {
            let (key, operator) = head.trim().split_once(char::is_whitespace)?;
            let negated = ["in", "notin"].iter().position(|known| *known == operator.trim())? == 1;
            (key, Some(set.strip_suffix(')')?.split(',').collect()), negated)
        } else if let Some((key, value)) = term.split_once("!=") {
            (key, Some(vec![value]), true)
        } else if let Some((key, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
            (key, Some(vec![value]), false)
        } else {
            term.strip_prefix('!').map_or((term, None, false), |key| (key, None, true))
        };
        let key = key.trim().to_owned();
        let values: Option<Vec<String>> = values.map(|all| all.iter().map(|value| value.trim().to_owned()).collect());
        let is_word = |word: &str| word.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
        let is_key = key.splitn(2, '/').all(|part| !part.is_empty() && is_word(part));
        (is_key && values.iter().flatten().all(|value| is_word(value))).then_some(Self { key, values, negated })
    }
}
