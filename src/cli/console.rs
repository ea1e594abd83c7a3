//! Results go to stdout, and everything else to stderr.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr, stdout};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;

use super::advice::worded;
use crate::text::{is_command, printable};
use crate::{Error, Result};

static HAS_PRINTED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Messages")]
pub(super) struct Console {
    /// Print results as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Say more
    #[arg(short, long, global = true, conflicts_with = "quiet")]
    pub verbose: bool,
    /// Say nothing but errors
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

/// Prints what the library logs about the devices, variants and programs that it uses.
struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("vkupscale")
    }

    fn log(&self, record: &log::Record) {
        self.enabled(record.metadata()).then(|| say(record.args()));
    }

    fn flush(&self) {}
}

impl Console {
    pub fn start_logging(self) {
        if self.verbose && log::set_logger(&Logger).is_ok() {
            log::set_max_level(log::LevelFilter::Debug);
        }
    }

    /// Prints `value` as JSON, or else what `text` makes of it.
    pub fn result<T: Serialize>(self, value: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        let text = if self.json { json(value) } else { printable_lines(&text(value)) };
        self.print(&text)
    }

    /// Whether anything has gone to standard output, which holds only one JSON value.
    pub fn has_printed(self) -> bool {
        HAS_PRINTED.load(Ordering::Relaxed)
    }

    pub fn print(self, text: &str) -> Result<()> {
        HAS_PRINTED.store(true, Ordering::Relaxed);
        match stdout().write_all(text.as_bytes()) {
            // A reader such as `head` has all that it wants.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Error::file(Path::new("standard output"), error))
            }
            _ => Ok(()),
        }
    }

    pub fn error(self, error: &Error) {
        say(format_args!("error: {}", worded(error, error.advice())));
    }

    pub fn notice(self, message: impl Display) {
        if !self.quiet {
            say(message);
        }
    }

    pub fn detail(self, message: impl Display) {
        if self.verbose {
            say(message);
        }
    }
}

/// Unlike `eprintln!`, this survives a closed stderr.
fn say(message: impl Display) {
    let _ = writeln!(stderr(), "{}", printable(&message.to_string()));
}

pub(super) fn printable_lines(text: &str) -> String {
    text.lines().map(|line| printable(line) + "\n").collect()
}

/// JSON demands escapes for only some of the characters that a terminal acts on.
fn json(value: &impl Serialize) -> String {
    let escaped = |character: char| match character {
        '\u{7f}'.. if is_command(character) => format!("\\u{:04x}", u32::from(character)),
        _ => character.into(),
    };
    format!("{:#}\n", serde_json::json!(value)).chars().map(escaped).collect()
}
