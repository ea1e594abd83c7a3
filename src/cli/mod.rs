//! The command line: arguments in, exit status out.

mod advice;
mod bench;
mod compare;
mod completions;
mod console;
mod devices;
mod download;
mod eval;
#[allow(unsafe_code)]
mod exit;
mod flags;
mod forecast;
mod idle;
mod models;
mod report;
mod shared;
#[allow(unsafe_code)]
mod signals;
mod summary;
mod tune;
mod upscale;
mod variant;
#[cfg(feature = "viewer")]
mod view;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};

use crate::{Error, Result, process, text};
use advice::worded;
use console::Console;

const ABOUT: &str = "Makes pictures and video larger with a neural network, on any Vulkan GPU or on the CPU.

Examples:
  vkupscale photo.jpg                      three times larger, as photo_x3.jpg
  vkupscale photo.jpg -s 2 -o large.png    another size, name and format
  vkupscale photos -r -o large             a folder and its subfolders
  vkupscale film.mkv --height 2160         a video, with its sound
  vkupscale sprite.png -n nearest -s 8     pixel art
  vkupscale compare photo.jpg              a sheet to choose a model by
  vkupscale view photo.jpg                 the same and more, in a window";

#[derive(Parser)]
#[command(
    about = ABOUT,
    version,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true,
    args_override_self = true
)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    upscale: upscale::Arguments,
    #[command(flatten)]
    console: Console,
}

#[derive(Subcommand)]
enum Command {
    /// Open the window: see results live, compare models, and save files and folders
    #[cfg(feature = "viewer")]
    View(view::Arguments),
    /// Write one sheet of a picture or a frame under several models
    Compare(compare::Arguments),
    /// Time the GPU programs (variants) that can run a model
    Bench(bench::Arguments),
    /// Find and remember this device's fastest settings for a model
    Tune(tune::Arguments),
    /// Score a model by how well it brings back a folder of pictures after they are shrunk
    Eval(eval::Arguments),
    /// List the devices, and the variants that each can run
    Devices,
    /// List the models and what they are for, download one, or show one's layers
    Models(models::Arguments),
    /// Print a completion script for a shell
    Completions(completions::Arguments),
}

/// Runs the `vkupscale` program on `arguments`, the first of which is its name. Returns the exit status, unless it
/// ends the process itself, as it does for `--help`, a wrong argument, an interrupt or a hung device.
pub fn run_command_line(arguments: &[OsString]) -> u8 {
    let Arguments { command, upscale, console } = parse_arguments(arguments);
    start();
    console.start_logging();
    let is_upscaling = command.is_none();
    let outcome = match command {
        None => upscale::run(upscale, console),
        Some(command) => run(command, console).map(|()| 0),
    };
    // A thread that was left waiting on a pipe may still have one.
    drop(process::kill_all());
    let status =
        outcome.and_then(|status| process::check_validation().map(|()| status)).unwrap_or_else(|error| {
            if !matches!(error, Error::Cancelled) {
                console.error(&error);
            }
            if !console.has_printed() {
                let mut result = if is_upscaling {
                    serde_json::json!(summary::Summary::default())
                } else {
                    serde_json::json!({})
                };
                result["error"] = worded(&error, error.advice()).into();
                let _ = console.result(&result, |_| String::new());
            }
            exit_status(&error)
        });
    exit::at_once_if_hung(status);
    status
}

/// Runs `vkupscale view` on this process's arguments, and shows any error in a message box too.
#[cfg(feature = "viewer")]
pub fn run_window() -> std::process::ExitCode {
    let mut words = Vec::from_iter(wild::args_os());
    words.insert(1.min(words.len()), "view".into());
    start();
    let outcome = match Arguments::try_parse_from(words) {
        Ok(Arguments { command, console, .. }) => run(command.expect("it was put in above"), console),
        Err(error) if error.use_stderr() => Err(Error::Usage(error.to_string().into())),
        Err(help) => help.exit(),
    };
    drop(process::kill_all());
    let status = outcome.map_or_else(
        |error| {
            eprintln!("error: {}", console::printable_lines(&worded(&error, error.advice())));
            crate::app::show_error(&error);
            exit_status(&error)
        },
        |()| 0,
    );
    exit::at_once_if_hung(status);
    status.into()
}

fn start() {
    process::keep_quiet_about_caught_panics();
    signals::listen();
}

/// clap repeats a wrong argument as it is, and a wildcard can make one of any file's name.
fn parse_arguments(arguments: &[OsString]) -> Arguments {
    Arguments::try_parse_from(arguments).unwrap_or_else(|error| {
        let is_plain = |argument: &OsString| !argument.to_string_lossy().contains(text::is_command);
        if error.use_stderr() && !arguments.iter().all(is_plain) {
            eprint!("{}", console::printable_lines(&error.to_string()));
            std::process::exit(error.exit_code());
        }
        error.exit()
    })
}

fn run(command: Command, console: Console) -> Result<()> {
    match command {
        #[cfg(feature = "viewer")]
        Command::View(arguments) => view::run(arguments, console),
        Command::Bench(arguments) => bench::run(arguments, console),
        Command::Tune(arguments) => tune::run(arguments, console),
        Command::Models(arguments) => models::run(arguments, console),
        Command::Eval(arguments) => eval::run(arguments, console),
        Command::Devices => devices::run(console),
        Command::Compare(arguments) => compare::run(arguments, console),
        Command::Completions(arguments) => completions::run(arguments, Arguments::command(), console),
    }
}

fn exit_status(error: &Error) -> u8 {
    match error {
        Error::Usage(_) => 2,
        Error::Cancelled => signals::INTERRUPTED,
        Error::Device(_) | Error::DeviceMemory(_) => 3,
        _ => 1,
    }
}
