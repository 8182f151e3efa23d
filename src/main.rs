//! The `rocvet` command.

fn main() -> std::process::ExitCode {
    rocvet::run_command_line()
}
