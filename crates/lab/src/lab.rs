//! One running hierarchy with its resolver.

use std::fs;
use std::io;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use dnsgauge_algorithms::Plan;
use dnsgauge_net::resolver::Counter;
use dnsgauge_sk::Keyring;
use dnsgauge_wire::{Name, NameBuf, Rcode, Record, Response, Type, flag};
use dnsgauge_zone::text::write_record;

use crate::error::Doing;
use crate::hierarchy::{Hierarchy, Placement, ServerInstance};
use crate::names::{KEY_SERVER, METRICS, PROBE_LOG, PROBE_SERVER, PROBE_ZONE, RESOLVER};
use crate::network::{Impairment, Network, Tap};
use crate::programs::{Process, ResolverSetting, probe};
use crate::stub::{Stub, TIMEOUT, http_get};
use crate::{
    KeySetup, LabError, Question, ResolverKind, Sandbox, ServerKind, Setup, Totals, Tuning,
};

/// The timeout of each query that checks whether a program has started.
const POLL_TIMEOUT: Duration = Duration::from_millis(50);

/// A running lab. Dropping it stops all of its programs. A sandbox holds one lab at a time.
pub struct Lab<'a> {
    sandbox: &'a Sandbox,
    setup: Setup,
    plan: String,
    check: Question,
    anchor: Vec<Record>,
    pub(crate) keyring: Keyring,
    pub(crate) placement: Placement,
    resolver: Option<Process>,
    servers: Vec<Process>,
    tap: Option<Tap>,
    dnstap: Option<PathBuf>,
    settings: Vec<ResolverSetting>,
    network: Network,
    folder: PathBuf,
}

