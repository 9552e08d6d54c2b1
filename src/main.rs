//! The `dnsgauge` command.

fn main() -> std::process::ExitCode {
    dnsgauge::run_command_line()
}
