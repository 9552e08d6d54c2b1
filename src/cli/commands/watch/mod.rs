//! `dnsgauge watch`
//!
//! Three threads hand each interval on: one reads, one saves, and one forecasts. Saving never waits
//! for a forecast, and none of them waits for whoever reads the output.

mod forecasts;
mod intervals;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{channel, sync_channel};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use clap::{ArgGroup, Args, value_parser};
use dnsgauge::Analyzer;
use dnsgauge_files::{self as files, FileError};
use dnsgauge_net::sockets::spawn_metrics;
use dnsgauge_web::Scheme;

use self::forecasts::{Forecasts, MetricsPage};
use self::intervals::TICK;
use crate::error::{Error, Status};
use crate::flags::forecast::ForecastFlags;
use crate::flags::values::number_from;
use crate::flags::web;
use crate::live::{self, Console, DnstapSocket, Spool, Stop, Window};
use crate::output::Output;

/// How long each stream's reader may take for the last output, once a stop was requested.
const LAST_OUTPUT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true)))]
pub struct Arguments {
    /// The network interface to read, or `any`
    #[arg(short, long, value_name = "NAME", group = "source")]
    interface: Option<String>,
    /// A Unix socket to make for servers' dnstap, or ADDR:PORT for TCP
    #[arg(long, value_name = "SOCKET", group = "source")]
    dnstap: Option<PathBuf>,
    /// The permissions of that socket
    #[arg(long, value_name = "OCTAL", default_value = "660", value_parser = mode)]
    socket_mode: u32,
    /// How often a forecast is shown and a Profile is saved
    #[arg(long, value_name = "SECONDS", default_value_t = 60.0, value_parser = number_from(0.1..=86_400.0))]
    interval: f64,
    /// How many intervals each forecast covers
    #[arg(long, value_name = "N", default_value_t = 15, value_parser = value_parser!(u16).range(1..=1440))]
    window: u16,
    /// Stop after this long [default: at SIGINT, SIGTERM or SIGHUP]
    #[arg(long, value_name = "SECONDS", value_parser = number_from(0.1..=1e9))]
    duration: Option<f64>,
    #[command(flatten)]
    forecast: ForecastFlags,
    /// Save each interval's Profile in this folder, which `analyze` reads
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    save: Option<PathBuf>,
    /// Show the forecast for Prometheus at /metrics on this address
    #[arg(long, value_name = "ADDR:PORT", help_heading = "Output")]
    metrics: Option<SocketAddr>,
    #[command(flatten)]
    output: Output,
}

fn mode(text: &str) -> Result<u32, &'static str> {
    u32::from_str_radix(text, 8)
        .ok()
        .filter(|&it| it <= 0o777)
        .ok_or("give three octal digits, such as 660")
}

pub fn run(arguments: Arguments) -> Result<Status, Error> {
    crate::memory::return_freed_tables_at_once();
    crate::memory::avoid_huge_pages();
    // Measuring this machine at each interval would take CPU from the capture.
    let analyzer = arguments.forecast.analyzer()?.measure_host_now()?;
    let shows_all_software = arguments.save.is_some() || arguments.output.is_complete();
    let analyzer = if shows_all_software { analyzer } else { analyzer.named_resolver_only() };
    if let Some(folder) = &arguments.save {
        fs::create_dir_all(folder).map_err(|error| FileError::Write(folder.clone(), error))?;
        files::check_writable(&folder.join("profile"))?;
    }
    let stop = Stop::on_signals().map_err(Error::Sockets)?;
    let is_only_output = arguments.save.is_none() && arguments.metrics.is_none();
    let console = Console::start(&stop, is_only_output).map_err(Error::Sockets)?;
    let watched = watch(&arguments, &analyzer, &stop, &console);
    let printed = flush(&stop, || console.flush_results(TICK)).map_err(|error| {
        let fault = format!("the last forecast was not printed ({error}); check where it leads");
        Error::Input("standard output".into(), fault)
    });

    // Errors are reported here, as the caller would block if nobody reads standard error.
    let errors = Vec::from_iter([watched, printed].into_iter().filter_map(Result::err));
    errors.iter().for_each(|error| console.tell("error", &error.to_string()));
    _ = flush(&stop, || Ok(console.flush_messages(TICK)));
    Ok(if errors.is_empty() { Status::Done } else { Status::Unusable })
}

fn watch(
    arguments: &Arguments,
    analyzer: &Analyzer,
    stop: &Stop,
    console: &Console,
) -> Result<(), Error> {
    let (spool, window, page) = (Spool::new()?, Window::new(arguments.window)?, MetricsPage::new());
    if let Some(address) = arguments.metrics {
        let (listener, page) = (web::bind(Scheme::Http, address, None)?, page.clone());
        console.tell("metrics", &format!("{}/metrics", listener.url()));
        spawn_metrics(listener, move || page.text()).map_err(Error::Sockets)?;
    }
    let (feed, queue) = live::queue();
    let mut _socket = None;
    if let Some(endpoint) = &arguments.dnstap {
        let mode = arguments.socket_mode;
        _socket = Some(DnstapSocket::listen(endpoint, mode, feed.clone(), console.clone())?);
        console.tell("listening", &endpoint.display().to_string());
    } else if let Some(name) = &arguments.interface {
        let ports = analyzer.read_settings().ports_with_tunnels();
        live::capture(name, &ports, feed.clone(), console.clone())?;
        console.tell("listening", name);
    }

    // Profiles are large, so none waits here. What waits for a forecast is on disk.
    let (to_save, unsaved) = sync_channel(0);
    let (to_forecast, saved) = channel();
    let forecasts =
        Forecasts::new(&arguments.output, arguments.window, analyzer, console, page, window);
    // Plans side by side would take memory for each core, and the cores from the server itself.
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let one_core = one_core.map_err(|error| Error::Sockets(io::Error::other(error)))?;
    let has_freed = &AtomicBool::new(false);
    thread::scope(|scope| {
        let folder = arguments.save.as_deref();
        let saving = scope.spawn(move || {
            intervals::save_all(unsaved, folder, spool, to_forecast, has_freed, console)
        });
        let forecasting = scope
            .spawn(|| one_core.install(|| forecasts.run(saved)).inspect_err(|_| stop.request()));
        let interval = Duration::from_secs_f64(arguments.interval);
        let duration = arguments.duration.map(Duration::from_secs_f64);
        intervals::read(interval, duration, analyzer, &queue, stop, to_save, has_freed);
        let [saved, forecast] = [saving, forecasting]
            .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        forecast.and(saved)
    })
}

/// Repeats `is_flushed` until it is true. A reader may take its time, as a pager does, but it
/// cannot keep alive a process that was told to stop.
fn flush(stop: &Stop, is_flushed: impl Fn() -> io::Result<bool>) -> io::Result<()> {
    let mut stopped = None;
    while !is_flushed()? {
        if stop.is_requested()
            && stopped.get_or_insert_with(Instant::now).elapsed() >= LAST_OUTPUT_TIMEOUT
        {
            return Err(io::ErrorKind::TimedOut.into());
        }
    }
    Ok(())
}
