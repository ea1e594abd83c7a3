//! The command line, through the real program.

mod choosing;
mod command_line;
#[path = "../common/mod.rs"]
mod common;
mod faults;
mod folders;
mod models;
