//! `dnsgauge export`

use std::path::PathBuf;

use clap::Args;
use dnsgauge::Analyzer;
use dnsgauge_files as files;

use crate::error::Error;
use crate::export::{Export, Format};
use crate::flags::forecast::{CaptureFlags, UserAlgorithms};
use crate::flags::ladders::LadderFlags;
use crate::hints;
use crate::output::tell;
use crate::progress::during_output;

#[derive(Args)]
pub struct Arguments {
    /// Captures, dnstap or C-DNS, folders of them, or - for standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// A plan to add columns for; repeatable [default: those of `analyze`]
    #[arg(long = "plan", value_name = "PLAN")]
    plans: Vec<String>,
    /// The zones that change: root, tld, or a zone with its final dot; repeatable
    #[arg(long, value_name = "ZONES")]
    only: Vec<String>,
    /// Add a column with the address of each client, and keep reverse names whole
    #[arg(long)]
    client_addresses: bool,
    /// In place of the exchanges, list the /24 and /48 prefixes whose clients never retry over TCP
    #[arg(long, conflicts_with = "client_addresses")]
    clients_without_tcp: bool,
    /// The largest response that servers send over UDP under the plans, and your resolver's EDNS
    /// buffer size
    #[arg(long, value_name = "BYTES")]
    udp_limit: Option<u32>,
    #[command(flatten)]
    ladders: LadderFlags,
    #[command(flatten)]
    algorithms: UserAlgorithms,
    #[command(flatten)]
    capture: CaptureFlags,
    /// Where to write, or - for CSV on standard output
    #[arg(short, long, value_name = "FILE.parquet|FILE.csv")]
    output: PathBuf,
    /// What to write [default: by the name's ending]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let Arguments { output, .. } = &arguments;
    let ending = output.extension().map(|it| it.to_string_lossy().to_ascii_lowercase());
    let format = match (arguments.format, ending.as_deref()) {
        (Some(format), _) => format,
        (_, Some("parquet")) => Format::Parquet,
        (_, ending) if ending == Some("csv") || files::is_dash(output) => Format::Csv,
        _ => {
            return Err(Error::about(
                output,
                "its name ends in neither .parquet nor .csv; rename it, or add --format",
            ));
        }
    };
    let analyzer = arguments.capture.apply(arguments.algorithms.with_plans(&arguments.plans)?)?;
    let analyzer =
        arguments.only.iter().try_fold(analyzer, |analyzer, zones| analyzer.only(zones))?;
    let analyzer = arguments.udp_limit.into_iter().try_fold(analyzer, Analyzer::udp_limit)?;
    let analyzer = arguments.ladders.apply(analyzer)?;
    files::check_writable(output)?;
    arguments
        .inputs
        .iter()
        .try_for_each(|input| files::check_not_input([output.as_path()], input))?;
    let export = Export::read(&analyzer, &arguments.inputs, arguments.client_addresses)?;
    let write =
        if arguments.clients_without_tcp { Export::write_without_tcp } else { Export::write };
    during_output(output, || files::write(output, |out| write(&export, format, out)))?;
    export.warnings().iter().for_each(|it| tell("warning", &hints::warning(it)));
    Ok(())
}
