//! Section 4 of Curtmola, Del Sorbo and Ateniese (2005), for any plans.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant, SystemTime};

use dnsgauge_algorithms::Plan;
use dnsgauge_net::resolver::{CACHE_BYTES, Counter};
use dnsgauge_net::sockets::fill_random;
use dnsgauge_sk::Credential;
use dnsgauge_wire::{Edns, Name, NameBuf, Type, USUAL_UDP_LIMIT};

use super::results::{Curve, Quantity, Results, quantities};
use super::settings::{Experiment, Progress, with_unsigned};
use crate::dnsperf::{LoadOptions, LoadResult, OUTSTANDING, check_installed};
use crate::hierarchy::{Hierarchy, paper_host, paper_mix, paper_zone};
use crate::{Lab, LabError, Question, Sandbox, Setup};

/// The share of queries that may fail. 2.11% of the paper's mix go to a lame delegation, and a
/// short sample may have more.
const MIX_FAILURES: f64 = 0.1;

/// The samples of each curve.
const POINTS: u32 = 40;

/// The paper's table 6: each TTL, the seconds of its full run, and what is measured.
const TTLS: [(u32, u32, [Quantity; 2]); 4] = [
    (1, 10, quantities!("ttl_1", "TTL 1 s": rate, traffic)),
    (10, 20, quantities!("ttl_10", "TTL 10 s": rate, traffic)),
    (25, 60, quantities!("ttl_25", "TTL 25 s": rate, traffic)),
    (60, 300, quantities!("ttl_60", "TTL 60 s": rate, traffic)),
];

struct Comparison<'a> {
    sandbox: &'a Sandbox,
    experiment: &'a Experiment,
    plan: &'a Plan,
    results: &'a mut Results,
}

/// Measures throughput, traffic, latency and memory under each plan, and for unsigned zones.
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

    fn add_load(&mut self, [rate, cpu]: [Quantity; 2], load: &LoadResult) {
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
            quantities!("uncached", "Resolver, uncached": rate, cpu),
            &lab.load(&hosts, OUTSTANDING)?,
        );
        let each = lab.metric(CACHE_BYTES)?.map(|bytes| bytes as f64 / hosts.len() as f64);
        let cached =
            lab.run_dnsperf(LoadOptions { seconds: self.seconds(), ..LoadOptions::new(&hosts) })?;
        self.add_load(quantities!("cached", "Resolver, cached": rate, cpu), &cached);
        let missing = hosts
            .iter()
            .filter_map(|host| Some(Question::new(host.name.name().child(b"x")?, Type::A)));
        self.add_load(
            quantities!("missing", "Resolver, missing names": rate, cpu),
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
            (paper_zone(Some("ee")), quantities!("authoritative", "Authoritative": rate, cpu)),
            (paper_zone(None), quantities!("referral", "Referral": rate, cpu)),
        ] {
            let ticket = lab.keyring.issue(zone.name(), [0; 8], now, u32::MAX, fill_random);
            let load = self.load_server(lab, zone, &hosts, ticket.and_then(Credential::of))?;
            self.add_load(quantities, &load);
        }
        for zone in [Name::ROOT.to_buf(), paper_zone(None)] {
            if let Some(key) = lab.keyring.bootstrap(zone.name()) {
                let (request, question) = (
                    Credential::request(zone.name(), &key.dnskey()),
                    Question::new(zone.clone(), Type::SOA),
                );
                let load = self.load_server(lab, zone, &[question], request)?;
                self.add_load(
                    quantities!("first_certificate", "First certificates": rate, cpu),
                    &load,
                );
            }
        }
        Ok(())
    }

    /// Puts load on a zone's server. dnsperf counts a truncated response as an answer, so TCP is
    /// used where responses do not fit UDP.
    fn load_server(
        &mut self,
        lab: &mut Lab<'_>,
        zone: NameBuf,
        questions: &[Question],
        credential: Option<Credential>,
    ) -> Result<LoadResult, LabError> {
        let target =
            lab.placement.server_of(&zone).ok_or_else(|| LabError::NoServer(zone.clone()))?;
        let sample = Question {
            edns: Some(Edns::new(USUAL_UDP_LIMIT, true)),
            zone: Some(zone),
            ..questions[0].clone()
        };
        let over_tcp = lab.ask([&sample].into_iter())?.tcp_fallbacks > 0;
        if over_tcp {
            self.results.warn(format!(
                "under {}, responses do not fit UDP, so servers are measured over one TCP connection",
                self.plan
            ));
        }
        let option = credential.map(|it| it.option(Default::default()));
        lab.run_dnsperf(LoadOptions {
            target,
            seconds: self.seconds(),
            dnssec_ok: true,
            over_tcp,
            sk: option.as_deref(),
            ..LoadOptions::new(questions)
        })
    }

    /// Figure 4: one query after another, with only the delegations and keys of the zone cached.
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
            let options = LoadOptions {
                seconds: Some(seconds),
                failures: MIX_FAILURES,
                ..LoadOptions::new(&questions)
            };
            let load = scope.spawn(move || (lab.run_dnsperf(options), drop(running)).0);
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
