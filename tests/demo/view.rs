//! One view of a status that changes, which leaves the lines above it on the screen.

use std::io::{IsTerminal, stdout};
use std::process::Command;

use capx_tests::Run;

const PICTURE_COLUMNS: &str = "110";

/// A terminal is redrawn in place. A pipe gets the fullest view, once.
#[derive(Default)]
pub struct View {
    last: String,
    fullest: String,
}

impl View {
    pub fn update(&mut self, status: String) {
        if stdout().is_terminal() {
            let up = "\x1b[F".repeat(self.last.lines().count());
            print!("{up}\x1b[J{status}");
        }
        if status.len() > self.fullest.len() && !status.contains("no controller has seen") {
            self.fullest.clone_from(&status);
        }
        self.last = status;
    }

    /// With `shows_last`, a pipe gets the last view.
    pub fn end(self, outcome: &str, shows_last: bool) {
        if !stdout().is_terminal() {
            print!("{}", if shows_last { self.last } else { self.fullest });
        }
        println!("\n{outcome}\n");
    }
}

/// Has a command whose output is captured write as it would to this program's terminal.
pub fn as_on_this_screen(command: &mut Command) {
    if let Some((width, _)) = terminal_size::terminal_size_of(stdout()) {
        command.env("COLUMNS", width.0.to_string());
        command.envs(std::env::var_os("NO_COLOR").is_none().then_some(("CLICOLOR_FORCE", "1")));
    }
}

pub fn picture(cluster: &str, mut status: Command) -> String {
    let shown = Run::of(status.env("COLUMNS", PICTURE_COLUMNS).env("CLICOLOR_FORCE", "1")).stdout;
    anstyle_svg::Term::new().render_svg(&format!("$ kubectl capx status {cluster}\n{}", shown.trim_end()))
}
