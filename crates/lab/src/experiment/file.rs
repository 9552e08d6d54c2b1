//! The stored form of an experiment, which is TOML.

use std::fmt::Display;
use std::ops::RangeInclusive;

use dnsgauge_zone::out_of_band::MAX_KEY_BYTES;
use indexmap::IndexMap;
use serde::Deserialize;

use super::settings::{Experiment, Kind, Load, MAX_RATE, MIN_RATE};
use crate::{KeyTransport, ResolverKind, ResolverSetting, ServerKind};

const SCHEMA: &str = "dnsgauge.experiment/1";

/// With more names, a lab would take minutes to sign and gigabytes to hold.
const MAX_NAMES: usize = 1_000_000;
const MAX_ZONES: usize = 10_000;

/// Where each zone's server has an address of its own, each takes sockets and a thread.
const MAX_SPREAD_ZONES: usize = 2000;

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../experiments/", $name, ".toml")))),*] };
}

/// The name and the file of each built-in experiment, in the order of [`Kind`].
pub fn built_in() -> [(&'static str, &'static str); 9] {
    built_in!(
        "check-forecast",
        "replay",
        "validation-time",
        "cpu-starvation",
        "calibrate",
        "compare",
        "out-of-band",
        "support",
        "consequences"
    )
}

/// Settings from a file or from flags.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choices {
    /// The format and its version.
    pub schema: Option<String>,
    /// Which experiment is run.
    pub kind: Option<Kind>,
    /// The plan that is captured, to forecast the others from.
    pub from: Option<String>,
    /// The plans that are measured.
    pub plans: Option<Vec<String>>,
    /// The resolver's software.
    pub resolver: Option<ResolverKind>,
    /// The servers' software, with its own default for minimal responses.
    pub server: Option<ServerKind>,
    /// The same as `server` with minimal responses, unless full ones are chosen.
    pub servers: Option<ServerKind>,
    /// The round-trip time between the resolver and the servers.
    pub rtt_ms: Option<f64>,
    /// The probability that a packet between them is lost.
    pub loss: Option<f64>,
    /// Whether servers sign each answer.
    pub sign_on_the_fly: Option<bool>,
    /// Whether they add the NS set and addresses to answers.
    pub full_responses: Option<bool>,
    /// Whether they leave those out.
    pub minimal_responses: Option<bool>,
    /// Whether SK-DNSSEC has the paper's suite.
    pub sk_paper_suite: Option<bool>,
    /// How out-of-band keys are fetched.
    pub key_transports: Option<Vec<KeyTransport>>,
    /// The round-trip times to the key server.
    pub key_rtts_ms: Option<Vec<f64>>,
    /// The size that out-of-band keys are padded to.
    pub key_bytes: Option<u32>,
    /// Whether a comparison has the paper's size.
    pub full: Option<bool>,
    /// Decides the zones, the questions and the losses.
    pub seed: Option<u64>,
    /// The zones below the TLDs.
    pub zones: Option<usize>,
    /// The hosts in each zone.
    pub hosts: Option<usize>,
    /// The probability that a zone is signed.
    pub signed_share: Option<f64>,
    /// The questions of one run.
    pub queries: Option<usize>,
    /// The runs of each measurement.
    pub repeats: Option<usize>,
    /// The queries per second.
    pub rate: Option<f64>,
    /// How long they are sent, unless their number is given.
    pub seconds: Option<f64>,
    /// The TTL of the records that are asked for.
    pub ttl: Option<u32>,
    /// The resolver's own settings.
    pub set: Option<Vec<ResolverSetting>>,
    /// Whether the rate is then changed until the resolver collapses.
    pub ramp: Option<bool>,
}

/// Why an experiment's file or settings cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum SettingsError {
    #[error("line {line}: {message}; docs/research/experiments.md shows the form")]
    Syntax { line: usize, message: String },
    #[error("its schema is {0:?}, and this release reads {SCHEMA:?}; upgrade dnsgauge")]
    UnknownSchema(String),
    #[error("it has no `kind`; give one of {}", built_in().map(|it| it.0).join(", "))]
    NoKind,
    #[error("{name} is {value}; give a number from {least} to {most}")]
    OutOfRange { name: &'static str, value: String, least: String, most: String },
    #[error("`server` and `servers` both name the servers' software; keep `server`")]
    TwoServerSettings,
    #[error("responses are either full or minimal; keep one of those settings")]
    FullAndMinimal,
    #[error("only out-of-band takes several key transports or round trips; give one")]
    SeveralKeySettings,
    #[error(
        "compare takes the built-in resolver and servers, without loss; leave out those settings"
    )]
    CompareNeedsBuiltin,
    #[error("only compare has a full size; leave that out")]
    NoFullSize,
    #[error(
        "{0} never sends the NS set beside an answer; do without full responses, or choose nsd or bind"
    )]
    NoFullResponses(&'static str),
    #[error("signing on the fly takes the built-in servers, and zones that are all signed")]
    CannotSignOnTheFly,
    #[error("only consequences takes a rate, seconds, a TTL, settings or a ramp; leave those out")]
    NoLoad,
    #[error("`queries` and `seconds` both say how long a run is; keep one of them")]
    QueriesAndSeconds,
    #[error(
        "consequences takes an installed resolver, and no signing on the fly; choose unbound, bind, \
         knot or pdns"
    )]
    NeedsInstalledResolver,
}

