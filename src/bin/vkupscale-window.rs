//! `vkupscale view` for a desktop's icon. On Windows it opens no console.
#![windows_subsystem = "windows"]

fn main() -> std::process::ExitCode {
    vkupscale::run_window()
}
