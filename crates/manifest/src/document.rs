//! An object together with the place that it was read from.

use std::fmt;
use std::sync::Arc;

use crate::Object;
use crate::tape::Recording;

#[derive(Clone, Default)]
pub struct Origin {
    /// The file as the user would name it; empty for an object that came from no file.
    pub file: Arc<str>,
    /// The line that the object starts on, from 1; 0 when unknown.
    pub line: usize,
    recording: Option<Recording>,
}

impl Origin {
    pub fn new(file: &str, line: usize) -> Self {
        Self { file: file.into(), line, recording: None }
    }

    pub(crate) fn located(file: Arc<str>, line: usize, recording: Recording) -> Self {
        Self { file, line, recording: Some(recording) }
    }

    /// The place of a field, such as `spec.patches[0].name` or `metadata.labels["a.b/c"]`, or of its nearest
    /// ancestor that can be found.
    pub fn field(&self, path: &str) -> Self {
        let line = self.recording.as_ref().filter(|_| !path.is_empty()).map(|recording| recording.line(path));
        Self { line: line.unwrap_or(self.line), ..self.clone() }
    }

    /// The same place, without the document's content that [`Origin::field`] needs: for keeping a long time.
    pub fn without_text(&self) -> Self {
        Self { file: self.file.clone(), line: self.line, recording: None }
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.file == other.file && self.line == other.line
    }
}

impl Eq for Origin {}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Origin({self})")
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
