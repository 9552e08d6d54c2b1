//! `dnsgauge zone forecast`

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueEnum, value_parser};
use dnsgauge_algorithms::{KeyScheme, Operation, Plan};
use dnsgauge_forecast::{Fetches, SignerSoftware, SigningCost, about_key_sizes};
use dnsgauge_signing::{Key, SignError, Signer};
use dnsgauge_software::StatedServer;
use dnsgauge_wire::{RrSet, Validity};
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::{Denial, Stripped, strip};
use dnsgauge_zone::out_of_band::{Hosting, Location};
use dnsgauge_zone::sizes::{Outline, plan_of_keys};

use super::key_urls::KeyUrls;
use super::{DenialFlags, NSEC3_DROPPED, ZoneFile, period};
use crate::cli::algorithms::UserAlgorithms;
use crate::cli::number_from;
use crate::cli::output::FullOutput;
use crate::cli::progress::{Bar, during};
use crate::error::{Error, Failure};
use crate::hosts;
use crate::report::{PlanForecast, ZoneFacts, ZoneForecast, ZoneKeyFetches};

/// What an unsigned zone is taken to roll its algorithm from.
const COMMONEST_PLAN: &str = "ecdsap256";

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    zone: ZoneFile,
    /// A plan to forecast; `current` is the zone with its own keys and denial; repeatable
    #[arg(long = "plan", value_name = "PLAN")]
    plans: Vec<String>,
    /// The plan that an algorithm rollover starts from [default: the zone's own, or ecdsap256]
    #[arg(long, value_name = "PLAN")]
    from: Option<String>,
    #[command(flatten)]
    denial: DenialFlags,
    /// The largest reply over UDP
    #[arg(long, value_name = "BYTES", default_value_t = 1232, value_parser = value_parser!(u16).range(512..))]
    udp_limit: u16,
    /// The authoritative server, with its default settings: nsd, knot, bind or pdns [default: one
    /// with minimal responses]
    #[arg(long, value_name = "NAME[:VERSION]")]
    server: Option<StatedServer>,
    /// Whose costs to use [default: reference, and `here` with --measure]
    #[arg(long, value_name = "NAME|FILE|here")]
    host: Option<PathBuf>,
    /// The program that signs [default: bind, and dnsgauge with --measure]
    #[arg(long, value_enum, ignore_case = true)]
    signer: Option<SignerName>,
    /// How many cores sign [default: 1, and all of this machine's with --measure]
    #[arg(long, value_name = "N", value_parser = number_from(0.001..=1e6))]
    cores: Option<f64>,
    /// Also sign for real on all cores, in memory, and time it
    #[arg(long)]
    measure: bool,
    #[command(flatten)]
    urls: KeyUrls,
    /// For an oob: plan, how many validating resolvers ask for the zone
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    resolvers: u32,
    /// And how long each keeps a key, until it restarts or the key is rolled
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = period)]
    key_kept: u32,
    #[command(flatten)]
    algorithms: UserAlgorithms,
    #[command(flatten)]
    output: FullOutput,
}

#[derive(Clone, Copy, ValueEnum)]
enum SignerName {
    Bind,
    Knot,
    Opendnssec,
    Dnsgauge,
}

impl Arguments {
    fn signer(&self) -> SignerSoftware {
        let usual = if self.measure { SignerName::Dnsgauge } else { SignerName::Bind };
        match self.signer.unwrap_or(usual) {
            SignerName::Bind => SignerSoftware::Bind,
            SignerName::Knot => SignerSoftware::Knot,
            SignerName::Opendnssec => SignerSoftware::OpenDnssec,
            SignerName::Dnsgauge => SignerSoftware::Dnsgauge,
        }
    }
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let mut analyzer = arguments.algorithms.with_plans(&arguments.plans)?;
    analyzer = arguments
        .host
        .as_deref()
        .or(arguments.measure.then_some("here".as_ref()))
        .into_iter()
        .try_fold(analyzer, |it, host| it.host(host))?;
    let parse = |text| Plan::parse(text, &analyzer.catalogue).map_err(Failure::Plan);
    let from = arguments.from.as_deref().map(parse).transpose()?;
    arguments.output.check([&arguments.zone.file], None)?;
    let (mut zone, mut warnings) = arguments.zone.load()?;
    let (facts, stripped, denial) =
        (ZoneFacts::of(&zone), strip(&mut zone), arguments.denial.denial());
    let current = plan_of_keys(stripped.roles().map(|key| key.0.data()));
    let is_signed_now = current.as_ref().is_some_and(|plan| *plan != Plan::Unsigned);
    // A zone with keys and no signatures is a signer's input, and is signed with those keys.
    let published_keys = || stripped.keys.iter().flat_map(RrSet::records);
    let own_plan = match is_signed_now {
        true => Some(Plan::Current),
        false => plan_of_keys(published_keys()).filter(|plan| *plan != Plan::Unsigned),
    };
    let before = from.filter(|plan| *plan != Plan::Current).or(own_plan);
    let before = before.unwrap_or(parse(COMMONEST_PLAN)?);
    // What signing today's zone costs follows from the keys that really sign it.
    let signers = stripped.roles().filter(|key| key.1.is_some_and(|role| role.signs(false)));
    let signers = signers.filter_map(|key| Some(KeyScheme::Single(key.0.algorithm()?.into())));
    let today = current
        .as_ref()
        .map(|_| if is_signed_now { Plan::Signed(signers.collect()) } else { Plan::Unsigned });
    let named = if analyzer.plans.is_empty() {
        Plan::defaults(&analyzer.catalogue)
    } else {
        analyzer.plans.clone()
    };
    let named = match arguments.urls.given()?.map(|it| it.location_bytes()) {
        Some(bytes) => named.into_iter().map(|plan| plan.with_location_bytes(bytes)).collect(),
        None => named,
    };
    warnings.extend(named.iter().filter_map(about_key_sizes));
    let key_ttl = stripped.keys.as_ref().map_or(zone.soa().ttl, |keys| keys.ttl);
    let key_fetches = |plan: &Plan| {
        let within =
            |seconds: u32| Fetches::new(plan, arguments.resolvers.into(), seconds.max(1).into());
        plan.has_keys_out_of_band().then(|| ZoneKeyFetches {
            mean: within(arguments.key_kept.max(key_ttl)),
            after_rollover: within(key_ttl),
            assumed_resolvers: arguments.resolvers,
            assumed_kept_seconds: arguments.key_kept.max(key_ttl),
        })
    };
    let mut plans = Vec::new();
    for plan in &named {
        match if *plan == Plan::Current { today.as_ref() } else { Some(plan) } {
            Some(resolved) => plans.push((plan, resolved)),
            None => warnings.push(
                "the zone has a key of an unknown algorithm, so `current` is left out".into(),
            ),
        }
    }
    let needed = plans.iter().flat_map(|plan| plan.1.algorithms()).cloned();
    let host =
        analyzer.host.with(&[Operation::Sign], needed.chain([SignerSoftware::yardstick()]))?;
    let (signer, server) = (arguments.signer(), arguments.server.map(|stated| stated.server));
    warnings.extend(arguments.server.and_then(|stated| stated.about_version()));
    let cores =
        arguments.cores.unwrap_or(if arguments.measure { hosts::cores() as f64 } else { 1.0 });

