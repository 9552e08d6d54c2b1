//! The `dnsgauge` command.

/// Tables of shapes are made of many small blocks, which the system's allocator is slow to free.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    dnsgauge::run_command_line()
}
