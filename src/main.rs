fn main() -> std::process::ExitCode {
    // Windows leaves wildcards to the program.
    vkupscale::run_command_line(&Vec::from_iter(wild::args_os())).into()
}
