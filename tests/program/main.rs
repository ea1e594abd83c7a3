//! The command line, through the real program.

mod choosing;
mod command_line;
#[path = "../common/mod.rs"]
mod common;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod ending;
mod faults;
mod folders;
mod models;
#[cfg(unix)]
mod planning;
mod presets;
mod privacy;
#[cfg(unix)]
mod recipes;
mod reruns;
