//! Printing reports: one, or each as it comes.

use std::io::{self, IsTerminal};

use jiff::Timestamp;

use super::cells::View;
use super::gather::Query;
use super::report::Report;
use super::{table, tree};
use crate::error::Result;
use crate::live::scope;
use crate::live::text::{self, Text};
use crate::output::Format;
use crate::ui::Ui;

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

pub struct Screen<'a> {
    query: Query<'a>,
    ui: &'a Ui,
    format: Option<Format>,
    is_wide: bool,
    /// The last report, and when it was printed.
    shown: Option<(Report, Timestamp)>,
}

impl<'a> Screen<'a> {
    pub fn new(query: Query<'a>, ui: &'a Ui, format: Option<Format>, is_wide: bool) -> Self {
        Self { query, ui, format, is_wide, shown: None }
    }

    fn lines(&self, report: &Report, now: Timestamp) -> Vec<Text> {
        let view = View { now, width: self.ui.width(), is_wide: self.is_wide };
        match self.query.name {
            Some(_) => tree::render(report, view),
            None => table::render(report, self.query.namespace.is_none(), view),
        }
    }

    pub fn print(&self, report: &Report) -> Result<()> {
        let (ui, Query { name, selection, namespace, .. }) = (self.ui, self.query);
        report.warnings.iter().for_each(|warning| ui.warning(format!("this may be incomplete: {warning}")));
        if let Some(format) = self.format {
            return format.print(ui, report);
        }
        if report.entries().next().is_none() {
            let name = name.map(|name| format!(" {name}")).unwrap_or(selection.wording());
            ui.note(Text::plain(format!("There is no Cluster{name} {}.", scope::place(namespace))).into());
        }
        text::print(ui, self.lines(report, Timestamp::now()))
    }

    /// A terminal is redrawn, also as its times move on. A pipe gets only what has changed. `None` is the last report.
    pub fn update(&mut self, report: Option<Report>) -> Result<()> {
        let (redraws, now) = (self.format.is_none() && io::stdout().is_terminal(), Timestamp::now());
        let last = || self.shown.as_ref().filter(|_| redraws).map(|(shown, _)| shown.clone());
        let Some(report) = report.or_else(last) else { return Ok(()) };
        let is_new = self.shown.as_ref().is_none_or(|(shown, then)| match self.format {
            Some(_) => *shown != report,
            None => self.lines(shown, if redraws { *then } else { now }) != self.lines(&report, now),
        });
        if is_new {
            self.ui.data(match self.format {
                None if redraws => CLEAR_SCREEN,
                None if self.shown.is_some() => "\n",
                Some(Format::Yaml) => "---\n",
                _ => "",
            })?;
            self.print(&report)?;
            self.shown = Some((report, now));
        }
        Ok(())
    }

    /// Leaves a warning on the screen, and has the next report printed whatever it says.
    pub fn hold(&mut self) {
        self.shown = None;
    }
}
