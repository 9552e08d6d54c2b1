//! Setting a campaign up, and recording what its server sees.

use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use dnsgauge_algorithms::Algorithm;
use dnsgauge_signing::{Key, SignError};
use dnsgauge_wire::{NameBuf, RrSet};
use dnsgauge_zone::out_of_band::{Hosting, Location};
use dnsgauge_zone::text::record_without_ttl;
use ipnet::IpNet;

use super::cases::Case;
use super::limits::{Bucket, Limiter, network_of};
use super::state::{Channel, Log, Pool, RecentTrials, State};
use super::zones::Zones;
use crate::class::CaseIndex;
use crate::names::is_control;
use crate::{Event, EventKind, TrialId};

/// How many trials are remembered: those of visitors, and unsolicited ones, which no page began.
const MAX_TRIALS: usize = 200_000;
const MAX_UNSOLICITED: usize = 20_000;

/// The trials of visitors get this many times the rate, as large resolvers serve many of them.
const VISITORS_RATE: u32 = 10;

/// Anybody can invent a trial ID, so unsolicited events are logged at ten a second, in bursts of up
/// to a thousand.
const UNSOLICITED_INTERVAL: Duration = Duration::from_millis(100);
const UNSOLICITED_BURST: Duration = Duration::from_secs(100);

/// With this, the longest label still fits a name.
const MAX_ZONE_BYTES: usize = 255 - 64;

/// Where keys that are out of band are served.
pub const KEY_FOLDER: &str = "/keys/";

/// The settings of a campaign.
pub struct Campaign {
    /// The zone that is delegated to the server.
    pub zone: NameBuf,
    /// The key that signs that zone.
    pub key: Key,
    /// The server's addresses, for DNS and for the web.
    pub addresses: Vec<IpAddr>,
    /// What is tested besides the baseline, the special cases and the controls.
    pub algorithms: Vec<Algorithm>,
    /// The scheme and port of a web server, for keys that are out of band.
    pub web: Option<(&'static str, u16)>,
    /// What a certificate authority must find at `_acme-challenge`.
    pub challenges: Vec<String>,
    /// The queries, and the requests, that one network may make in a second.
    pub rate: u32,
    /// Whether the log gets whole addresses.
    pub logs_addresses: bool,
}

/// A campaign that cannot be run.
#[derive(Debug, thiserror::Error)]
pub enum CampaignError {
    /// The zone's name cannot be part of a host name.
    #[error(
        "the zone's name must have only letters, digits and hyphens, and at most 189 of them; choose another"
    )]
    Zone,
    /// An out-of-band key has no web server.
    #[error("an algorithm's keys are out of band, and need a web server")]
    NoWeb,
    /// A key could not be made.
    #[error(transparent)]
    Key(#[from] SignError),
}

/// The time since 1970.
pub type Clock = Box<dyn Fn() -> Duration + Send + Sync>;

/// The server of a campaign. Threads can share it.
pub struct Server {
    pub(super) zones: Zones,
    /// The cases whose results the page shows.
    pub(super) tested: Vec<CaseIndex>,
    pub(super) logs_addresses: bool,
    pub(super) clock: Clock,
    state: Mutex<State>,
}