impl<'a> Lab<'a> {
    /// Signs the zones, starts their servers, and makes sure that the resolver validates.
    ///
    /// The resolver is then stopped, so that it starts cold for whatever is measured.
    pub fn start(
        sandbox: &'a Sandbox,
        mut hierarchy: Hierarchy,
        plan: &Plan,
        setup: Setup,
    ) -> Result<Self, LabError> {
        let setup =
            Setup { sign_on_the_fly: setup.sign_on_the_fly && *plan != Plan::Unsigned, ..setup };
        setup.resolver.program(sandbox)?;
        setup.servers.program(sandbox)?;
        if matches!(plan, Plan::Symmetric(_))
            && (setup.servers != ServerKind::Builtin || setup.sign_on_the_fly)
        {
            return Err(LabError::SkUnsupported(plan.to_string()));
        }
        let folder = sandbox.folder.join("lab");
        _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder).doing("write its files")?;
        if setup.full_responses {
            hierarchy.use_full_responses();
        }
        let placement = hierarchy.place();
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as u32);
        let campaign = hierarchy.probe.take();
        if campaign.is_some() {
            probe::delegate(&mut hierarchy, *plan != Plan::Unsigned, now, &folder)?;
        }
        let (anchor, keyring) = hierarchy.sign(plan, setup, now, &folder)?;
        for (name, records) in [("root.hints", &placement.hints), ("root.ds", &anchor)] {
            let mut text = String::new();
            records.iter().for_each(|it| {
                write_record(it.owner.name(), it.ttl, it.rtype, &it.data, &mut text)
            });
            fs::write(folder.join(name), text).doing("write its files")?;
        }
        let addresses = Vec::from_iter(
            placement
                .sites
                .iter()
                .flat_map(|site| site.addresses.clone())
                .chain([KEY_SERVER, PROBE_SERVER]),
        );
        let key_round_trip = setup.keys.round_trip.unwrap_or(setup.round_trip);
        let impairment = Impairment {
            round_trip: setup.round_trip,
            key_round_trip,
            loss: setup.loss,
            seed: setup.seed,
            blocks_tcp: setup.blocks_tcp,
        };
        let network = Network::new(&addresses, impairment).doing("make its veth links")?;
        let start = |site| {
            let command =
                setup.servers.command(sandbox, site, &hierarchy, &keyring, setup, &folder)?;
            Process::start(&format!("server-{}", site.addresses[0]), command, &folder, &network.far)
        };
        let mut servers = placement.sites.iter().map(start).collect::<Result<Vec<_>, _>>()?;
        for (server, site) in servers.iter_mut().zip(&placement.sites) {
            wait_for_zones(server, setup.servers, site, &network)?;
        }
        let has_keys = plan.has_keys_out_of_band();
        let check = Question::new(hierarchy.check.0, hierarchy.check.1);
        let plan = plan.to_string();
        let mut lab = Self {
            sandbox,
            setup,
            plan,
            check,
            anchor,
            keyring,
            placement,
            resolver: None,
            servers,
            tap: None,
            dnstap: None,
            settings: Vec::new(),
            network,
            folder,
        };
        if let Some(algorithms) = campaign {
            lab.start_server(
                "probe-server",
                probe::command(sandbox, &algorithms, &lab.folder)?,
                PROBE_SERVER,
            )?;
        }
        if has_keys {
            lab.start_key_server(KeySetup { is_withheld: false, ..setup.keys })?;
        }
        lab.restart_resolver()?;
        lab.check_validation()?;
        lab.resolver = None;
        if has_keys && setup.keys.is_withheld {
            lab.servers.pop();
            lab.start_key_server(setup.keys)?;
        }
        lab.network.impair();
        Ok(lab)
    }

    fn start_key_server(&mut self, keys: KeySetup) -> Result<(), LabError> {
        self.start_server("key-server", keys.command(self.sandbox, &self.folder)?, KEY_SERVER)
    }

    fn start_server(
        &mut self,
        name: &str,
        command: Command,
        address: Ipv4Addr,
    ) -> Result<(), LabError> {
        let mut server = Process::start(name, command, &self.folder, &self.network.far)?;
        let mut stub = self.near(|| Stub::new(POLL_TIMEOUT)).doing("open a socket")?;
        server.wait_until(|| stub.ask(address, &self.check).is_ok())?;
        self.servers.push(server);
        Ok(())
    }

    /// Starts the resolver with an empty cache.
    pub fn restart_resolver(&mut self) -> Result<(), LabError> {
        self.resolver = None;
        self.resolver = Some(self.start_resolver("resolver", self.setup, 53)?);
        Ok(())
    }

    /// Starts an additional resolver on another port.
    pub(crate) fn add_resolver(
        &mut self,
        resolver: ResolverKind,
        tuning: Tuning,
        port: u16,
    ) -> Result<(), LabError> {
        let setup = Setup { resolver, tuning, ..self.setup };
        self.servers.push(self.start_resolver(&format!("resolver-{port}"), setup, port)?);
        Ok(())
    }

    fn start_resolver(&self, name: &str, setup: Setup, port: u16) -> Result<Process, LabError> {
        let command = setup.resolver.command(
            self.sandbox,
            &self.anchor,
            setup,
            &self.settings,
            (port, self.dnstap.as_deref()),
            &self.folder,
        )?;
        let mut resolver = Process::start(name, command, &self.folder, &self.network.near)?;
        if setup.resolver == ResolverKind::Bind {
            resolver.wait_for_bind()?;
        }
        // A query would show in the capture, so the kernel's table of sockets is read instead.
        let ending = format!(":{port:04X}");
        let is_listening = |table: String| {
            let mut rows = table.lines().map(|line| Vec::from_iter(line.split_whitespace()));
            rows.any(
                |row| matches!(row[..], [_, local, _, "07" | "0A", ..] if local.ends_with(&ending)),
            )
        };
        let table = if setup.tuning.lacks_tcp {
            "/proc/thread-self/net/udp"
        } else {
            "/proc/thread-self/net/tcp"
        };
        resolver.wait_until(|| self.near(|| fs::read_to_string(table)).is_ok_and(is_listening))?;
        Ok(resolver)
    }

    /// Checks that the resolver validates. One that does not know an algorithm still answers, but
    /// without AD.
    pub(crate) fn check_validation(&mut self) -> Result<(), LabError> {
        self.time_check().map(drop)
    }

    /// Makes that check, and returns how long the answer took.
    pub(crate) fn time_check(&mut self) -> Result<Duration, LabError> {
        self.time(&self.check.clone())
    }

    /// Times one question, and checks that its answer validates.
    pub(crate) fn time(&mut self, question: &Question) -> Result<Duration, LabError> {
        let mut elapsed = Duration::ZERO;
        let asked = self.near(|| {
            let (mut stub, started) = (Stub::new(self.timeout())?, Instant::now());
            stub.ask(RESOLVER, question).inspect(|_| elapsed = started.elapsed())
        });
        let how = match asked {
            Ok(it)
                if it.rcode == Rcode::NOERROR
                    && (it.has(flag::AD)
                        || self.anchor.is_empty()
                        || self.setup.tuning.skips_validation) =>
            {
                return Ok(elapsed);
            }
            Ok(Response { rcode: Rcode::NOERROR, .. }) => "without AD".into(),
            Ok(Response { rcode, .. }) => format!("with rcode {}", rcode.0),
            Err(error) => format!("with nothing ({error})"),
        };
        self.check_running()?;
        let (resolver, name) =
            (self.setup.resolver.title(self.sandbox)?, question.name.to_string());
        Err(LabError::NotValidated { resolver, name, how, plan: self.plan.clone() })
    }

    /// From its next start, the resolver sends dnstap to `dnstap.sock` in the lab's folder.
    pub fn use_dnstap(&mut self) {
        self.dnstap = Some(self.folder.join("dnstap.sock"));
    }

    /// From its next start, an installed resolver has these settings.
    pub fn configure_resolver(&mut self, settings: &[ResolverSetting]) {
        self.settings = settings.to_vec();
    }

    /// Starts to capture every packet.
    pub fn start_capture(&mut self) -> Result<(), LabError> {
        self.tap = Some(self.near(Tap::start).doing("capture packets")?);
        Ok(())
    }

    /// Stops capturing. Returns the pcap file, and how many packets it lacks.
    pub fn finish_capture(&mut self) -> Result<(Vec<u8>, u64), LabError> {
        self.tap.take().map_or(Ok(Default::default()), Tap::finish).doing("capture packets")
    }

    /// Runs a command beside the resolver, and returns its exit status.
    pub fn run(&self, command: &mut Command) -> Result<u8, LabError> {
        let root =
            self.placement.server_of(&Name::ROOT.to_buf()).map(|address| address.to_string());
        command
            .env("DNSGAUGE_RESOLVER", RESOLVER.to_string())
            .env("DNSGAUGE_NAME", self.check.name.to_string());
        command
            .env("DNSGAUGE_ROOT_SERVER", root.unwrap_or_default())
            .env("DNSGAUGE_LAB", &self.folder);
        command
            .env("DNSGAUGE_PROBE_ZONE", PROBE_ZONE)
            .env("DNSGAUGE_PROBE_LOG", self.folder.join(PROBE_LOG));
        self.near(|| Ok(self.sandbox.run(command))).doing("enter its network")?
    }

    /// Asks each question in turn.
    pub fn ask<'q>(
        &mut self,
        questions: impl Iterator<Item = &'q Question> + Send,
    ) -> Result<Totals, LabError> {
        let totals = self.near(|| {
            let mut stub = Stub::new(self.timeout())?;
            for question in questions {
                let server = question.zone.as_ref().and_then(|zone| self.placement.server_of(zone));
                stub.ask(server.unwrap_or(RESOLVER), question)?;
            }
            Ok(stub.totals)
        });
        self.check_running()?;
        totals.doing("get an answer")
    }

    /// The signatures that the resolver has verified, if it counts them.
    pub fn verifications(&self) -> Result<Option<u64>, LabError> {
        self.metric(Counter::Verifications.name())
    }

    /// A counter or gauge of the built-in resolver.
    pub(crate) fn metric(&self, name: &str) -> Result<Option<u64>, LabError> {
        let scrape = || {
            let page = http_get(METRICS.into(), "localhost", "/metrics")?;
            Ok(page.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()))
        };
        if self.setup.resolver == ResolverKind::Builtin {
            self.near(scrape).doing("read the resolver's counters")
        } else {
            Ok(None)
        }
    }

    /// The CPU time of the server on an address, or of the resolver.
    pub(crate) fn cpu_time(&self, address: Ipv4Addr) -> Result<Duration, LabError> {
        let site = self.placement.sites.iter().position(|site| site.addresses.contains(&address));
        site.map(|at| &self.servers[at])
            .or(self.resolver.as_ref())
            .map_or(Ok(Duration::ZERO), Process::cpu_time)
    }

    /// How long the resolver has waited for a core, if that is known.
    pub(crate) fn resolver_waited(&self) -> Option<Duration> {
        self.resolver.as_ref()?.time_waited()
    }

    /// The bytes of all frames between the resolver's side and the servers' so far.
    pub(crate) fn upstream_bytes(&self) -> Result<u64, LabError> {
        let count = || {
            let table = fs::read_to_string("/proc/thread-self/net/dev")?;
            let row = table.lines().find_map(|line| line.trim().strip_prefix("near0:"));
            let numbers = row.ok_or(io::ErrorKind::NotFound)?.split_whitespace();
            // The columns of received and of sent bytes are each followed by seven others.
            Ok(numbers.step_by(8).filter_map(|it| it.parse::<u64>().ok()).sum())
        };
        self.near(count).doing("count its traffic")
    }

    /// A timeout that is longer than the resolver keeps trying.
    pub(crate) fn timeout(&self) -> Duration {
        TIMEOUT + 100 * self.setup.longest_round_trip()
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Runs `work` in the network namespace of the resolver and its clients.
    pub(crate) fn near<T: Send>(
        &self,
        work: impl FnOnce() -> io::Result<T> + Send,
    ) -> io::Result<T> {
        self.network.near.run(work)
    }

    pub(crate) fn check_running(&mut self) -> Result<(), LabError> {
        self.servers.iter_mut().chain(&mut self.resolver).try_for_each(Process::check)
    }
}

