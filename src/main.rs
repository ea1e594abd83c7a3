fn main() -> std::process::ExitCode {
    vkupscale::run_command_line()
}
