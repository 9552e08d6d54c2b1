//! `dnsgauge probe resolver`

use std::net::SocketAddr;
use std::time::Duration;

use clap::Args;
use dnsgauge_algorithms::Catalogue;
use dnsgauge_probe::client::{Names, test_resolver};
use dnsgauge_probe::{PADDED, STRIPPED};
use dnsgauge_wire::NameBuf;

use crate::error::Error;
use crate::flags::values::{address, number_from};
use crate::output::Output;
use crate::report::ResolverReport;

#[derive(Args)]
pub struct Arguments {
    /// The resolver, as an address with or without a port; queries go nowhere else
    #[arg(value_name = "ADDR", value_parser = address)]
    resolver: SocketAddr,
    /// The zone of a `probe serve`
    #[arg(
        long,
        value_name = "ZONE",
        required_unless_present = "valid_name",
        conflicts_with = "valid_name"
    )]
    zone: Option<NameBuf>,
    /// An algorithm to test, or `padded` or `stripped`; repeatable [default: all of the zone's]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    algorithm: Vec<String>,
    /// In place of --zone, a validly signed name; {id}, {algorithm} and {number} are filled in
    #[arg(long, value_name = "TEMPLATE", requires = "bogus_name")]
    valid_name: Option<String>,
    /// With --valid-name, a badly signed name
    #[arg(long, value_name = "TEMPLATE", requires = "valid_name")]
    bogus_name: Option<String>,
    /// With --valid-name, an unsigned name [default: the root's SOA is asked for]
    #[arg(long, value_name = "TEMPLATE", requires = "valid_name")]
    control_name: Option<String>,
    /// How long to wait for each answer
    #[arg(long, value_name = "SECONDS", default_value_t = 5.0, value_parser = number_from(0.1..=120.0))]
    timeout: f64,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let (catalogue, mut cases) = (Catalogue::builtin(), Vec::new());
    for name in arguments.algorithm.iter().map(|it| it.trim().to_ascii_lowercase()) {
        let bare = name.strip_prefix("oob:").or(name.strip_prefix("oob-"));
        let find = |name| catalogue.find(name).map(|it| it.name).map_err(Error::Algorithm);
        let case = match bare {
            _ if [PADDED, STRIPPED].contains(&&name[..]) => name.clone(),
            Some(bare) => format!("oob-{}", find(bare)?),
            None => find(&name)?,
        };
        cases.extend((!cases.contains(&case)).then_some(case));
    }
    let names = match (arguments.zone, arguments.valid_name.zip(arguments.bogus_name)) {
        (Some(zone), _) => Names::Campaign(zone),
        (None, templates) => {
            let (good, bad) = templates.unwrap_or_default();
            let varies = |it: &String| it.contains("{algorithm}") || it.contains("{number}");
            if cases.len() != 1 && !(varies(&good) && varies(&bad)) {
                return Err(Error::Usage(
                    "these names are of one algorithm; name it with --algorithm, or put {algorithm} or {number} in both",
                ));
            }
            Names::Templates { good, bad, control: arguments.control_name }
        }
    };
    let findings = test_resolver(
        arguments.resolver,
        &names,
        &cases,
        Duration::from_secs_f64(arguments.timeout),
    );
    let findings =
        findings.map_err(|fault| Error::Input("probe resolver".into(), fault.to_string()))?;
    arguments.output.print(&ResolverReport { resolver: arguments.resolver.to_string(), findings })
}
