//! Section 4 of Curtmola, Del Sorbo and Ateniese (2005), for any plans.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant, SystemTime};

use dnsgauge_algorithms::Plan;
use dnsgauge_net::resolver::{CACHE_BYTES, Counter};
use dnsgauge_net::sockets::fill_random;
use dnsgauge_sk::Credential;
use dnsgauge_wire::{Edns, Name, NameBuf, Type, USUAL_UDP_LIMIT};

use super::costs::with_unsigned;
use super::{Curve, Experiment, Progress, Quantity, Results};
use crate::dnsperf::{Drive, Load, OUTSTANDING, check_installed};
use crate::hierarchy::{Hierarchy, paper_host, paper_mix, paper_zone};
use crate::{Lab, LabError, Question, Sandbox, Setup};

/// The mix has 2.11% of lame names, and a short one may have more.
const MIX_FAILURES: f64 = 0.1;

/// The samples of each curve.
const POINTS: u32 = 40;

/// A rate, and the CPU time of the program that is asked.
macro_rules! throughput {
    ($key:literal, $title:literal) => {
        [
            Quantity::new(
                concat!($key, "_queries_per_second"),
                concat!($title, ": queries per second"),
            ),
            Quantity::new(
                concat!($key, "_cpu_microseconds_per_query"),
                concat!($title, ": CPU per query, in µs"),
            ),
        ]
    };
}

/// A TTL, the seconds of its full run, and its quantities.
macro_rules! ttl {
    ($ttl:literal, $seconds:literal) => {
        (
            $ttl,
            $seconds,
            [
                Quantity::new(
                    concat!("ttl_", $ttl, "_queries_per_second"),
                    concat!("TTL ", $ttl, " s: queries per second"),
                ),
                Quantity::new(
                    concat!("ttl_", $ttl, "_upstream_bytes_per_second"),
                    concat!("TTL ", $ttl, " s: upstream bytes per second"),
                ),
            ],
        )
    };
}

/// Table 6
const TTLS: [(u32, u32, [Quantity; 2]); 4] =
    [ttl!(1, 10), ttl!(10, 20), ttl!(25, 60), ttl!(60, 300)];

struct Comparison<'a> {
    sandbox: &'a Sandbox,
    experiment: &'a Experiment,
    plan: &'a Plan,
    results: &'a mut Results,
}

/// Measures throughput, traffic, latency and memory under each plan, and under none.
pub fn compare(
    sandbox: &Sandbox,
    experiment: &Experiment,
    plans: &[Plan],
    progress: Progress<'_>,
) -> Result<Results, LabError> {
    check_installed()?;
    let (plans, mut results) = (with_unsigned(plans), Results::default());
    let ttls = &TTLS[..if experiment.full { 4 } else { 2 }];
    let mut done = 0;
    // Plans take turns, so that a machine whose speed drifts favours none.
    for repeat in 0..experiment.repeats {
        for plan in &plans {
            progress(done, experiment.repeats * plans.len());
            done += 1;
            let mut it = Comparison { sandbox, experiment, plan, results: &mut results };
            let mut lab = it.start(None, Duration::ZERO)?;
            it.resolver(&mut lab)?;
            it.servers(&mut lab)?;
            it.mix(&mut lab, repeat == 0)?;
            drop(lab);
            it.latency()?;
            // Each is an average of many TTLs already, and together they take minutes.
            for &(ttl, seconds, quantities) in ttls.iter().filter(|_| repeat == 0) {
                it.over_time(ttl, if experiment.full { seconds } else { 3 }, quantities)?;
            }
        }
    }
    Ok(results)
}

