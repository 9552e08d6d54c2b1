//! The `dnsgauge` program. It parses arguments, calls the library, and prints.

mod commands;
mod error;
#[cfg(target_os = "linux")]
mod experiments;
mod flags;
mod keys;
mod live;
mod memory;
mod output;
mod progress;
mod report;

use std::process::ExitCode;

use clap::Parser;
use dnsgauge::cli::{export, hints, terminal};

use self::commands::Arguments;
use self::error::Status;

/// A Profile's tables are made of many small blocks, which the system's allocator is slow to free.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    dnsgauge_files::start_command();
    let status = Arguments::parse().run().unwrap_or_else(|error| {
        output::tell("error", &error.to_string());
        Status::Unusable
    });
    status.into()
}
