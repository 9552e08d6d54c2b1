//! Forecasts a zone from what its own servers answer today.
//!
//! `dnsgauge-survey` asks the questions. The responses then take the path of any capture, so a server
//! is recognised and forecast by the same rules as in `analyze`.

mod as_if_signed;
mod early_truncation;
mod keys;
mod problems;
mod result;
mod sizes;
mod verdict;
mod zone;

use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, SystemTime};

use dnsgauge_forecast::{Analysis, about_key_sizes};
use dnsgauge_survey::{Client, RESOLV_CONF, read_name, resolvers_in};
use dnsgauge_wire::USUAL_UDP_LIMIT;

pub use self::problems::{BogusReason, CheckError, CheckWarning, NameProblem};
pub use self::result::{
    CheckedAnswer, CheckedKey, CheckedServer, CheckedZone, CheckedZoneForecast, NameCheck,
    NameFailure,
};
use crate::analyzer::Analyzer;
use crate::error::Error;
use crate::warning::Warning;

/// The most names in one check.
const MAX_NAMES: usize = 100;

const MIN_TIMEOUT: Duration = Duration::from_millis(100);
const MAX_TIMEOUT: Duration = Duration::from_secs(30);

/// How [`Analyzer::check`] asks.
#[derive(Clone, Debug)]
pub struct CheckSettings {
    /// The resolver that finds each zone. The default is those of `/etc/resolv.conf`.
    pub via: Option<SocketAddr>,
    /// How long each try waits for its response: from 0.1 to 30 seconds, and 2 by default.
    pub timeout: Duration,
}

impl Default for CheckSettings {
    fn default() -> Self {
        Self { via: None, timeout: Duration::from_secs(2) }
    }
}

impl Analyzer {
    /// Forecasts the zones that hold these names, from a few dozen queries for each.
    ///
    /// This is the only method that uses the network. A name may also be a URL or an e-mail address.
    /// One that cannot be checked is among the result's `failures`, and does not stop the others.
    /// Of the analyzer's settings, only the plans and the server apply.
    ///
    /// ```no_run
    /// use dnsgauge::{Analyzer, CheckSettings};
    ///
    /// let check = Analyzer::new().plan("mldsa44")?.check(["example.nl"], &CheckSettings::default())?;
    /// for zone in &check.zones {
    ///     println!("{}: {:?}", zone.origin, zone.forecasts[0].verdict);
    /// }
    /// # Ok::<(), dnsgauge::Error>(())
    /// ```
    pub fn check(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        settings: &CheckSettings,
    ) -> Result<NameCheck, Error> {
        self.check_plans_have_signatures()?;
        let names = Vec::from_iter(names.into_iter().take(MAX_NAMES + 1));
        if names.is_empty() {
            return Err(Error::NoInput);
        } else if names.len() > MAX_NAMES {
            return Err(CheckError::TooManyNames.into());
        } else if !(MIN_TIMEOUT..=MAX_TIMEOUT).contains(&settings.timeout) {
            return Err(CheckError::Timeout.into());
        }
        let (resolvers, plans) = (resolvers(settings)?, self.plans());
        let mut check = NameCheck {
            zones: Vec::new(),
            failures: Vec::new(),
            resolvers: resolvers.clone(),
            udp_limit: USUAL_UDP_LIMIT,
            queries: Vec::new(),
            warnings: plans.iter().filter_map(about_key_sizes).map(Warning::Traffic).collect(),
            focus: Analysis::focus(&plans).unwrap_or(0),
        };
        let is_cancelled = || self.monitor.is_cancelled();
        let mut client = Client::new(resolvers, settings.timeout, &is_cancelled);
        for text in names.iter().map(AsRef::as_ref) {
            if let Err(problem) = self.check_name(text, &mut client, &mut check) {
                check.failures.push(NameFailure::new(text, problem));
            }
            check.queries.extend(client.finish_name());
            self.monitor.check()?;
        }
        Ok(check)
    }

    /// Adds the zone of one name, unless an earlier name had the same.
    fn check_name(
        &self,
        text: &str,
        client: &mut Client<'_>,
        check: &mut NameCheck,
    ) -> Result<(), NameProblem> {
        let name = read_name(text)?;
        let origin = client.zone_of(name.name())?;
        if let Some(known) = check.zones.iter_mut().find(|it| it.origin == origin.to_string()) {
            known.names.extend(Some(name.to_string()).filter(|it| !known.names.contains(it)));
            return Ok(());
        }
        let (origin, name) = (origin.name(), name.name());
        let delegation = client.delegation(origin)?;
        let survey = client.survey(origin, name, &delegation)?;
        // The times of RRSIGs are seconds modulo 2³² (RFC 4034 §3.1.5).
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as u32;
        let found = zone::Found { origin, name, delegation: &delegation, survey: &survey, now };
        let (zone, warnings) = found.forecast(&self.plans(), self.settings.server)?;
        check.zones.push(zone);
        check.warnings.extend(warnings);
        Ok(())
    }
}

fn resolvers(settings: &CheckSettings) -> Result<Vec<SocketAddr>, CheckError> {
    if let Some(via) = settings.via {
        return Ok(vec![via]);
    }
    let text = dnsgauge_files::read_text(Path::new(RESOLV_CONF), 1).unwrap_or_default();
    Some(resolvers_in(&text)).filter(|all| !all.is_empty()).ok_or(CheckError::NoResolver)
}