impl<'a> Comparison<'a> {
    fn start(&self, ttl: Option<u32>, round_trip: Duration) -> Result<Lab<'a>, LabError> {
        let hierarchy =
            Hierarchy::of_paper(if round_trip.is_zero() { self.experiment.hosts } else { 10 });
        let hierarchy = ttl.into_iter().fold(hierarchy, Hierarchy::with_ttl);
        Lab::start(
            self.sandbox,
            hierarchy,
            self.plan,
            Setup { round_trip, ..self.experiment.setup() },
        )
    }

    fn add(&mut self, quantity: Quantity, value: Option<f64>) {
        self.results.add(self.plan, quantity, value, None);
    }

    fn add_load(&mut self, [rate, cpu]: [Quantity; 2], load: &Load) {
        self.add(rate, Some(load.per_second()));
        self.add(cpu, Some(load.cpu_microseconds()));
    }

    fn add_curve(&mut self, title: String, [x, y]: [&'static str; 2], points: Vec<(f64, f64)>) {
        self.results.curves.push(Curve { plan: self.plan.to_string(), title, x, y, points });
    }

    fn hosts(&self) -> Vec<Question> {
        (0..self.experiment.hosts).map(|it| Question::new(paper_host(it), Type::A)).collect()
    }

    fn seconds(&self) -> Option<u32> {
        Some(if self.experiment.full { 5 } else { 1 })
    }

    /// Table 2, and the names that do not exist of section 4.3.4.
    fn resolver(&mut self, lab: &mut Lab<'_>) -> Result<(), LabError> {
        let hosts = self.hosts();
        self.add_load(
            throughput!("uncached", "Resolver, uncached"),
            &lab.load(&hosts, OUTSTANDING)?,
        );
        let each = lab.metric(CACHE_BYTES)?.map(|bytes| bytes as f64 / hosts.len() as f64);
        let cached = lab.drive(Drive { seconds: self.seconds(), ..Drive::new(&hosts) })?;
        self.add_load(throughput!("cached", "Resolver, cached"), &cached);
        let missing = hosts
            .iter()
            .filter_map(|host| Some(Question::new(host.name.name().child(b"x")?, Type::A)));
        self.add_load(
            throughput!("missing", "Resolver, missing names"),
            &lab.load(&Vec::from_iter(missing), OUTSTANDING)?,
        );
        self.add(Quantity::new("cache_bytes_per_name", "Cache: bytes per name").inferred(), each);
        Ok(())
    }

    /// Table 3 and section 4.3.3.
    fn servers(&mut self, lab: &mut Lab<'_>) -> Result<(), LabError> {
        let (hosts, now) =
            (self.hosts(), SystemTime::UNIX_EPOCH.elapsed().map_or(0, |it| it.as_secs() as u32));
        for (zone, quantities) in [
            (paper_zone(Some("ee")), throughput!("authoritative", "Authoritative")),
            (paper_zone(None), throughput!("referral", "Referral")),
        ] {
            let ticket = lab.keyring.issue(zone.name(), [0; 8], now, u32::MAX, fill_random);
            let load = self.drive_server(lab, zone, &hosts, ticket.and_then(Credential::of))?;
            self.add_load(quantities, &load);
        }
        for zone in [Name::ROOT.to_buf(), paper_zone(None)] {
            if let Some(key) = lab.keyring.bootstrap(zone.name()) {
                let (request, question) = (
                    Credential::request(zone.name(), &key.dnskey()),
                    Question::new(zone.clone(), Type::SOA),
                );
                let load = self.drive_server(lab, zone, &[question], request)?;
                self.add_load(throughput!("first_certificate", "First certificates"), &load);
            }
        }
        Ok(())
    }

    /// dnsperf takes a truncated reply for an answer, so where replies do not fit it uses TCP.
    fn drive_server(
        &mut self,
        lab: &mut Lab<'_>,
        zone: NameBuf,
        questions: &[Question],
        credential: Option<Credential>,
    ) -> Result<Load, LabError> {
        let target = lab
            .placement
            .server_of(&zone)
            .ok_or(LabError::Unusable(format!("{zone} has no server")))?;
        let sample = Question {
            edns: Some(Edns::new(USUAL_UDP_LIMIT, true)),
            zone: Some(zone),
            ..questions[0].clone()
        };
        let over_tcp = lab.ask([&sample].into_iter())?.tcp_fallbacks > 0;
        if over_tcp {
            self.results.warn(format!(
                "under {}, replies do not fit UDP, so servers are measured over one TCP connection",
                self.plan
            ));
        }
        let option = credential.map(|it| it.option(Default::default()));
        lab.drive(Drive {
            target,
            seconds: self.seconds(),
            dnssec_ok: true,
            over_tcp,
            sk: option.as_deref(),
            ..Drive::new(questions)
        })
    }

    /// Figure 4: one query after another, from a cache that holds only the way to the zone.
    fn mix(&mut self, lab: &mut Lab<'_>, draws: bool) -> Result<(), LabError> {
        let questions = paper_mix(self.experiment.hosts, self.experiment.seed);
        lab.restart_resolver()?;
        lab.check_validation()?;
        let (bytes, fallbacks) = (lab.upstream_bytes()?, lab.metric(Counter::Fallbacks.name())?);
        let (mut points, mut asked, mut sent) = (vec![(0.0, 0.0)], 0.0, 0.0);
        for part in questions.chunks(questions.len().div_ceil(POINTS as usize)) {
            asked += lab.ask(part.iter())?.exchanges as f64;
            sent = (lab.upstream_bytes()? - bytes) as f64;
            points.push((asked, sent));
        }
        self.add(
            Quantity::new("mix_upstream_bytes_per_query", "Mix: upstream bytes per query"),
            Some(sent / asked),
        );
        let fallbacks = lab
            .metric(Counter::Fallbacks.name())?
            .zip(fallbacks)
            .map(|(after, before)| (after - before) as f64);
        self.add(
            Quantity::new("mix_upstream_tcp_fallbacks", "Mix: upstream TCP fallbacks"),
            fallbacks,
        );
        if draws {
            self.add_curve("Traffic by queries".into(), ["queries", "upstream bytes"], points);
        }
        Ok(())
    }

    /// Table 7. The resolver holds the root's certificate or keys, and nothing else.
    fn latency(&mut self) -> Result<(), LabError> {
        let mut lab =
            self.start(None, self.experiment.setup().round_trip.max(Duration::from_micros(1)))?;
        let mut times = Vec::new();
        for _ in 0..if self.experiment.full { 9 } else { 3 } {
            lab.restart_resolver()?;
            lab.ask([&Question::new(Name::ROOT.to_buf(), Type::SOA)].into_iter())?;
            times.push(lab.time_check()?);
        }
        times.sort();
        self.add(
            Quantity::new("cold_latency_seconds", "Cold latency, in seconds"),
            Some(times[times.len() / 2].as_secs_f64()),
        );
        Ok(())
    }

    /// Figure 3 and table 6: the mix again and again, while records expire.
    fn over_time(
        &mut self,
        ttl: u32,
        seconds: u32,
        [rate, traffic]: [Quantity; 2],
    ) -> Result<(), LabError> {
        let (mut lab, questions) = (
            self.start(Some(ttl), Duration::ZERO)?,
            paper_mix(self.experiment.hosts, self.experiment.seed),
        );
        lab.restart_resolver()?;
        let (lab, started, (running, ended)) = (&lab, Instant::now(), channel::<()>());
        let sample = move || {
            Ok::<_, LabError>((started.elapsed().as_secs_f64(), lab.upstream_bytes()? as f64))
        };
        let mut samples = vec![sample()?];
        let load = std::thread::scope(|scope| {
            let drive =
                Drive { seconds: Some(seconds), failures: MIX_FAILURES, ..Drive::new(&questions) };
            let load = scope.spawn(move || (lab.drive(drive), drop(running)).0);
            while ended.recv_timeout(Duration::from_secs(seconds.into()) / POINTS)
                == Err(RecvTimeoutError::Timeout)
            {
                samples.push(sample()?);
            }
            load.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        self.add(rate, Some(load.per_second()));
        self.add(traffic, Some((sample()?.1 - samples[0].1) / load.seconds));
        let points = samples
            .windows(2)
            .map(|pair| (pair[1].0, (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0)));
        self.add_curve(
            format!("Traffic with a TTL of {ttl} s"),
            ["seconds", "upstream bytes per second"],
            points.collect(),
        );
        Ok(())
    }
}
