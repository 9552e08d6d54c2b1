//! Checks the probe's classes against clients whose resolvers are known.

use std::fs;
use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use dnsgauge_algorithms::Plan;
use dnsgauge_probe::report::Trials;
use dnsgauge_probe::{BASELINE, Class, Event, PADDED, POST_QUANTUM, STRIPPED, SetAside, TrialId};
use dnsgauge_wire::{Rcode, Type};
use serde::{Deserialize, Serialize};

use self::Behaviour::{Breaks, Ignores, Validates};
use super::settings::{Experiment, Progress};
use crate::error::Doing;
use crate::hierarchy::Hierarchy;
use crate::names::{PROBE_LOG, PROBE_SERVER, PROBE_ZONE, RESOLVER};
use crate::stub::{Stub, http_get};
use crate::{Lab, LabError, Question, ResolverKind, Sandbox, Tuning};

const CASES: [&str; 5] = [BASELINE, POST_QUANTUM, "ed25519", PADDED, STRIPPED];
const ED25519: u8 = 15;
const FIRST_PORT: u16 = 5301;

/// Unbound without TCP never answers for a large name, so a client must give up as stubs do.
const TIMEOUT: Duration = Duration::from_secs(3);

/// What a resolver is known to do with a case.
#[derive(Clone, Copy, PartialEq)]
enum Behaviour {
    Validates,
    Ignores,
    Breaks,
}

/// The resolvers, each with its behaviour in each case. The installed ones are assumed not to know
/// ML-DSA.
fn resolvers() -> [(&'static str, ResolverKind, Tuning, [Behaviour; 5]); 9] {
    use ResolverKind::{Bind, Builtin, Knot, Pdns, Unbound};
    let usual = Tuning::default();
    [
        ("ours", Builtin, usual, [Validates; 5]),
        (
            "strict",
            Builtin,
            Tuning { requires_post_quantum: true, ..usual },
            [Validates, Validates, Validates, Validates, Breaks],
        ),
        ("unbound", Unbound, usual, [Validates, Ignores, Validates, Validates, Validates]),
        ("bind", Bind, usual, [Validates, Ignores, Validates, Validates, Validates]),
        (
            "no-ed25519",
            Bind,
            Tuning { disabled_algorithm: Some(ED25519), ..usual },
            [Validates, Ignores, Ignores, Validates, Validates],
        ),
        ("no-validation", Unbound, Tuning { skips_validation: true, ..usual }, [Ignores; 5]),
        (
            "no-tcp",
            Unbound,
            Tuning { lacks_tcp: true, ..usual },
            [Validates, Breaks, Validates, Breaks, Breaks],
        ),
        // These two fetch the keys of ML-DSA, and then ignore them.
        ("knot", Knot, usual, [Validates, Ignores, Validates, Validates, Validates]),
        ("pdns", Pdns, usual, [Validates, Ignores, Validates, Validates, Validates]),
    ]
}

/// The clients that have two resolvers, as indexes into that list. Each resolver also has clients
/// that use it alone.
const PAIRS: [[usize; 2]; 12] = [
    [0, 2],
    [2, 0],
    [0, 5],
    [5, 0],
    [3, 4],
    [6, 0],
    [0, 7],
    [7, 0],
    [0, 8],
    [7, 5],
    [8, 5],
    [6, 8],
];

/// How the probe classified one kind of client, in one case.
#[derive(Serialize)]
pub struct Classified {
    /// The client's resolvers, in the order in which it asks them.
    pub resolvers: Vec<&'static str>,
    /// The case.
    pub algorithm: &'static str,
    /// The class that those resolvers should give.
    pub expected: &'static str,
    /// Each class that the log gave.
    pub found: Vec<&'static str>,
    /// The number of such clients.
    pub clients: u64,
    /// How many got the expected class.
    pub correct: u64,
}

/// What the experiment found.
pub struct Population {
    /// Each kind of client under each case.
    pub results: Vec<Classified>,
    /// The campaign's log.
    pub log: String,
    /// What was left out.
    pub warnings: Vec<String>,
}

/// A client goes on to its next resolver after SERVFAIL, which a validator gives for the bad name.
fn expected(chain: &[Behaviour]) -> Result<Class, SetAside> {
    let asked = chain.split(|&it| it == Ignores).next().unwrap_or_default();
    match (asked.contains(&Validates), asked.len() < chain.len()) {
        _ if chain.is_empty() => Err(SetAside::ControlFailed),
        (true, false) => Ok(Class::Supporting),
        (true, true) => Ok(Class::Mixed),
        (false, true) => Ok(Class::NotSupporting),
        (false, false) => Ok(Class::Failing),
    }
}

fn title(class: Result<Class, SetAside>) -> &'static str {
    match class {
        Ok(class) => class.title(),
        Err(SetAside::ControlFailed) => "set aside",
        Err(_) => "lost",
    }
}