/// Waits until a server answers. Installed ones start even if they refuse a zone, so each is tried.
fn wait_for_zones(
    server: &mut Process,
    kind: ServerKind,
    site: &ServerInstance,
    network: &Network,
) -> Result<(), LabError> {
    let stub = |timeout| network.near.run(|| Stub::new(timeout)).doing("open a socket");
    let soa = |origin: &NameBuf| Question {
        zone: Some(origin.clone()),
        retries: false,
        ..Question::new(origin.clone(), Type::SOA)
    };
    if kind == ServerKind::Bind {
        server.wait_for_bind()?;
    }
    let mut quick = stub(POLL_TIMEOUT)?;
    server.wait_until(|| quick.ask(site.addresses[0], &soa(&site.origins[0])).is_ok())?;
    let mut patient = stub(TIMEOUT)?;
    // With hundreds of addresses, the last is served well after the first.
    for &address in &site.addresses[1..] {
        patient.ask(address, &soa(&site.origins[0])).doing("get an answer")?;
    }
    if kind == ServerKind::Builtin {
        return Ok(());
    }
    for origin in &site.origins {
        let response = patient.ask(site.addresses[0], &soa(origin)).doing("get an answer")?;
        if response.rcode != Rcode::NOERROR || !response.has(flag::AA) {
            let zone = origin.to_string();
            let log = server.log_lines_about(zone.trim_end_matches('.'));
            return Err(LabError::NotServed { server: kind.title(), zone, log });
        }
    }
    Ok(())
}
