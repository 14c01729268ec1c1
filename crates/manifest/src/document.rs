//! An object together with the place that it was read from.

use std::fmt;
use std::sync::Arc;

use crate::Object;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    /// The file as the user would name it; empty for an object that came from no file.
    pub file: Arc<str>,
    /// The line that the object starts on, from 1; 0 when unknown.
    pub line: usize,
}

impl Origin {
    pub fn new(file: &str, line: usize) -> Self {
        Self { file: file.into(), line }
    }

    /// The place of a field, such as `spec.patches[0].name`, or of its nearest ancestor that can be found.
    pub fn field(&self, _path: &str) -> Self {
        self.clone()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub object: Object,
    pub origin: Origin,
}

impl From<Object> for Document {
    fn from(object: Object) -> Self {
        Self { object, origin: Origin::default() }
    }
}
