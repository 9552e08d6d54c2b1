//! A progress bar on standard error, for work that turns out to be long.

use std::time::{Duration, Instant};

use dnsgauge_traffic::Progress;
use indicatif::{ProgressBar, ProgressStyle};

/// Work that is done sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);

/// Shows only on a terminal, and clears itself when dropped.
pub struct Bar {
    started: Instant,
    bar: Option<ProgressBar>,
}

impl Bar {
    pub fn new() -> Self {
        Self { started: Instant::now(), bar: None }
    }

    /// Shows how many bytes have been read.
    pub fn bytes(&mut self, Progress { done, total }: Progress) {
        let template = match total {
            Some(_) => "reading {wide_bar} {bytes} of {total_bytes}, {eta} left",
            None => "reading {bytes} at {bytes_per_sec}",
        };
        self.show(template, done, total);
    }

    /// Shows how many steps are done.
    pub fn steps(&mut self, done: usize, total: usize) {
        self.show("{wide_bar} {pos} of {len}, {eta} left", done as u64, Some(total as u64));
    }

    fn show(&mut self, template: &str, done: u64, total: Option<u64>) {
        if self.started.elapsed() >= PATIENCE {
            let bar = self.bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template(template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar());
                total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style)
            });
            bar.set_position(done);
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