impl Server {
    /// Sets a server up. The keys of the cases are new each time, since no parent zone refers to
    /// them.
    pub fn new(campaign: Campaign, clock: Clock, log: Log) -> Result<Self, CampaignError> {
        let Campaign { zone, key, addresses, algorithms, web, challenges, rate, logs_addresses } =
            campaign;
        let (origin, host) = (zone.name().to_lowercase(), zone.to_string());
        let is_host = host.bytes().all(|it| it.is_ascii_alphanumeric() || b"-.".contains(&it));
        let fits = (2..=MAX_ZONE_BYTES).contains(&origin.name().wire().len());
        let name_server =
            origin.name().child(b"ns").filter(|_| is_host && fits).ok_or(CampaignError::Zone)?;
        let folder = |(scheme, port)| Location {
            url: format!("{scheme}://ns.{host}:{port}{KEY_FOLDER}"),
            hints: Vec::new(),
        };
        let hosting = Hosting { folders: Vec::from_iter(web.map(folder)), padded_to: 0 };
        let cases = match Case::all(&algorithms, &hosting) {
            Err(SignError::NoKeyUrl) => return Err(CampaignError::NoWeb),
            cases => cases?,
        };
        let pool = |(trials, rate)| Pool {
            trials: RecentTrials::new(trials),
            limiters: [rate; 3].map(Limiter::new),
            signing: vec![Default::default(); cases.len() + 1],
        };
        let state = State {
            pools: [(MAX_UNSOLICITED, rate), (MAX_TRIALS, VISITORS_RATE * rate)].map(pool),
            connections: Limiter::new(2 * rate),
            signing: Default::default(),
            unsolicited_logged: Bucket::default(),
            log,
        };
        let zones =
            Zones { origin, name_server, addresses, challenges, own: Case::of_key(key), cases };
        let tested = zones.cases.iter().filter(|case| !is_control(&case.name));
        let tested = tested
            .filter_map(|case| CaseIndex::find(&case.name, |it| zones.index_of(it)))
            .collect();
        Ok(Self { zones, tested, logs_addresses, clock, state: state.into() })
    }

    /// The records for the parent zone, as lines of text.
    pub fn delegation(&self) -> Vec<String> {
        let (origin, zones) = (self.zones.origin.name(), &self.zones);
        let glue = zones.address_sets(0).map(|set| (zones.name_server.name(), set));
        let sets = [(origin, zones.servers(0))]
            .into_iter()
            .chain(glue)
            .chain([(origin, zones.own.ds(origin, 0))]);
        let lines = |(owner, set): (_, RrSet)| {
            Vec::from_iter(set.records().map(|data| record_without_ttl(owner, set.rtype, data)))
        };
        sets.flat_map(lines).collect()
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a browser may connect, which costs a signature if it is for HTTPS.
    pub fn admits_connection(&self, client: IpAddr) -> bool {
        self.state().connections.admits(client, 1, (self.clock)())
    }

    pub(super) fn admits(
        &self,
        channel: Channel,
        trial: Option<TrialId>,
        client: IpAddr,
        count: u32,
    ) -> bool {
        self.state().pool(trial).limiters[channel as usize].admits(client, count, (self.clock)())
    }

    pub(super) fn record(&self, trial: TrialId, client: IpAddr, kind: EventKind<'_>) {
        let client = if self.logs_addresses {
            IpNet::from(client.to_canonical())
        } else {
            network_of(client)
        };
        // Under the lock, so that the log is in the order of its times.
        let (mut state, now) = (self.state(), (self.clock)());
        let is_of_visitor = matches!(kind, EventKind::Start(_)) || state.is_of_visitor(Some(trial));
        let (milliseconds, known) =
            (now.as_millis() as u64, state.pools[usize::from(is_of_visitor)].trials.entry(trial));
        let is_logged = is_of_visitor && !known.is_done();
        known.add(milliseconds, kind, |case| self.zones.index_of(case));
        if is_logged || state.unsolicited_logged.has_room(now, UNSOLICITED_BURST) {
            state.unsolicited_logged.spend(now, UNSOLICITED_INTERVAL * (!is_logged).into());
            (state.log)(&Event { milliseconds, trial, client: &client.to_string(), kind }.line());
        }
    }

    /// Notes that a rate limit withheld a response, which could otherwise pass for a failure or for
    /// validation. It is logged once, and only for a known trial, so that a flood writes nothing.
    pub(super) fn note_rate_limited(&self, trial: TrialId, client: IpAddr) {
        let is_new = self.state().trial(trial).is_some_and(|it| !it.is_limited() && !it.is_done());
        if is_new {
            self.record(trial, client, EventKind::Limited);
        }
    }
}
