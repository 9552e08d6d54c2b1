//! Where results and messages go.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use dnsgauge_files::{self as files, FileError};
use dnsgauge_render::{self as render, Report};

use crate::error::Error;
use crate::terminal::terminal;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
}

/// The flags of every command that reports.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// What to print
    #[arg(long, value_enum, default_value = "table", ignore_case = true)]
    format: Format,
}

/// The flags of a command whose report has charts and more than one screen.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct FullOutput {
    #[command(flatten)]
    output: Output,
    /// Print every table, not only the first
    #[arg(long)]
    details: bool,
    /// Also write a self-contained report with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Output {
    /// Whether one report of a series has every figure.
    pub fn is_complete(&self) -> bool {
        matches!(self.format, Format::Json)
    }

    pub fn print(&self, report: &impl Report) -> Result<(), Error> {
        self.print_unless(false, report)
    }

    /// One report of a series: its first screen, a line of JSON, or rows of CSV. The first text is
    /// the header, which a series has once.
    pub fn one_of_series(&self, report: &impl Report) -> Result<(String, String), Error> {
        Ok(match self.format {
            Format::Table => {
                let mut document = report.document();
                document.sections.truncate(1);
                (String::new(), terminal(&document, true) + "\n")
            }
            Format::Json => {
                let line = String::from_iter(render::json(report)?.lines().map(str::trim_start));
                (String::new(), line + "\n")
            }
            Format::Csv => {
                let mut header = render::csv(report)?;
                let rows = header.split_off(header.find('\n').map_or(0, |end| end + 1));
                (header, rows)
            }
        })
    }

    /// Prints the report, or only its warnings if standard output carries something else.
    pub fn print_unless(&self, is_taken: bool, report: &impl Report) -> Result<(), Error> {
        if !is_taken {
            self.print_with(report, true)?;
        }
        warn(report);
        Ok(())
    }

    fn print_with(&self, report: &impl Report, details: bool) -> Result<(), Error> {
        let text = match self.format {
            Format::Table => terminal(&report.document(), details),
            Format::Json => render::json(report)?,
            Format::Csv => render::csv(report)?,
        };
        Ok(files::write(Path::new("-"), |stdout| stdout.write_all(text.as_bytes()))?)
    }
}

impl FullOutput {
    /// Whether it has every figure, and not only the first table.
    pub fn is_complete(&self) -> bool {
        self.output.is_complete() || self.details || self.html.is_some()
    }

    /// Fails before any work is done if the report, or the file to `save`, cannot be written.
    pub fn check<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
        save: Option<&Path>,
    ) -> Result<(), Error> {
        for output in self.html.as_deref().into_iter().chain(save) {
            files::check_writable(output)?;
        }
        if let Some((html, save)) = self.html.as_deref().zip(save)
            && (save == html || files::is_same_file(save, html))
        {
            return Err(FileError::WouldDestroy(html.into(), "what --save writes").into());
        }
        for input in inputs {
            files::check_not_input(self.html.as_deref().into_iter().chain(save), input)?;
        }
        Ok(())
    }

    /// Writes the report. Nothing is printed if it or the file to `save` takes standard output.
    pub fn print(&self, report: &impl Report, save: Option<&Path>) -> Result<(), Error> {
        if let Some(path) = &self.html {
            let html = render::html(report)?;
            files::write(path, |file| file.write_all(html.as_bytes()))?;
        }
        if !self.html.as_deref().into_iter().chain(save).any(files::is_dash) {
            self.output.print_with(report, self.details)?;
        }
        warn(report);
        Ok(())
    }
}

fn warn(report: &impl Report) {
    report.warnings().iter().for_each(|warning| tell("warning", warning));
}

/// Writes one line to standard error.
pub fn tell(kind: &str, message: &str) {
    // If standard error is closed, there is nobody to tell.
    let _ = writeln!(std::io::stderr(), "{kind}: {}", render::printable(message));
}
