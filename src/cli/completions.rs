//! `vkupscale completions`

use std::collections::BTreeSet;

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};
use clap_complete::Shell;

use super::Console;
use crate::settings::Request;
use crate::{ModelSet, Preset, Result};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Names {
    Models,
    Presets,
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[arg(required_unless_present = "names")]
    shell: Option<Shell>,
    /// List the user's own, as the scripts do each time that they complete one
    #[arg(long, hide = true)]
    names: Option<Names>,
}

/// These stand, among a flag's values, for the command that lists the user's own.
const MARKS: [(&str, &str); 2] = [("OWN_MODELS", "models"), ("OWN_PRESETS", "presets")];

fn with_names(command: Command) -> Command {
    let offer = |flag: Arg| match flag.get_long() {
        Some("model") => flag.value_parser(PossibleValuesParser::new(
            ModelSet::PURPOSES.map(|own| own.0).into_iter().chain([MARKS[0].0]),
        )),
        Some("preset" | "save-preset") => flag.value_parser([MARKS[1].0]),
        _ => flag,
    };
    command.mut_args(offer).mut_subcommands(with_names)
}

fn script(shell: Shell, command: Command) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut with_names(command), "vkupscale", &mut script);
    // A model or a preset may also be a file. Bash falls back on those by itself.
    let line = |line: &str| {
        let Some((mark, names)) = MARKS.into_iter().find(|mark| line.contains(mark.0)) else {
            return format!("{line}\n");
        };
        let listing = format!("completions --names {names} 2>/dev/null");
        match (shell, line.rsplit_once(":(")) {
            (Shell::Zsh, Some((flag, values))) => {
                format!(
                    "{flag}:{{compadd -- {}\n",
                    values.replace(&format!("{mark})"), &format!("$(vkupscale {listing}); _files}}"))
                )
            }
            (Shell::Fish, _) => line.replace(mark, &format!("(vkupscale {listing})")) + "\n",
            _ => line.replace(mark, &format!("$(\"$1\" {listing})")) + "\n",
        }
    };
    let script = String::from_iter(String::from_utf8_lossy(&script).lines().map(line));
    script
        // Fish would offer nothing for a flag that still lacks its value.
        .replace("$cmd 2>/dev/null\n    or return\n", "$cmd 2>/dev/null\n    or return 0\n")
        .replace(" -r -f -a \"auto\\t''\nnatural", " -r -F -a \"auto\\t''\nnatural")
        .replace(" -r -f -a \"(", " -r -F -a \"(")
}

/// Shells expand what they are offered, so a name that could be taken for a command is left out.
fn listed(names: Names) -> String {
    let names = match names {
        Names::Models => ModelSet::list(Request::MODEL_FOLDER)
            .into_iter()
            .filter(|own| own.file.is_some())
            .map(|own| own.name)
            .collect(),
        Names::Presets => BTreeSet::from_iter(Preset::names()),
    };
    let is_plain =
        |name: &String| name.chars().all(|letter| letter.is_alphanumeric() || "-_.+".contains(letter));
    names.into_iter().filter(is_plain).map(|name| name + "\n").collect()
}

pub(super) fn run(Arguments { shell, names }: Arguments, command: Command, console: Console) -> Result<()> {
    let text = names.map(listed).or(shell.map(|shell| script(shell, command))).unwrap_or_default();
    if console.json { console.result(&text, |_| String::new()) } else { console.print(&text) }
}
