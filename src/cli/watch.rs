//! `dnsgauge watch`

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::sync_channel;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use clap::{ArgGroup, Args, value_parser};
use dnsgauge_forecast::Analysis;
use dnsgauge_net::sockets::spawn_metrics;
use dnsgauge_profile::{Bucket, Timestamp};
use dnsgauge_traffic::Stream;
use dnsgauge_web::Scheme;

use super::analyze::ForecastFlags;
use super::output::{Output, tell};
use super::{number_from, web};
use crate::error::{Error, Failure};
use crate::live::{self, DnstapSocket, Queue};
use crate::report::{Totals, prometheus};
use crate::{Analyzer, Profile, files};

/// How soon a signal is noticed.
const TICK: Duration = Duration::from_millis(50);

/// No server holds its log back for longer.
const LOG_DELAY: Duration = Duration::from_secs(60);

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
    /// Stop after this long [default: at SIGINT or SIGTERM]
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

struct Interval {
    start: Timestamp,
    end: Timestamp,
    profile: Profile,
    dropped: u64,
}

fn mode(text: &str) -> Result<u32, &'static str> {
    u32::from_str_radix(text, 8)
        .ok()
        .filter(|&it| it <= 0o777)
        .ok_or("give three octal digits, such as 660")
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let mut analyzer = arguments.forecast.analyzer()?;
    // Measuring this machine at each interval would take CPU from the capture.
    analyzer.measure_host_now()?;
    if let Some(folder) = &arguments.save {
        fs::create_dir_all(folder).map_err(|error| Failure::Write(folder.clone(), error))?;
        files::check_writable(&folder.join("profile"))?;
    }
    let page = Arc::new(Mutex::new(prometheus(&Totals::default(), None)));
    if let Some(address) = arguments.metrics {
        let (listener, page) = (web::bind(Scheme::Http, address, None)?, page.clone());
        tell("metrics", &format!("{}/metrics", listener.url()));
        spawn_metrics(listener, move || {
            page.lock().unwrap_or_else(PoisonError::into_inner).clone()
        })
        .map_err(Failure::Sockets)?;
    }
    let (stop, (feed, queue)) = (live::stop_flag().map_err(Failure::Sockets)?, live::queue());
    let socket = arguments
        .dnstap
        .as_ref()
        .map(|place| DnstapSocket::listen(place, arguments.socket_mode, feed.clone(), tell));
    let _socket = socket.transpose()?;
    let ports = analyzer.reading.ports_with_tunnels();
    arguments
        .interface
        .iter()
        .try_for_each(|name| live::capture(name, &ports, feed.clone(), tell))?;
    let source = arguments
        .interface
        .clone()
        .or(arguments.dnstap.as_ref().map(|it| it.display().to_string()));
    tell("listening", &source.unwrap_or_default());

    let (to_save, unsaved) = sync_channel::<Interval>(1);
    let (to_show, unshown) = sync_channel(arguments.window.into());
    thread::scope(|scope| {
        let (arguments, analyzer, page, stop) = (&arguments, &analyzer, &page, &stop);
        // This thread prints nothing, so that a slow forecast or a full pipe cannot hold it up.
        scope.spawn(move || {
            let mut totals = Totals::default();
            for interval in unsaved {
                let failure =
                    arguments.save.iter().find_map(|folder| save(folder, &interval).err());
                totals.add(&interval.profile.0, interval.dropped, failure.is_some());
                _ = to_show.try_send((totals, interval, failure));
            }
        });
        let showing = scope.spawn(move || {
            let mut window = VecDeque::<Interval>::new();
            let shown = unshown.iter().try_for_each(|(totals, interval, failure)| {
                failure.iter().for_each(|error| tell("warning", &error.to_string()));
                if window.back().is_some_and(|last| last.end != interval.start) {
                    tell(
                        "warning",
                        "forecasts fell behind, so their window starts anew; raise --interval",
                    );
                    window.clear();
                }
                window.drain(..(window.len() + 1).saturating_sub(arguments.window.into()));
                window.push_back(interval);
                let analysis = forecast(&window, analyzer)?;
                *page.lock().unwrap_or_else(PoisonError::into_inner) =
                    prometheus(&totals, analysis.as_ref());
                match analysis {
                    Some(analysis) => arguments.output.print_again(&analysis)?,
                    None => tell("waiting", "there was no DNS in this window"),
                }
                Ok(())
            });
            shown.inspect_err(|_| stop.store(true, Ordering::Relaxed))
        });
        read(arguments, analyzer, &queue, stop, |interval| _ = to_save.send(interval));
        drop(to_save);
        showing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Cuts the traffic into intervals until it is told to stop.
fn read(
    arguments: &Arguments,
    analyzer: &Analyzer,
    queue: &Queue,
    stop: &AtomicBool,
    mut each: impl FnMut(Interval),
) {
    let (mut stream, interval) =
        (Stream::new(&analyzer.reading), Duration::from_secs_f64(arguments.interval));
    let last = arguments.duration.map(|seconds| Instant::now() + Duration::from_secs_f64(seconds));
    let is_over =
        || stop.load(Ordering::Relaxed) || last.is_some_and(|last| Instant::now() >= last);
    let (mut is_last, mut start) = (false, live::now());
    while !is_last {
        let due = Instant::now() + interval;
        while !is_over() && Instant::now() < due {
            queue.pass_on(&mut stream, TICK);
        }
        is_last = is_over();
        // What has arrived still counts, unless it keeps coming.
        let drained = Instant::now() + 20 * TICK;
        while is_last && Instant::now() < drained && queue.pass_on(&mut stream, Duration::ZERO) {}
        let (end, dropped) = (live::now(), queue.take_dropped());
        let mut profile = stream.cut((!is_last).then_some(end));
        profile.reading.damage.add(dnsgauge_profile::Damage::Dropped, dropped);
        each(Interval {
            start: std::mem::replace(&mut start, end),
            end,
            profile: Profile(profile),
            dropped,
        });
    }
}

fn save(folder: &Path, Interval { end, profile, .. }: &Interval) -> Result<(), Error> {
    if profile.0
        == (dnsgauge_profile::Profile {
            chosen_zones: profile.0.chosen_zones.clone(),
            ..Default::default()
        })
    {
        return Ok(());
    }
    let time = jiff::Timestamp::from_microsecond(end.micros() as i64).unwrap_or_default();
    profile.save(folder.join(format!("{}.profile", time.strftime("%Y%m%dT%H%M%S%.6fZ"))))
}

/// None if the window has no DNS.
fn forecast(window: &VecDeque<Interval>, analyzer: &Analyzer) -> Result<Option<Analysis>, Error> {
    let mut sum = window[0].profile.clone();
    window.iter().skip(1).try_for_each(|it| sum.merge(&it.profile))?;
    if sum.0.observed.queries + sum.0.observed.responses == 0 {
        return Ok(None);
    }
    // Means are over the whole window. Messages that are replayed keep their own time.
    let (timeline, start) = (&mut sum.0.timeline, window[0].start);
    if timeline.buckets().next_back().is_some_and(|it| it.last.after(LOG_DELAY) >= start) {
        timeline.add(Bucket::at(start));
        window.iter().for_each(|it| timeline.add(Bucket::at(it.end)));
    }
    Ok(Some(analyzer.analyze(&sum)?.inner))
}
