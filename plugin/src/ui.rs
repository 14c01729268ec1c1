//! All output: results go to stdout, and everything else to stderr.

use std::fmt::{Display, Write as _};
use std::io::{self, Write as _};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    Quiet,
    Good,
    Warning,
    Bad,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Heading => Style::new().bold(),
            Self::Quiet => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
        }
    }
}

/// One line for a person to read. Whatever goes into it is made [`printable`].
#[derive(Clone, Debug, Default)]
pub struct Line(String);

impl Line {
    pub fn new(tone: Tone, text: impl Display) -> Self {
        Self::default().then(tone, text)
    }

    pub fn plain(text: impl Display) -> Self {
        Self::new(Tone::Plain, text)
    }

    pub fn then(mut self, tone: Tone, text: impl Display) -> Self {
        let style = tone.style();
        let _ = write!(self.0, "{style}{}{style:#}", printable(&text.to_string()));
        self
    }
}

/// Whether a terminal would act on the character, or reorder the text around it.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with its control characters spelt out, line breaks too.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown
}

/// Colours only a terminal, and honours `NO_COLOR`.
#[derive(Clone, Copy, Debug)]
pub struct Ui(());

impl Ui {
    pub fn new() -> Self {
        Self(())
    }

    /// How many columns a line may take. A pipe has no limit, unless `COLUMNS` gives one.
    pub fn width(&self) -> Option<usize> {
        let stated = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let own = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
        stated.or_else(own).filter(|width| *width > 0)
    }

    pub fn lines(&self, lines: impl IntoIterator<Item = Line>) -> Result<()> {
        let text: String = lines.into_iter().map(|line| line.0 + "\n").collect();
        AutoStream::auto(io::stdout().lock()).write_all(text.as_bytes()).map_err(Error::writing)
    }

    /// Writes what a program will read, byte for byte. Its encoder must have escaped control characters.
    pub fn data(&self, text: &str) -> Result<()> {
        let mut stdout = io::stdout().lock();
        stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(Error::writing)
    }

    /// Progress and remarks, on stderr. There is nowhere to report its failure.
    pub fn note(&self, line: Line) {
        let _ = writeln!(AutoStream::auto(io::stderr().lock()), "{}", line.0);
    }

    pub fn hint(&self, text: impl Display) {
        self.labelled(Tone::Heading, "hint: ", text);
    }

    pub fn warning(&self, text: impl Display) {
        self.labelled(Tone::Warning, "warning: ", text);
    }

    pub fn error(&self, text: impl Display) {
        self.labelled(Tone::Bad, "error: ", text);
    }

    fn labelled(&self, tone: Tone, label: &str, text: impl Display) {
        for (index, line) in text.to_string().lines().enumerate() {
            self.note(Line::new(tone, if index == 0 { label } else { "  " }).then(Tone::Plain, line));
        }
    }
}
