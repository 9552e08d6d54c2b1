//! The settings that all forecasts share.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use dnsgauge_algorithms::{Catalogue, Host, LadderSettings, Operation, Plan};
use dnsgauge_files as files;
use dnsgauge_forecast::Settings;
use dnsgauge_profile::{Bytes, Resolver};
use dnsgauge_traffic::ReadSettings;

use crate::configuration::OnDisk;
use crate::error::{Error, check_range};
use crate::hosts::HostChoice;
use crate::monitor::Monitor;
use crate::setting::Setting;
use crate::source::Source;
use crate::statistics::ServedZone;

pub(crate) const DEFAULT_HOST: &str = "reference";

const MAX_CATALOGUE_MIB: u64 = 1;

/// Holds the plans and the settings, and makes every forecast.
///
/// ```
/// let analyzer = dnsgauge::Analyzer::new().plan("falcon512")?.only("tld")?.udp_limit(1400)?;
/// let analysis = analyzer.analyze(&analyzer.read_demo()?)?;
/// assert!(analysis.forecasts()[0].upstream.response_bytes > analysis.today().upstream.response_bytes);
/// # Ok::<(), dnsgauge::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Analyzer {
    pub(crate) catalogue: Catalogue,
    pub(crate) plans: Vec<Plan>,
    pub(crate) reading: ReadSettings,
    pub(crate) settings: Settings,
    pub(crate) ladders: LadderSettings,
    pub(crate) zones: Vec<Arc<ServedZone>>,
    pub(crate) monitor: Monitor,
    /// The Host and the cores, if they were stated. Each forecast has its own defaults.
    host: Option<HostChoice>,
    pub(crate) cores: Option<f64>,
    all_zones: bool,
    pub(crate) sweep: Option<dnsgauge_forecast::SweepAxis>,
}

impl Default for Analyzer {
    fn default() -> Self {
        Self::new()
    }
}

impl Analyzer {
    /// An analyzer of DNS on port 53, with the default plans for all zones.
    pub fn new() -> Self {
        Self {
            catalogue: Catalogue::builtin(),
            plans: Vec::new(),
            reading: ReadSettings::default(),
            settings: Settings::default(),
            ladders: LadderSettings::default(),
            zones: Vec::new(),
            monitor: Monitor::new(),
            host: None,
            cores: None,
            all_zones: false,
            sweep: None,
        }
    }

    /// Adds the algorithms of a TOML file, for later calls of [`plan`](Self::plan) to name.
    pub fn algorithms(mut self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text = files::read_text(path, MAX_CATALOGUE_MIB)?;
        self.catalogue.extend(&text).map_err(|error| Source::from(path).error(error))?;
        Ok(self)
    }

    /// Adds a plan, such as `mldsa44`, `csk=ed25519`, `ecdsap256+mldsa44`, `mtl:mldsa44` or `sk`.
    pub fn plan(mut self, plan: &str) -> Result<Self, Error> {
        self.plans.push(Plan::parse_any(plan, &self.catalogue)?);
        Ok(self)
    }

    /// Adds plans that are parsed already.
    pub fn parsed_plans(mut self, plans: impl IntoIterator<Item = Plan>) -> Self {
        self.plans.extend(plans);
        self
    }

    /// Adds to the zones that change: `root`, `tld`, `all`, or a zone with its final dot.
    ///
    /// A zone includes all below it, and is fixed in a Profile when its capture is read.
    pub fn only(mut self, zones: &str) -> Result<Self, Error> {
        match zones.to_ascii_lowercase().as_str() {
            "root" => self.settings.scope.root = true,
            "tld" => self.settings.scope.tld = true,
            "all" => self.all_zones = true,
            _ => {
                let zone =
                    zones.parse().map_err(|reason| Error::Scope { text: zones.into(), reason })?;
                self.reading.chosen_zones.insert(zone);
                self.settings.scope.chosen = true;
            }
        }
        Ok(self)
    }

