//! `dnsgauge probe serve`

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use clap::{Args, value_parser};
use dnsgauge_algorithms::{ASSUMED_LOCATION_BYTES, Algorithm, Catalogue, KeyScheme};
use dnsgauge_files::{self as files, FileError};
use dnsgauge_net::sockets::run_server;
use dnsgauge_probe::server::{Campaign, Server};
use dnsgauge_probe::{BASELINE, USUAL_ALGORITHMS};
use dnsgauge_signing::Key;
use dnsgauge_web::Scheme;
use dnsgauge_wire::{Name, NameBuf, USUAL_UDP_LIMIT};
use dnsgauge_zone::out_of_band::Hosting;

use crate::error::Error;
use crate::flags::listen::{Listen, announce};
use crate::flags::values::parse_plan;
use crate::flags::web::Tls;
use crate::keys::{KeyFolder, now};
use crate::output::tell;

const MAX_ALGORITHMS: usize = 40;

#[derive(Args)]
pub struct Arguments {
    /// The zone that you delegate to this server; the records for its parent are printed
    #[arg(long, value_name = "ZONE")]
    zone: NameBuf,
    /// An address that others reach this server at; repeatable [default: those of --listen]
    #[arg(long, value_name = "IP")]
    address: Vec<IpAddr>,
    /// An algorithm to test besides P-256, or `all`; repeatable [default: mldsa44, ed25519]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    algorithm: Vec<String>,
    /// The folder of the zone's key, which is made the first time
    #[arg(long, value_name = "DIR", default_value = "probe-keys")]
    key_dir: PathBuf,
    /// The file that events are appended to
    #[arg(long, value_name = "FILE", default_value = "probe.log")]
    log: PathBuf,
    /// At this size of the log, no more trials start
    #[arg(long, value_name = "MIB", default_value_t = 10_240, value_parser = value_parser!(u32).range(1..))]
    max_log_size: u32,
    /// Log whole addresses, in place of their /24 or /48
    #[arg(long)]
    full_addresses: bool,
    /// How many requests one /24 or /48 may send each second, separately for UDP, TCP and the web
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..=1_000_000))]
    rate: u32,
    /// Serve the page and the script over HTTP; repeatable
    #[arg(long, value_name = "ADDR:PORT")]
    http: Vec<SocketAddr>,
    /// Serve the page and the script over HTTPS, with a certificate for ZONE and *.ZONE; repeatable
    #[arg(long, value_name = "ADDR:PORT")]
    https: Vec<SocketAddr>,
    #[command(flatten)]
    tls: Tls,
    /// A TXT record for _acme-challenge.ZONE, to get the certificate for HTTPS; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    acme_challenge: Vec<String>,
    #[command(flatten)]
    listen: Listen,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    if arguments.listen.udp_limit != USUAL_UDP_LIMIT {
        return Err(Error::Usage(
            "a campaign sends at most 1232 bytes over UDP; leave out --udp-limit",
        ));
    }
    let (algorithms, listeners) = (algorithms(&arguments.algorithm)?, arguments.listen.bind()?);
    let mut addresses = arguments.address;
    if addresses.is_empty() {
        addresses.extend(listeners.iter().map(|it| it.address().ip()));
    }
    if addresses.iter().any(IpAddr::is_unspecified) {
        return Err(Error::Usage("this server's own address is not known; give it with --address"));
    }
    let places = [(Scheme::Http, &arguments.http), (Scheme::Https, &arguments.https)];
    let places = Vec::from_iter(
        places.into_iter().flat_map(|(scheme, all)| all.iter().map(move |&at| (scheme, at))),
    );
    let web = places
        .iter()
        .map(|&(scheme, at)| arguments.tls.bind(scheme, at))
        .collect::<Result<Vec<_>, _>>()?;
    let campaign = Campaign {
        key: zone_key(&arguments.key_dir, arguments.zone.name())?,
        zone: arguments.zone,
        addresses,
        algorithms,
        web: places
            .first()
            .zip(web.first())
            .map(|(place, listener)| (place.0.name(), listener.port())),
        challenges: arguments.acme_challenge,
        rate: arguments.rate,
        logs_addresses: arguments.full_addresses,
    };
    // The clock is read once, so that setting it cannot upset the limits.
    let started = (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
    let log = super::log::open(&arguments.log, u64::from(arguments.max_log_size) << 20)?;
    let server = Server::new(campaign, Box::new(move || started.1 + started.0.elapsed()), log);
    let server = Arc::new(server?);
    files::write("-".as_ref(), |out| {
        writeln!(out, "; Add these to the parent zone.\n{}", server.delegation().join("\n"))
    })?;
    web.iter().for_each(|listener| tell("web", &listener.url()));
    if web.is_empty() {
        tell("warning", "without --http or --https, only `probe resolver` can use this campaign");
    }
    let site = |listener: dnsgauge_web::Listener| {
        let guard = server.clone();
        (listener.guarded(move |client| guard.admits_connection(client)), server.handler())
    };
    let sites = web.into_iter().map(site).collect();
    run_server(server, &listeners, arguments.listen.limits(), sites, || announce(&listeners))
        .map_err(Error::Sockets)
}

fn algorithms(names: &[String]) -> Result<Vec<Algorithm>, Error> {
    let (usual, mut all) = (USUAL_ALGORITHMS.map(String::from), Vec::new());
    for name in if names.is_empty() { &usual[..] } else { names } {
        if name.eq_ignore_ascii_case("all") {
            let catalogue = Catalogue::builtin();
            all.extend(
                catalogue
                    .rows()
                    .iter()
                    .filter(|it| dnsgauge_signing::implementation(it).is_some())
                    .cloned(),
            );
            continue;
        }
        match parse_plan(name)?.schemes() {
            [KeyScheme::Single(algorithm) | KeyScheme::Combined(algorithm)] => {
                all.push((**algorithm).clone())
            }
            _ => {
                return Err(Error::Usage(
                    "give --algorithm one algorithm, such as falcon512 or oob:uov1s",
                ));
            }
        }
    }
    if all.len() > MAX_ALGORITHMS {
        return Err(Error::Usage("a campaign tests at most 40 algorithms; leave some out"));
    }
    let fits = |it: &Algorithm| it.dnskey_field_bytes() < 65_000;
    Ok(all
        .into_iter()
        .map(|it| if fits(&it) { it } else { it.out_of_band(ASSUMED_LOCATION_BYTES) })
        .collect())
}

/// The zone's key. It is made only once, because the parent's DS refers to it.
fn zone_key(path: &Path, zone: Name<'_>) -> Result<Key, Error> {
    let plan = parse_plan(&format!("csk={BASELINE}"))?;
    std::fs::create_dir_all(path).map_err(|error| FileError::Write(path.into(), error))?;
    let folder = KeyFolder::open(path, zone)?;
    if folder.tags().is_empty() {
        for key in Key::generate_all(&plan, &[], &Hosting::default())? {
            folder.add(&key, now())?;
        }
    }
    let keys = KeyFolder::open(path, zone)?.choose(Some(&plan), now())?.signing;
    let [key] = keys.try_into().map_err(|_| {
        Error::about(
            path,
            format!("it holds several keys of {zone}; keep the one that the DS names"),
        )
    })?;
    Ok(key)
}
