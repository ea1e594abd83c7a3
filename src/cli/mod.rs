//! The command line: arguments in, exit status out.

mod bench;
mod console;
mod devices;
mod shared;
mod upscale;
#[cfg(feature = "viewer")]
mod view;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{Error, Result, vk};
use console::Console;

/// Makes pictures larger with a neural network, on any Vulkan GPU or on the CPU.
#[derive(Parser)]
#[command(
    version,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true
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
    /// Watch upscaling live in a window, and compare variants and models
    #[cfg(feature = "viewer")]
    View(view::Arguments),
    /// Time the variants, and check each one's pixels
    Bench(bench::Arguments),
    /// List the devices, and the variants that each can run
    Devices,
}

/// Runs the `vkupscale` program on this process's arguments.
pub fn run_command_line() -> ExitCode {
    let Arguments { command, upscale, console } = Arguments::parse();
    let outcome: Result<()> = match command {
        None => upscale::run(upscale, console),
        #[cfg(feature = "viewer")]
        Some(Command::View(arguments)) => view::run(arguments, console),
        Some(Command::Bench(arguments)) => bench::run(arguments, console),
        Some(Command::Devices) => devices::run(console),
    };
    match outcome.and_then(|()| vk::check_validation()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console.error(&error);
            ExitCode::from(exit_status(&error))
        }
    }
}

fn exit_status(error: &Error) -> u8 {
    match error {
        Error::File { .. } => 1,
        Error::Usage(_) => 2,
        Error::Device(_) | Error::DeviceMemory(_) => 3,
    }
}
