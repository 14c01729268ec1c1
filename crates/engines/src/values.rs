//! Values for Flux's `${NAME}`.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use capx_manifest::{Document, Object, digest};
use capx_planner::model::variables::{Variables, is_ciphertext};
use serde_json::{Value, json};

use crate::Error;

pub const SEALED_SECRET: &str = "SealedSecret";

#[derive(Clone, Default)]
pub struct Values {
    /// With whether each is secret.
    known: BTreeMap<String, (String, bool)>,
    /// Whether a ConfigMap or Secret that capx cannot see may give any other name a value.
    pub(crate) is_open: bool,
}

impl Values {
    pub fn is_holder(object: &Object) -> bool {
        object.is("", "ConfigMap") || object.is("", "Secret")
    }

    /// A later value wins.
    pub fn set(&mut self, name: &str, value: &str, is_secret: bool) {
        self.known.insert(name.to_owned(), (value.to_owned(), is_secret));
    }

    pub fn add_holder(&mut self, Document { object, origin }: &Document) -> Result<(), Error> {
        let is_secret = object.kind() != "ConfigMap";
        for field in ["data", "stringData", "spec.encryptedData"] {
            for (name, value) in object.get(field).and_then(Value::as_object).into_iter().flatten() {
                let path = format!("{field}.{name}");
                let invalid =
                    |cause| Error::Value { place: origin.field(&path).to_string(), field: path.clone(), cause };
                let text = value.as_str().ok_or_else(|| invalid("is not a string; put it in quotes"))?;
                if object.kind() == SEALED_SECRET {
                    self.set(name, &format!("ENC[{text}]"), true);
                } else if is_secret && field == "data" && !is_ciphertext(text) {
                    let decoded = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
                    let bytes = decoded.map_err(|_| invalid("is not base64; encode it, or move it to stringData"))?;
                    self.set(name, &String::from_utf8_lossy(&bytes), true);
                } else {
                    self.set(name, text, is_secret);
                }
            }
        }
        Ok(())
    }

    pub fn variables(&self) -> Variables {
        let mut variables = if self.is_open { Variables::incomplete() } else { Variables::default() };
        self.known.iter().for_each(|(name, (value, is_secret))| variables.set(name, value, *is_secret));
        variables
    }

    pub(crate) fn extend(&mut self, later: &Self) {
        self.known.extend(later.known.clone());
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.known.get(name).map(|(value, _)| value.as_str())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.known.is_empty() && !self.is_open
    }

    pub(crate) fn mention(&self, text: &str) -> bool {
        self.known.values().any(|(value, _)| value.contains(text))
    }

    /// Equal for values that give a text the same result, if it uses no other names.
    pub(crate) fn fingerprint(&self, is_used: impl Fn(&str) -> bool) -> String {
        let used = Vec::from_iter(self.known.iter().filter(|(name, _)| is_used(name)));
        digest(&json!([self.is_empty(), self.is_open, used]))
    }
}
