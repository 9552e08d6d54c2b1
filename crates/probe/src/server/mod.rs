//! The authoritative side of a campaign. It gets its clock and its log as arguments.

mod cases;
mod dns;
mod limits;
mod recent;
mod site;
mod zones;

use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use dnsgauge_algorithms::Algorithm;
use dnsgauge_signing::{Key, SignError};
use dnsgauge_wire::{NameBuf, RrSet};
use dnsgauge_zone::out_of_band::{Hosting, Location};
use dnsgauge_zone::text::record_without_ttl;
use ipnet::IpNet;

use self::cases::Case;
use self::limits::{Bucket, Limiter, network_of};
use self::recent::Recent;
use self::zones::Zones;
use crate::class::CaseIndex;
use crate::names::is_control;
use crate::trial::Trial;
use crate::{Event, TrialId, What};

/// Trials whose results can still be asked for.
const MAX_TRIALS: usize = 200_000;
const MAX_STRANGERS: usize = 20_000;

/// The trials of visitors get this many times the rate, as large resolvers serve many of them.
const VISITORS_RATE: u32 = 10;

/// Anybody can make up a trial, so ten such events are logged in a second, and a thousand at once.
const STRANGERS_INTERVAL: Duration = Duration::from_millis(100);
const STRANGERS_BURST: Duration = Duration::from_secs(100);

/// With this, the longest label still fits a name.
const MAX_ZONE_BYTES: usize = 255 - 64;

/// Where keys that are out of band are served.
const KEY_FOLDER: &str = "/keys/";

/// The choices of an operator.
pub struct Campaign {
    /// The zone that is delegated to the server.
    pub zone: NameBuf,
    /// Signs it.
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
    /// No host name can be made below the zone.
    #[error(
        "the zone's name must have only letters, digits and hyphens, and at most 189 of them; choose another"
    )]
    Zone,
    /// A key has nowhere to go.
    #[error("an algorithm's keys are out of band, and need a web server; add --http")]
    NoWeb,
    /// A key failed.
    #[error(transparent)]
    Key(#[from] SignError),
}

/// Appends some text if there is room for it, and says whether there is.
pub type Log = Box<dyn FnMut(&str) -> bool + Send>;

/// The time since 1970.
pub type Clock = Box<dyn Fn() -> Duration + Send + Sync>;

/// Threads can share it.
pub struct Server {
    zones: Zones,
    /// The cases whose results the page shows.
    tested: Vec<CaseIndex>,
    logs_addresses: bool,
    clock: Clock,
    state: Mutex<State>,
}

struct State {
    /// Those that no page began, and the visitors'. A flood of the first cannot touch the second.
    lanes: [Lane; 2],
    connections: Limiter,
    /// For UDP and for TCP.
    signing: [Bucket; 2],
    strangers_logged: Bucket,
    log: Log,
}

struct Lane {
    trials: Recent<TrialId, Trial>,
    /// For each [`Door`].
    limiters: [Limiter; 3],
    /// For each case and the campaign's own zone, over UDP and TCP.
    signing: Vec<[Bucket; 2]>,
}

impl State {
    fn is_of_visitor(&self, trial: Option<TrialId>) -> bool {
        trial.is_some_and(|it| self.lanes[1].trials.get(&it).is_some())
    }

    fn lane(&mut self, trial: Option<TrialId>) -> &mut Lane {
        &mut self.lanes[usize::from(self.is_of_visitor(trial))]
    }

    fn trial(&mut self, trial: TrialId) -> Option<&Trial> {
        self.lane(Some(trial)).trials.get(&trial)
    }
}

#[derive(Clone, Copy)]
enum Door {
    Udp,
    Tcp,
    Web,
}

impl Server {
    /// Makes the keys of the cases, which no parent knows and so need not be kept.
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
        let lane = |(trials, rate)| Lane {
            trials: Recent::new(trials),
            limiters: [rate; 3].map(Limiter::new),
            signing: vec![Default::default(); cases.len() + 1],
        };
        let state = State {
            lanes: [(MAX_STRANGERS, rate), (MAX_TRIALS, VISITORS_RATE * rate)].map(lane),
            connections: Limiter::new(2 * rate),
            signing: Default::default(),
            strangers_logged: Bucket::default(),
            log,
        };
        let zones =
            Zones { origin, name_server, addresses, challenges, own: Case::of_key(key), cases };
        let tested = zones.cases.iter().filter(|case| !is_control(&case.name));
        let tested =
            tested.filter_map(|case| CaseIndex::find(&case.name, |it| zones.place(it))).collect();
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

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a browser may connect, which costs a signature if it is for HTTPS.
    pub fn admits_connection(&self, client: IpAddr) -> bool {
        self.state().connections.admits(client, 1, (self.clock)())
    }

    fn admits(&self, door: Door, trial: Option<TrialId>, client: IpAddr, count: u32) -> bool {
        self.state().lane(trial).limiters[door as usize].admits(client, count, (self.clock)())
    }

    fn record(&self, trial: TrialId, client: IpAddr, what: What<'_>) {
        let client = if self.logs_addresses {
            IpNet::from(client.to_canonical())
        } else {
            network_of(client)
        };
        // Under the lock, so that the log is in the order of its times.
        let (mut state, now) = (self.state(), (self.clock)());
        let is_of_visitor = matches!(what, What::Start(_)) || state.is_of_visitor(Some(trial));
        let (milliseconds, known) =
            (now.as_millis() as u64, state.lanes[usize::from(is_of_visitor)].trials.entry(trial));
        let is_logged = is_of_visitor && !known.is_done();
        known.add(milliseconds, what, |case| self.zones.place(case));
        if is_logged || state.strangers_logged.has_room(now, STRANGERS_BURST) {
            state.strangers_logged.spend(now, STRANGERS_INTERVAL * (!is_logged).into());
            (state.log)(&Event { milliseconds, trial, client: &client.to_string(), what }.line());
        }
    }

    /// A reply that is held back could pass for a failure, or for validation. That is noted once
    /// for a trial that is known, so that a flood writes nothing.
    fn spoil(&self, trial: TrialId, client: IpAddr) {
        let is_new = self.state().trial(trial).is_some_and(|it| !it.is_limited() && !it.is_done());
        if is_new {
            self.record(trial, client, What::Limited);
        }
    }
}
