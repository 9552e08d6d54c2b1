//! The forecast over the window, for the terminal and for Prometheus.

use std::collections::VecDeque;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use dnsgauge::{Analysis, Analyzer};
use dnsgauge_profile::{Bucket, Timestamp};
use dnsgauge_render::Report;

use super::intervals::Saved;
use crate::error::Error;
use crate::live::{Console, Window};
use crate::output::Output;
use crate::report::{Totals, prometheus};
use crate::{hints, memory};

/// No server holds its log back for longer.
const LOG_DELAY: Duration = Duration::from_secs(60);

/// The text of /metrics. Clones share it.
#[derive(Clone)]
pub struct MetricsPage(Arc<Mutex<String>>);

impl MetricsPage {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(prometheus(&Totals::default(), None))))
    }

    pub fn text(&self) -> String {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set(&self, text: String) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = text;
    }
}

pub struct Forecasts<'a> {
    output: &'a Output,
    /// The number of intervals in a full window.
    length: usize,
    analyzer: &'a Analyzer,
    console: &'a Console,
    page: MetricsPage,
    window: Window,
    /// The start and the end of each interval in the window.
    times: VecDeque<[Timestamp; 2]>,
    has_printed: bool,
}

impl<'a> Forecasts<'a> {
    pub fn new(
        output: &'a Output,
        length: u16,
        analyzer: &'a Analyzer,
        console: &'a Console,
        page: MetricsPage,
        window: Window,
    ) -> Self {
        Self {
            output,
            length: length.into(),
            analyzer,
            console,
            page,
            window,
            times: VecDeque::new(),
            has_printed: false,
        }
    }

    /// Forecasts after each interval. Intervals that end during a forecast all join the next one.
    pub fn run(mut self, intervals: Receiver<Saved>) -> Result<(), Error> {
        while let Ok(first) = intervals.recv() {
            let mut totals = self.add(first)?;
            for later in intervals.try_iter() {
                totals = self.add(later)?;
            }
            let analysis = self.forecast()?;
            totals.unprinted = self.console.unprinted();
            self.page.set(prometheus(&totals, analysis.as_ref()));
            match analysis {
                Some(analysis) => self.print(&analysis)?,
                None => self.console.tell("waiting", "there was no DNS in this window"),
            }
            memory::return_freed_now();
        }
        Ok(())
    }

    fn add(&mut self, Saved { start, end, profile, totals }: Saved) -> Result<Totals, Error> {
        self.window.push(profile?);
        if self.times.len() == self.length {
            self.times.pop_front();
        }
        self.times.push_back([start, end]);
        Ok(totals)
    }

    /// Returns `None` if the window has no DNS.
    fn forecast(&mut self) -> Result<Option<Analysis>, Error> {
        let mut sum = self.window.sum()?;
        if sum.observed.queries + sum.observed.responses == 0 {
            return Ok(None);
        }
        // Means are over the whole window. Messages that are replayed keep their own time.
        let (timeline, [start, _]) = (&mut sum.timeline, self.times[0]);
        if timeline.buckets().next_back().is_some_and(|it| it.last.after(LOG_DELAY) >= start) {
            timeline.add(Bucket::at(start));
            self.times.iter().for_each(|&[_, end]| timeline.add(Bucket::at(end)));
        }
        memory::return_freed_now();
        Ok(Some(self.analyzer.analyze(&sum.into())?))
    }

    fn print(&mut self, analysis: &Analysis) -> Result<(), Error> {
        let report = hints::report(analysis);
        let (header, text) = self.output.one_of_series(&report)?;
        if !std::mem::replace(&mut self.has_printed, true) {
            self.console.print_header(header);
        }
        self.console.print(text);
        report.warnings().iter().for_each(|it| self.console.tell("warning", it));
        Ok(())
    }
}