    let (mut outlines, mut forecasts) = (Vec::<(_, Outline)>::new(), Vec::new());
    for &(named, plan) in &plans {
        let (label, own) =
            (named.to_string(), if *named == Plan::Current { &stripped.denial } else { &denial });
        let denial = (*plan != Plan::Unsigned).then_some(own);
        // An unsigned zone's CDS and CDNSKEY records stay for as long as its keys do.
        let keeps_cds =
            *named == Plan::Current && !stripped.was_signed && !stripped.for_parent.is_empty();
        let kind = (denial, keeps_cds);
        if outlines.iter().all(|known| known.0 != kind) {
            let mut zone = zone.clone();
            if keeps_cds {
                stripped.restore_for_parent(&mut zone);
            }
            let mut bar = Bar::new();
            let mut progress = |done, names| bar.steps(done, names);
            let outline = Outline::new(zone, &stripped, denial, &mut progress);
            outlines.push((kind, outline.map_err(|it| Failure::Sign(it.into()))?));
        }
        let Some((_, outline)) = outlines.iter().find(|known| known.0 == kind) else { continue };
        let measured = denial
            .filter(|_| arguments.measure)
            .map(|denial| measure(&zone, &stripped, plan, denial));
        let measured = measured.and_then(|result| {
            result.map_err(|why| warnings.push(format!("{label} is not measured: {why}"))).ok()
        });
        forecasts.push(PlanForecast {
            plan: label,
            sizes: outline.sizes(named, &before, &stripped, arguments.udp_limit.into(), server),
            cost: SigningCost::new(plan, outline.signed_sets(), signer, &host, cores),
            measured_seconds: measured,
            key_fetches: current
                .as_ref()
                .filter(|_| *named == Plan::Current)
                .or(Some(plan))
                .and_then(key_fetches),
        });
    }
    if plans.iter().any(|plan| !plan.0.schemes().is_empty()) {
        let drops_nsec3 = stripped.denial != denial && denial == Denial::Nsec;
        warnings.extend(drops_nsec3.then(|| NSEC3_DROPPED.into()));
        if let count @ 3.. = published_keys().count() {
            warnings.push(format!(
                "the zone publishes {count} keys, and plans have one for each role; --details shows their rollovers"
            ));
        }
    }
    let unknown = Vec::from_iter(
        forecasts.iter().filter(|it| it.cost.signing_seconds.is_none()).map(|it| it.plan.as_str()),
    );
    warnings.extend(
        (!unknown.is_empty())
            .then(|| format!("host {} has no signing rate for {}", host.name, unknown.join(", "))),
    );
    let report = ZoneForecast {
        zone: facts,
        forecasts,
        current_plan: current.as_ref().map(|plan| plan.to_string()),
        rollover_from: current
            .as_ref()
            .filter(|_| before == Plan::Current)
            .unwrap_or(&before)
            .to_string(),
        denial: denial.name(),
        udp_limit: arguments.udp_limit,
        server: server.map(|server| server.name),
        signer,
        host: host.name,
        cores,
        warnings,
    };
    arguments.output.print(&report, None)
}

/// The seconds that the signatures alone take.
fn measure(
    zone: &Zone,
    stripped: &Stripped,
    plan: &Plan,
    denial: &Denial,
) -> Result<f64, SignError> {
    let nowhere = Location { url: "https://keys.invalid".into(), hints: Vec::new() };
    let hosting = Hosting { folders: vec![nowhere], padded_to: 0 };
    let keys = during("making keys", || Key::generate_all(plan, &[], &hosting))?;
    let mut zone = zone.clone();
    let signer =
        Signer::new(zone.origin(), &keys, Validity { inception: 0, expiration: 1, jitter: 0 });
    during("making the chain of denial", || signer.prepare(&mut zone, stripped, &[], denial))?;
    let (names, mut bar, started) = (zone.nodes().len(), Bar::new(), Instant::now());
    signer.sign_and_discard(&zone, &mut |done| bar.steps(done, names))?;
    Ok(started.elapsed().as_secs_f64())
}
