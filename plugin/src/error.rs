//! How a command ends, and the exit code of each ending.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use crate::ui::Ui;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The answer of a command that ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Success,
    /// It found what it looks for: a change, an error in the manifests, a cluster that is not Ready.
    Attention,
}

impl Outcome {
    pub fn attention_if(condition: bool) -> Self {
        if condition { Self::Attention } else { Self::Success }
    }
}

/// Why a command could not run. Any [`std::error::Error`] converts into it; its sources are not printed.
#[derive(Debug)]
pub struct Error {
    /// `None` once the reader of the output has gone.
    message: Option<String>,
    hints: Vec<String>,
}

impl Error {
    pub fn new(message: impl Display) -> Self {
        Self { message: Some(message.to_string()), hints: Vec::new() }
    }

    /// Adds a way out.
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hints.push(hint.to_string());
        self
    }

    pub fn writing(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self { message: None, hints: Vec::new() },
            _ => Self::new(format!("cannot write the output: {error}")),
        }
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

pub fn exit_code(result: Result<Outcome>, ui: &Ui) -> ExitCode {
    ExitCode::from(match result {
        Ok(Outcome::Success) => 0,
        Ok(Outcome::Attention) => 1,
        Err(Error { message, hints }) => {
            message.iter().for_each(|message| ui.error(message));
            hints.iter().for_each(|hint| ui.hint(hint));
            2
        }
    })
}