fn within<T: PartialOrd + Display>(
    name: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T, SettingsError> {
    match range.contains(&value) {
        true => Ok(value),
        false => {
            let [value, least, most] = [&value, range.start(), range.end()].map(T::to_string);
            Err(SettingsError::OutOfRange { name, value, least, most })
        }
    }
}

impl Choices {
    /// Reads a file. What it leaves out is as in the built-in experiment of its kind.
    pub fn parse(text: &str) -> Result<Self, SettingsError> {
        let read = |text: &str| {
            toml::from_str::<Self>(text).map_err(|error| {
                let line = error
                    .span()
                    .and_then(|span| text.get(..span.start))
                    .map_or(1, |before| 1 + before.matches('\n').count());
                SettingsError::Syntax { line, message: error.message().trim().into() }
            })
        };
        let choices = read(text)?;
        if let Some(other) = choices.schema.as_ref().filter(|&schema| schema != SCHEMA) {
            return Err(SettingsError::UnknownSchema(other.clone()));
        }
        let kind = choices.kind.ok_or(SettingsError::NoKind)?;
        Ok(choices.or(read(built_in()[kind as usize].1)?))
    }

    /// Fills in what is unset here from `others`.
    pub fn or(mut self, mut others: Self) -> Self {
        // Each of these pairs makes one choice.
        if self.server.is_some() || self.servers.is_some() {
            (others.server, others.servers) = (None, None);
        }
        if self.full_responses.is_some() || self.minimal_responses.is_some() {
            (others.full_responses, others.minimal_responses) = (None, None);
        }
        if self.queries.is_some() || self.seconds.is_some() {
            (others.queries, others.seconds) = (None, None);
        }
        // Later settings replace earlier ones of the same name.
        if let Some((set, earlier)) = self.set.as_mut().zip(others.set.as_ref()) {
            set.splice(..0, earlier.iter().cloned());
        }
        macro_rules! merged {
            ($($field:ident)*) => { Self { $($field: self.$field.or(others.$field)),* } };
        }
        merged!(schema kind from plans resolver server servers rtt_ms loss sign_on_the_fly full_responses minimal_responses sk_paper_suite key_transports key_rtts_ms key_bytes full seed zones hosts signed_share queries repeats rate seconds ttl set ramp)
    }

    /// The numbers of zones and hosts that give each query a host, as far as they are not chosen.
    fn host_for_each_query(&self) -> (usize, usize) {
        let share_of = |count: usize| self.queries.unwrap_or(1).div_ceil(count.max(1));
        let zones = self.zones.or(self.hosts.map(|it| share_of(it).clamp(1, MAX_ZONES)));
        let zones = zones.unwrap_or(1);
        (zones, share_of(zones).min(MAX_NAMES / zones.max(1)).max(1))
    }

    /// The load of `consequences`, and the number of queries that it gives.
    fn load(&self) -> Result<(Option<Load>, Option<usize>), SettingsError> {
        let Self { rate, seconds, ttl, ramp, queries, .. } = *self;
        if self.kind != Some(Kind::Consequences) {
            let is_given = rate.or(seconds).is_some() || ttl.is_some() || ramp.is_some();
            return match is_given || self.set.is_some() {
                true => Err(SettingsError::NoLoad),
                false => Ok((None, queries)),
            };
        } else if queries.is_some() && seconds.is_some() {
            return Err(SettingsError::QueriesAndSeconds);
        } else if self.resolver.unwrap_or_default() == ResolverKind::Builtin
            || self.sign_on_the_fly == Some(true)
        {
            return Err(SettingsError::NeedsInstalledResolver);
        }
        within("zones", self.zones.unwrap_or(1), 1..=MAX_SPREAD_ZONES)?;
        let rate = within("the rate", rate.unwrap_or(MIN_RATE), MIN_RATE..=MAX_RATE)?;
        let ttl = within("the TTL", ttl.unwrap_or(1), 1..=86_400)?;
        let seconds = seconds.map(|it| within("seconds", it, 1.0..=3600.0)).transpose()?;
        let by_name = self.set.iter().flatten().map(|it| (&it.name, it.clone()));
        let set = IndexMap::<_, _>::from_iter(by_name).into_values().collect();
        let load = Load { rate, ttl, set, ramp: ramp.unwrap_or_default() };
        Ok((Some(load), queries.or(seconds.map(|it| (it * rate).round() as usize))))
    }

    /// Fills in the defaults, and checks the limits.
    pub fn check(self) -> Result<Experiment, SettingsError> {
        let full = self.full.unwrap_or_default();
        let (hosts, repeats, rtt_ms) = match self.kind {
            Some(Kind::Compare) if full => (10_000, 3, 125.0),
            Some(Kind::Compare) => (2000, 2, 40.0),
            _ => (3, 1, 0.0),
        };
        let (zones, hosts) = match self.kind {
            Some(Kind::CpuStarvation) => self.host_for_each_query(),
            _ => (3, hosts),
        };
        let [full_responses, minimal_responses] =
            [self.full_responses, self.minimal_responses].map(Option::unwrap_or_default);
        if self.server.is_some() && self.servers.is_some() {
            return Err(SettingsError::TwoServerSettings);
        } else if full_responses && minimal_responses {
            return Err(SettingsError::FullAndMinimal);
        }
        let (load, queries) = self.load()?;
        let it = Experiment {
            load,
            full,
            sk_paper_suite: self.sk_paper_suite.unwrap_or_default(),
            key_transports: self.key_transports.unwrap_or_default(),
            key_rtts_ms: self.key_rtts_ms.unwrap_or_default(),
            key_bytes: within("a key's size", self.key_bytes.unwrap_or(0), 0..=MAX_KEY_BYTES)?,
            kind: self.kind.unwrap_or(Kind::CheckForecast),
            from: self.from,
            plans: self.plans.unwrap_or_default(),
            resolver: self.resolver.unwrap_or_default(),
            servers: self.server.or(self.servers).unwrap_or_default(),
            rtt_ms: within("the round trip", self.rtt_ms.unwrap_or(rtt_ms), 0.0..=2000.0)?,
            loss: within("loss", self.loss.unwrap_or(0.0), 0.0..=1.0)?,
            sign_on_the_fly: self.sign_on_the_fly.unwrap_or_default(),
            full_responses,
            default_responses: self.server.is_some_and(|it| it != ServerKind::Builtin)
                && !full_responses
                && !minimal_responses,
            seed: self.seed.unwrap_or(1),
            zones: within("zones", self.zones.unwrap_or(zones), 1..=MAX_ZONES)?,
            hosts: within("hosts", self.hosts.unwrap_or(hosts), 1..=MAX_NAMES)?,
            signed_share: within("the signed share", self.signed_share.unwrap_or(1.0), 0.0..=1.0)?,
            queries: within("queries", queries.unwrap_or(1), 1..=MAX_NAMES)?,
            repeats: within("repeats", self.repeats.unwrap_or(repeats), 1..=100)?,
        };
        within("zones times hosts", it.zones * it.hosts, 1..=MAX_NAMES)?;
        within("the number of plans", it.plans.len(), 1..=50)?;
        for &ms in &it.key_rtts_ms {
            within("the round trip to the key server", ms, 0.0..=2000.0)?;
        }
        let lists = [it.key_transports.len(), it.key_rtts_ms.len()];
        if it.kind == Kind::OutOfBand {
            for length in lists {
                within("the number of key transports or round trips", length, 1..=10)?;
            }
        } else if lists.iter().any(|&length| length > 1) {
            return Err(SettingsError::SeveralKeySettings);
        }
        if it.kind == Kind::Compare {
            within("hosts", it.hosts, 100..=100_000)?;
            if (it.resolver, it.servers, it.loss)
                != (ResolverKind::Builtin, ServerKind::Builtin, 0.0)
            {
                return Err(SettingsError::CompareNeedsBuiltin);
            }
        } else if full {
            return Err(SettingsError::NoFullSize);
        }
        if it.full_responses && !it.servers.has_full_responses() {
            return Err(SettingsError::NoFullResponses(it.servers.title()));
        }
        if it.sign_on_the_fly
            && (it.servers != ServerKind::Builtin
                || it.signed_share < 1.0
                || it.kind == Kind::Replay)
        {
            return Err(SettingsError::CannotSignOnTheFly);
        }
        Ok(it)
    }
}
