//! Forecasts Falcon-512 and ML-DSA-44 for some traffic and for a zone.
//!
//! ```sh
//! cargo run --example forecast                          # built-in traffic and a small zone
//! cargo run --example forecast -- dns.pcap example.zone
//! ```

use std::process::ExitCode;

use dnsgauge::{Analyzer, Error, Report, Source, ZoneSettings};

const SMALL_ZONE: &str = "\
$ORIGIN example.
$TTL 3600
@    SOA  ns hostmaster 1 7200 900 1209600 300
@    NS   ns
ns   A    192.0.2.53
www  A    192.0.2.80
";

fn main() -> ExitCode {
    let mut paths = std::env::args_os().skip(1).map(Source::from);
    match run(paths.next(), paths.next()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(capture: Option<Source>, zone: Option<Source>) -> Result<(), Error> {
    let analyzer = Analyzer::new().plan("falcon512")?.plan("mldsa44")?;

    let profile = match capture {
        Some(capture) => analyzer.read([capture])?,
        None => analyzer.read_demo()?,
    };
    let traffic = analyzer.analyze(&profile)?;
    for forecast in traffic.forecasts() {
        println!(
            "traffic under {}: {} of {} upstream exchanges fall back to TCP ({:?})",
            forecast.plan,
            forecast.upstream.tcp_fallbacks,
            forecast.upstream.exchanges,
            forecast.verdict,
        );
    }

    let zone = zone.unwrap_or_else(|| Source::bytes("the small zone", SMALL_ZONE.as_bytes()));
    let zone = analyzer.forecast_zone(zone, &ZoneSettings::default())?;
    for forecast in &zone.forecasts {
        println!(
            "zone {} under {}: {} signatures, {} bytes",
            zone.zone.origin, forecast.plan, forecast.sizes.signatures, forecast.sizes.wire_bytes,
        );
    }

    for warning in traffic.typed_warnings().iter().chain(zone.typed_warnings()) {
        eprintln!("warning: {warning}");
    }
    Ok(())
}
