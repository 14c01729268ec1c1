//! Toned text, and its layout as tables and trees. Layout crates work on strings, which the [`Ui`] would escape.

use std::fmt::{self, Display};

use crate::error::Result;
use crate::ui::{Line, Tone, Ui};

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

    fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.chars().count()).sum()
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
    const GAP: usize = 2;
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
        let count = self.children.len();
        let mut lines = vec![self.text];
        for (index, child) in self.children.into_iter().enumerate() {
            let [first, rest] = if index + 1 == count { ["└─ ", "   "] } else { ["├─ ", "│  "] };
            let indent = |(row, line)| Text::new(Tone::Quiet, if row == 0 { first } else { rest }).append(line);
            lines.extend(child.lines().into_iter().enumerate().map(indent));
        }
        lines
    }
}
