//! One row for each exchange.

mod cell;
mod parquet;
mod pipes;
mod rows;
mod table;
mod without_tcp;

use std::io::{self, Write};
use std::path::PathBuf;

use dnsgauge_algorithms::Plan;
use dnsgauge_files::UnnamedFile;
use dnsgauge_forecast::{Settings, about_ladders, about_traffic};
use dnsgauge_profile::Observed;
use dnsgauge_traffic::{Exchange, Exchanges};

pub use self::cell::Cell;
use self::rows::Rows;
pub use self::table::{Format, Sink};
use self::without_tcp::ClientsWithoutTcp;
use crate::{Analyzer, Error, Monitor, Stage, Warning};

const CHANGED: &str = "an input has changed since it was first read, so the rows are incomplete or of other traffic; \
     read a copy of it";

/// Captures that have been read once, and whose rows can now be made any number of times.
pub struct Export {
    exchanges: Exchanges,
    plans: Vec<Plan>,
    settings: Settings,
    has_clients: bool,
    /// `exchanges` reads these in place of pipes.
    _copies: Vec<UnnamedFile>,
}

impl Export {
    /// Makes the first pass.
    pub fn read(analyzer: &Analyzer, paths: &[PathBuf], has_clients: bool) -> Result<Self, Error> {
        if paths.is_empty() {
            return Err(Error::NoInput);
        }
        let (inputs, _copies) = pipes::readable_twice(paths, &analyzer.monitor)?;
        let exchanges = analyzer.monitor.run(Stage::Reading, |stage| {
            Ok(Exchanges::new(inputs, analyzer.read_settings(), &mut |progress| {
                stage.advance(progress.done, progress.total);
            })?)
        })?;
        let settings = analyzer.settings_for(&exchanges.profile)?;
        Ok(Self { exchanges, plans: analyzer.plans(), settings, has_clients, _copies })
    }

    /// The caveats about the rows.
    pub fn warnings(&self) -> Vec<Warning> {
        let (profile, scope) = (&self.exchanges.profile, self.settings.scope);
        let ladders = about_ladders(profile, &self.plans, scope);
        about_traffic(profile, scope).into_iter().chain(ladders).map(Warning::Traffic).collect()
    }

    /// The names of the columns, with an example of each.
    pub fn columns(&self) -> Vec<(String, Cell)> {
        self.rows().columns()
    }

    /// Passes on each row until that fails. The first pass may be long ago, so it is an error if the
    /// inputs no longer hold the same traffic.
    pub fn for_each_row(&self, sink: Sink<'_>) -> io::Result<()> {
        let mut rows = self.rows();
        let is_same = self.for_each(|it| sink(rows.row(it)))? == self.exchanges.profile.observed;
        if is_same { Ok(()) } else { Err(io::Error::other(CHANGED)) }
    }

    /// Writes the rows. A capture that is still growing gives those that it has by now.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let mut rows = self.rows();
        table::write(format, &rows.columns(), out, |sink| {
            self.for_each(|it| sink(rows.row(it))).map(drop)
        })
    }

    /// Writes the prefixes whose clients never retry over TCP, in place of the exchanges.
    pub fn write_without_tcp(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let (mut clients, mut models) = (ClientsWithoutTcp::default(), self.rows().models);
        self.for_each(|it| {
            let outcomes = models.iter_mut().map(|(_, model)| model.outcome(&it.layout.layout));
            clients.add(it, outcomes.map(|outcome| outcome.fallback))
        })?;
        let columns = ClientsWithoutTcp::columns(models.iter().map(|it| it.0.as_str()));
        table::write(format, &columns, out, |sink| clients.rows().try_for_each(sink))
    }

    fn rows(&self) -> Rows<'_> {
        Rows::new(&self.exchanges.profile, &self.plans, &self.settings, self.has_clients)
    }

    /// Passes on each exchange until that fails, and returns the counts of this pass.
    fn for_each(&self, mut take: impl FnMut(&Exchange) -> io::Result<()>) -> io::Result<Observed> {
        let (pass, mut taken) = (Monitor::new(), Ok(()));
        let read = self.exchanges.for_each(pass.is_cancelled.clone(), |exchange| {
            if taken.is_ok() {
                taken = take(&exchange).inspect_err(|_| pass.cancel());
            }
        });
        let observed = taken.and(read.map_err(io::Error::other))?.observed;
        // To the reader, a file that was cut short only looks like a shorter capture.
        let has_shrunk = observed.responses < self.exchanges.profile.observed.responses;
        if has_shrunk { Err(io::Error::other(CHANGED)) } else { Ok(observed) }
    }
}
