//! `dnsgauge hosts`

use std::path::PathBuf;

use clap::Args;
use dnsgauge::hosts::Comparison;
use dnsgauge::{Analyzer, Host};

use crate::error::Error;
use crate::hints;
use crate::output::Output;
use crate::progress::monitor;
use crate::report::HostList;

#[derive(Args)]
pub struct Arguments {
    /// A Host to show: a bundled name, a file, or `here`; without one, the bundled Hosts are listed
    #[arg(value_name = "HOST")]
    host: Option<PathBuf>,
    /// A Host to compare it with; each ratio is HOST's rate divided by BASE's
    #[arg(value_name = "BASE")]
    base: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(Arguments { host, base, output }: Arguments) -> Result<(), Error> {
    let analyzer = Analyzer::new().monitor(monitor());
    let load = |path: PathBuf| analyzer.clone().host(path)?.host_costs();
    match (host.map(load).transpose()?, base.map(load).transpose()?) {
        (Some(host), Some(base)) => {
            output.print(&hints::report(&Comparison::new(&host, &base, analyzer.catalogue())))
        }
        (Some(host), None) => output.print(&HostList { hosts: vec![host] }),
        (None, _) => {
            let hosts = Host::bundled_names().into_iter().filter_map(Host::bundled).collect();
            output.print(&HostList { hosts })
        }
    }
}
