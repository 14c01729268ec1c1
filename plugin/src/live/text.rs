//! Toned text, and its layout as tables and trees. Layout crates work on strings, which the [`Ui`] would escape.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::Range;

use crate::error::Result;
use crate::ui::{Line, Tone, Ui};

/// The space between columns.
pub const GAP: usize = 2;
const HANG: &str = "  ";
/// Below this, wrapping reads worse than a terminal's own.
const NARROWEST: usize = 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text(Vec<(Tone, String)>);

impl Text {
    pub fn new(tone: Tone, text: impl Display) -> Self {
        Self::default().then(tone, text)
    }

    pub fn plain(text: impl Display) -> Self {
        Self::new(Tone::Plain, text)
    }

    pub fn then(mut self, tone: Tone, text: impl Display) -> Self {
        self.0.push((tone, text.to_string()));
        self
    }

    pub fn append(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.chars().count()).sum()
    }

    /// At least one line. The later ones are indented.
    pub fn wrap(self, width: Option<usize>) -> Vec<Self> {
        let Some(width) = width.map(|it| it.max(NARROWEST)).filter(|width| self.width() > *width) else {
            return vec![self];
        };
        let options = textwrap::Options::new(width).subsequent_indent(HANG);
        let (plain, mut end) = (self.to_string(), 0);
        let retone = |(row, line): (usize, Cow<'_, str>)| {
            let (indent, words) = if row == 0 { ("", &*line) } else { (HANG, line.trim_start()) };
            let start = end + plain[end..].find(words).unwrap_or(0);
            end = plain.floor_char_boundary(start + words.len());
            Self::plain(indent).append(self.part(start..end))
        };
        let lines = textwrap::wrap(&plain, options.word_splitter(textwrap::WordSplitter::NoHyphenation));
        lines.into_iter().enumerate().map(retone).collect()
    }

    /// Ends in an ellipsis where it is too long.
    pub fn cut(self, width: usize) -> Self {
        match self.to_string().char_indices().nth(width.saturating_sub(1)).filter(|_| self.width() > width) {
            Some((end, _)) => self.part(0..end).then(Tone::Quiet, "…"),
            None => self,
        }
    }

    /// By the bytes of the plain text.
    fn part(&self, bytes: Range<usize>) -> Self {
        let mut offset = 0;
        let part = |(tone, text): &(Tone, String)| {
            let [start, end] = [bytes.start, bytes.end].map(|at| at.saturating_sub(offset).min(text.len()));
            offset += text.len();
            (*tone, text.get(start..end).unwrap_or_default().to_owned())
        };
        Self(self.0.iter().map(part).collect())
    }
}

impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(_, text)| f.write_str(text))
    }
}

impl From<Text> for Line {
    fn from(text: Text) -> Self {
        text.0.into_iter().fold(Self::default(), |line, (tone, text)| line.then(tone, text))
    }
}

pub fn print(ui: &Ui, lines: impl IntoIterator<Item = Text>) -> Result<()> {
    ui.lines(lines.into_iter().map(Line::from))
}

/// Aligns the cells in columns, with no space at the end of a line.
pub fn table(rows: Vec<Vec<Text>>) -> Vec<Text> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(Text::width).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns).map(widest).collect();
    let align = |row: Vec<Text>| {
        let (mut line, mut start) = (Text::default(), 0);
        for (cell, width) in row.into_iter().zip(&widths) {
            if cell.width() > 0 {
                let padding = " ".repeat(start - line.width());
                line = line.then(Tone::Plain, padding).append(cell);
            }
            start += width + GAP;
        }
        line
    };
    rows.into_iter().map(align).collect()
}

#[derive(Clone, Debug)]
pub struct Node {
    pub text: Text,
    pub children: Vec<Node>,
}

impl From<Text> for Node {
    fn from(text: Text) -> Self {
        Self { text, children: Vec::new() }
    }
}

impl Node {
    pub fn with(mut self, children: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        self.children.extend(children.into_iter().map(Into::into));
        self
    }

    pub fn lines(self) -> Vec<Text> {
        self.lines_within(None)
    }

    pub fn lines_within(self, width: Option<usize>) -> Vec<Text> {
        let (count, inner) = (self.children.len(), width.map(|width| width.saturating_sub(3)));
        let mut lines = self.text.wrap(width);
        for (index, child) in self.children.into_iter().enumerate() {
            let [first, rest] = if index + 1 == count { ["└─ ", "   "] } else { ["├─ ", "│  "] };
            let indent = |(row, line)| Text::new(Tone::Quiet, if row == 0 { first } else { rest }).append(line);
            lines.extend(child.lines_within(inner).into_iter().enumerate().map(indent));
        }
        lines
    }
}