/// Runs `queries` clients of each kind.
pub fn support(
    sandbox: &Sandbox,
    experiment: &Experiment,
    plan: &Plan,
    progress: Progress<'_>,
) -> Result<Population, LabError> {
    let hierarchy = Hierarchy::generate(experiment.spec()).with_probe(Vec::new());
    let (mut lab, all) = (Lab::start(sandbox, hierarchy, plan, experiment.setup())?, resolvers());
    let singles = (0..all.len()).map(|at| vec![at]);
    let (mut kinds, mut warnings) =
        (Vec::from_iter(singles.chain(PAIRS.map(Vec::from)).chain([vec![]])), Vec::new());
    for (at, &(name, kind, tuning, _)) in all.iter().enumerate() {
        match lab.add_resolver(kind, tuning, FIRST_PORT + at as u16) {
            Err(error @ LabError::Missing(..)) => {
                warnings.push(format!("clients of {name} are left out: {error}"));
                kinds.retain(|chain| !chain.contains(&at));
            }
            started => started?,
        }
    }
    let (mut visits, timeout) = (Vec::new(), TIMEOUT + 20 * experiment.setup().round_trip);
    for (done, chain) in kinds.iter().enumerate() {
        progress(done, kinds.len());
        let clients = || {
            (0..experiment.queries * experiment.repeats)
                .map(|_| visit(timeout, chain))
                .collect::<io::Result<Vec<_>>>()
        };
        visits.push(lab.near(clients).doing("visit its campaign")?);
    }
    let (log, mut trials) = (
        fs::read_to_string(lab.folder().join(PROBE_LOG)).doing("read its campaign's log")?,
        Trials::default(),
    );
    let mut events = log.lines().flat_map(Event::parse);
    events.try_for_each(|event| trials.add(&event))?;
    let mut results = Vec::new();
    for (chain, ids) in kinds.iter().zip(visits) {
        for (at, algorithm) in CASES.into_iter().enumerate() {
            let expected = title(expected(&Vec::from_iter(chain.iter().map(|&it| all[it].3[at]))));
            let mut found =
                Vec::from_iter(ids.iter().map(|&id| title(trials.class(id, algorithm))));
            let correct = found.iter().filter(|&&it| it == expected).count() as u64;
            found.sort_unstable();
            found.dedup();
            let resolvers = if chain.is_empty() {
                vec!["none"]
            } else {
                chain.iter().map(|&it| all[it].0).collect()
            };
            results.push(Classified {
                resolvers,
                algorithm,
                expected,
                found,
                clients: ids.len() as u64,
                correct,
            });
        }
    }
    Ok(Population { results, log, warnings })
}

/// Does what the campaign's script does in a browser.
fn visit(timeout: Duration, chain: &[usize]) -> io::Result<TrialId> {
    #[derive(Deserialize)]
    struct Start {
        trial: String,
        hosts: Vec<String>,
    }
    let get =
        |address: Ipv4Addr, host: &str, path: &str| http_get((address, 80).into(), host, path);
    let Start { trial, hosts } = serde_json::from_str(&get(PROBE_SERVER, PROBE_ZONE, "/start")?)?;
    let reach = |host: &str| {
        let (question, mut stub) =
            (Question::new(host.parse().map_err(io::Error::other)?, Type::A), Stub::new(timeout)?);
        let mut answers = chain.iter().filter_map(|&at| {
            stub.ask_at((RESOLVER, FIRST_PORT + at as u16).into(), &question).ok()
        });
        let answer = answers.find(|it| it.rcode != Rcode::SERVFAIL);
        let address =
            answer.and_then(|it| <[u8; 4]>::try_from(it.answer.first()?.records.first()).ok());
        address.map_or(Ok(()), |address| get(address.into(), host, "/").map(drop))
    };
    std::thread::scope(|scope| {
        let all = Vec::from_iter(hosts.iter().map(|host| scope.spawn(|| reach(host))));
        all.into_iter()
            .try_for_each(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    get(PROBE_SERVER, PROBE_ZONE, &format!("/done?{trial}"))?;
    TrialId::parse(&trial).ok_or(io::ErrorKind::InvalidData.into())
}