    /// Sets the largest response that servers send over UDP, and the resolver's EDNS buffer size.
    pub fn udp_limit(mut self, bytes: u32) -> Result<Self, Error> {
        let range = Bytes::CLASSIC_UDP.0.into()..=Bytes::MAX_MESSAGE.0.into();
        check_range(Setting::UdpLimit, f64::from(bytes), range)?;
        self.settings.udp_limit = Some(Bytes(bytes));
        Ok(self)
    }

    /// Changes a threshold of the verdict, written as `fallbacks=5%,25%`.
    pub fn threshold(mut self, threshold: &str) -> Result<Self, Error> {
        self.settings.thresholds.set(threshold).map_err(Error::Threshold)?;
        Ok(self)
    }

    /// Names the software of all resolvers in the capture: `unbound`, `bind`, `knot` or `pdns`, which a
    /// version may follow, as in `bind:9.20`.
    ///
    /// Without it, each resolver is recognised from its queries.
    pub fn resolver(mut self, software: &str) -> Result<Self, Error> {
        let (name, version) = software.split_once(':').unzip();
        let name = name.unwrap_or(software);
        let named = Resolver::ALL.into_iter().find(|r| r.name().eq_ignore_ascii_case(name.trim()));
        self.settings.resolver = Some(named.ok_or_else(|| Error::UnknownResolver(name.into()))?);
        self.settings.resolver_version =
            version.map(str::parse).transpose().map_err(Error::ResolverVersion)?;
        Ok(self)
    }

    /// If a [`resolver`](Self::resolver) has been named, infers verifications by its rules alone, which
    /// can be faster. A capture's Profile then serves no other software, and cannot be saved.
    pub fn named_resolver_only(mut self) -> Self {
        let is_other = |it: &Resolver| self.settings.resolver.is_some_and(|named| named != *it);
        self.reading.software_left_out = Resolver::ALL.into_iter().filter(is_other).collect();
        self
    }

    /// States that the capture holds one packet in `rate`, so that counts and rates are scaled up.
    pub fn sample_rate(mut self, rate: u32) -> Result<Self, Error> {
        check_range(Setting::SampleRate, f64::from(rate), 1.0..=1e6)?;
        self.settings.sample_rate = rate.try_into().ok();
        Ok(self)
    }

    /// Names the software of the authoritative server: `nsd`, `knot`, `bind` or `pdns`, which a
    /// version may follow, as in `bind:9.18`.
    ///
    /// Without it, the servers in a capture are recognised from their responses.
    pub fn server(mut self, name: &str) -> Result<Self, Error> {
        self.settings.server = Some(name.parse().map_err(Error::UnknownServer)?);
        Ok(self)
    }

    /// Sets the machine whose costs are used: a bundled Host, a file, or `here` to measure this one.
    pub fn host(mut self, host: impl AsRef<Path>) -> Result<Self, Error> {
        self.host = Some(HostChoice::load(host.as_ref())?);
        self.settings.is_host_stated = true;
        Ok(self)
    }

    /// Sets how many cores the resolver or the signer has, which may be a fraction. The default is one.
    pub fn cores(mut self, cores: f64) -> Result<Self, Error> {
        check_range(Setting::Cores, cores, 1e-3..=1e6)?;
        self.cores = Some(cores);
        self.settings.cores = Some(cores);
        Ok(self)
    }

    /// Reads the limits in a configuration file of the resolver or the server, and in those that it
    /// includes. Without it, the software's defaults apply.
    pub fn config(mut self, path: impl AsRef<Path>) -> Result<Self, Error> {
        self.settings
            .configuration
            .read(path.as_ref(), &mut OnDisk)
            .map_err(Error::Configuration)?;
        Ok(self)
    }

    /// States one limit by the software's own name, as in `outgoing-num-tcp=100`. It wins over a file.
    pub fn set(mut self, setting: &str) -> Result<Self, Error> {
        self.settings
            .configuration
            .set(setting)
            .map_err(|error| Error::SoftwareSetting(error.into()))?;
        Ok(self)
    }

    /// Forecasts the plans for a multiple of the captured traffic.
    pub fn growth(mut self, growth: f64) -> Result<Self, Error> {
        check_range(Setting::Growth, growth, 1e-3..=1e6)?;
        self.settings.growth = growth;
        Ok(self)
    }

