//! A progress bar on standard error, for work that turns out to be long.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use dnsgauge::{Monitor, Progress, Stage};
use indicatif::{ProgressBar, ProgressStyle};

/// Work that ends sooner than this shows no bar.
const DELAY: Duration = Duration::from_millis(300);

const TICK: Duration = Duration::from_millis(100);

/// A monitor that shows the library's progress, if standard error is a terminal.
pub fn monitor() -> Monitor {
    if !io::stderr().is_terminal() {
        return Monitor::new();
    }
    let shown = Mutex::new(StageDisplay::default());
    Monitor::new().on_progress(move |progress| {
        shown.lock().unwrap_or_else(PoisonError::into_inner).update(progress);
    })
}

/// Shows what is being done and for how long, for work that cannot say how far it is.
pub fn during<T>(doing: &'static str, work: impl FnOnce() -> T) -> T {
    let _spinner = io::stderr().is_terminal().then(|| Spinner::start(doing));
    work()
}

/// The same for writing a file, unless the output itself goes to the terminal.
pub fn during_output<T>(path: &Path, work: impl FnOnce() -> T) -> T {
    let is_shown = dnsgauge_files::is_dash(path) && io::stdout().is_terminal();
    if is_shown { work() } else { during("writing", work) }
}

/// Shows only on a terminal, and clears itself when dropped.
pub struct Bar {
    started: Instant,
    bar: Option<ProgressBar>,
}

impl Bar {
    pub fn new() -> Self {
        Self { started: Instant::now(), bar: None }
    }

    /// Shows how many steps are done.
    pub fn steps(&mut self, done: usize, total: usize) {
        self.show("{wide_bar} {pos} of {len}, {eta} left", done as u64, Some(total as u64));
    }

    /// Shows what is being done, and what share of it is done.
    pub fn share(&mut self, doing: &str, done: usize, total: usize) {
        let template = format!("{doing} {{wide_bar}} {{percent}}%, {{eta}} left");
        self.show(&template, done as u64, Some(total as u64));
    }

    /// Shows how many bytes have been read.
    pub fn bytes(&mut self, done: u64, total: Option<u64>) {
        let template = match total {
            Some(_) => "reading {wide_bar} {bytes} of {total_bytes}, {eta} left",
            None => "reading {bytes} at {bytes_per_sec}",
        };
        self.show(template, done, total);
    }

    fn show(&mut self, template: &str, done: u64, total: Option<u64>) {
        if self.started.elapsed() >= DELAY {
            let bar = self.bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template(template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar());
                let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
                bar.with_style(style).with_elapsed(self.started.elapsed())
            });
            total.into_iter().for_each(|total| bar.set_length(total));
            bar.set_position(done);
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

/// Turns on a thread of its own until it is dropped.
struct Spinner(Option<(Sender<()>, JoinHandle<()>)>);

impl Spinner {
    fn start(doing: &'static str) -> Self {
        let (running, stopped) = channel();
        let thread = thread::spawn(move || {
            let (mut bar, template) = (Bar::new(), format!("{doing} {{spinner}} {{elapsed}}"));
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                bar.show(&template, 0, None);
            }
        });
        Self(Some((running, thread)))
    }
}

impl Drop for Spinner {
    /// Waits for the thread, so that its line is cleared before any message follows.
    fn drop(&mut self) {
        if let Some((running, thread)) = self.0.take() {
            drop(running);
            _ = thread.join();
        }
    }
}

/// The bar or the spinner of the library's current stage.
#[derive(Default)]
struct StageDisplay {
    stage: Option<Stage>,
    bar: Option<Bar>,
    spinner: Option<Spinner>,
}

impl StageDisplay {
    fn update(&mut self, Progress { stage, done, total, has_ended, .. }: Progress) {
        if has_ended || self.stage != Some(stage) {
            *self = Self::default();
        }
        if has_ended {
            return;
        }
        self.stage = Some(stage);
        let bar = self.bar.get_or_insert_with(Bar::new);
        match (stage, total) {
            (Stage::Reading, _) => bar.bytes(done, total),
            (_, Some(total)) => {
                self.spinner = None;
                bar.share(doing(stage), done as usize, total as usize);
            }
            (_, None) => _ = self.spinner.get_or_insert_with(|| Spinner::start(doing(stage))),
        }
    }
}

fn doing(stage: Stage) -> &'static str {
    match stage {
        Stage::MergingProfiles => "merging",
        Stage::ParsingZone => "reading the zone",
        Stage::SortingZone => "sorting the zone",
        Stage::SizingAnswers => "sizing the answers",
        Stage::ForecastingZones => "forecasting zones",
        Stage::MeasuringHost => "measuring this machine",
        Stage::MakingKeys => "making keys",
        Stage::MakingChain => "making the NSEC or NSEC3 chain",
        Stage::Signing => "signing",
        _ => "working",
    }
}
