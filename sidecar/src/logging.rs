//! The log on standard error: one line for each event, whatever its text holds.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;
use tracing_subscriber::field::MakeExt;
use tracing_subscriber::fmt::format::debug_fn;

use crate::args::LogFormat;

pub fn start(format: LogFormat) {
    // The client logs each failed request, which capx reports itself with what it was doing.
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info,kube_client=off"));
    // The HTTP client logs URLs and headers, and those of notifications are secret.
    let filter = "ureq=off".parse().into_iter().fold(filter, EnvFilter::add_directive);
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    let fields = debug_fn(|writer, field, value| match (field.name(), one_line(&format!("{value:?}"))) {
        ("message", text) => write!(writer, "{text}"),
        (name, text) => write!(writer, "{name}={text}"),
    });
    match format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).fmt_fields(fields.delimited(" ")).init(),
        LogFormat::Json => log.json().flatten_event(true).init(),
    }
}

fn one_line(text: &str) -> String {
    let breaks = |it: char| it.is_control() || matches!(it, '\u{2028}' | '\u{2029}');
    text.chars().map(|it| if breaks(it) { it.escape_default().to_string() } else { it.to_string() }).collect()
}