    /// States the bandwidth that there is in each direction, as in `1Gbit/s`.
    pub fn link(mut self, rate: &str) -> Result<Self, Error> {
        self.settings.link = Some(rate.parse().map_err(Error::Link)?);
        Ok(self)
    }

    /// Adds a port that carries DNS. The first replaces 53.
    pub fn port(mut self, port: u16) -> Self {
        self.reading.ports.push(port);
        self
    }

    /// Adds an address of the resolver whose traffic was captured.
    pub fn resolver_address(mut self, address: IpAddr) -> Self {
        self.reading.resolver_addresses.push(address);
        self
    }

    /// Reads each file as a capture of its own, and merges the results. Files of one
    /// address are taken as different servers, unless one starts where another ends.
    pub fn independent(mut self) -> Self {
        self.reading.is_independent = true;
        self
    }

    /// Reports progress to this monitor, and stops when it is cancelled.
    pub fn monitor(mut self, monitor: Monitor) -> Self {
        self.reading.cancel = monitor.is_cancelled.clone();
        self.monitor = monitor;
        self
    }

    /// Measures this machine now, if it is the Host, so that later traffic forecasts need not.
    pub fn measure_host_now(mut self) -> Result<Self, Error> {
        let usual = Plan::defaults(&self.catalogue);
        let algorithms = self.plans.iter().chain(&usual).flat_map(Plan::algorithms).cloned();
        let host = self.host_or(DEFAULT_HOST)?;
        let host = host.costs(&[Operation::Verify], algorithms, &self.monitor)?;
        self.host = Some(HostChoice::Known(host));
        Ok(self)
    }

    /// The Host. If it is this machine, signing and verifying are measured for each plan.
    pub fn host_costs(&self) -> Result<Host, Error> {
        let (plans, operations) = (self.plans(), [Operation::Sign, Operation::Verify]);
        let algorithms = plans.iter().flat_map(Plan::algorithms).cloned();
        self.host_or(DEFAULT_HOST)?.costs(&operations, algorithms, &self.monitor)
    }

    /// The algorithms that plans can name.
    pub fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }

    /// The plans that were added, or else the default ones.
    pub fn plans(&self) -> Vec<Plan> {
        if self.plans.is_empty() {
            return Plan::defaults(&self.catalogue);
        }
        self.plans.iter().map(|plan| plan.clone().with_ladder_settings(self.ladders)).collect()
    }

    /// How captures are read, for a program that reads traffic itself.
    pub fn read_settings(&self) -> &ReadSettings {
        &self.reading
    }

    /// The settings that a Profile would be forecast with. Fails if zones were named that it was
    /// not read with.
    pub fn settings_for(&self, profile: &dnsgauge_profile::Profile) -> Result<Settings, Error> {
        let mut settings = Settings { sweep: self.swept()?, ..self.settings.clone() };
        if settings.scope.chosen && self.reading.chosen_zones != profile.chosen_zones {
            return Err(Error::OtherZones(profile.chosen_zones_text()));
        } else if self.all_zones {
            settings.scope = Default::default();
        } else if settings.scope == Default::default() {
            // A saved Profile gives the result that it was saved with.
            settings.scope.chosen = !profile.chosen_zones.is_empty();
        }
        Ok(settings)
    }

    pub(crate) fn host_or(&self, default: &str) -> Result<HostChoice, Error> {
        self.host.clone().map_or_else(|| HostChoice::load(default.as_ref()), Ok)
    }

    /// Fails for SK-DNSSEC and for ladders, which only some forecasts know.
    pub(crate) fn check_plans_have_signatures(&self) -> Result<(), Error> {
        self.refuse_plans(|plan| matches!(plan, Plan::Symmetric(_)) || plan.ladders().is_some())
    }

    /// `Plan::parse` gives the error that says which commands take such a plan.
    pub(crate) fn refuse_plans(&self, is_refused: fn(&Plan) -> bool) -> Result<(), Error> {
        for plan in self.plans.iter().filter(|plan| is_refused(plan)) {
            Plan::parse(&plan.to_string(), &self.catalogue)?;
        }
        Ok(())
    }
}
