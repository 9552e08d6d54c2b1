//! `dnsgauge export`

use std::fs::File;
use std::io;
use std::path::PathBuf;

use clap::Args;
use dnsgauge::{Analyzer, Source, Warning};
use dnsgauge_capture::Input;
use dnsgauge_files::{self as files, FileError, UnnamedFile};
use dnsgauge_forecast::about_traffic;
use dnsgauge_traffic::Exchanges;

use crate::error::Error;
use crate::export::{Export, Format};
use crate::flags::forecast::{CaptureFlags, UserAlgorithms};
use crate::flags::ladders::LadderFlags;
use crate::hints;
use crate::output::tell;
use crate::progress::{Bar, during_output};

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
    let copies = arguments
        .inputs
        .iter()
        .map(|path| copy_of_pipe(path).map_err(|error| FileError::Read(path.clone(), error)));
    let copies = copies.collect::<Result<Vec<_>, _>>()?;
    let input = |(path, copy): (&PathBuf, &Option<UnnamedFile>)| match (
        Input::from(Source::from(path)),
        copy,
    ) {
        (pipe, Some(copy)) => Input::Copy(pipe.name(), copy.path().into()),
        (input, None) => input,
    };
    let inputs = Vec::from_iter(arguments.inputs.iter().zip(&copies).map(input));
    let mut bar = Bar::new();
    let exchanges = Exchanges::new(&inputs, analyzer.read_settings(), &mut |progress| {
        bar.bytes(progress.done, progress.total);
    })?;
    drop(bar);
    let profile = &exchanges.profile;
    let plans = &analyzer.plans();
    let settings = analyzer.settings_for(profile)?;
    let export = Export::new(&exchanges, plans, &settings, arguments.client_addresses);
    let write =
        if arguments.clients_without_tcp { Export::write_without_tcp } else { Export::write };
    during_output(output, || files::write(output, |out| write(export, format, out)))?;
    about_traffic(profile, settings.scope)
        .into_iter()
        .chain(dnsgauge_forecast::about_ladders(profile, plans, settings.scope))
        .for_each(|it| tell("warning", &hints::warning(&Warning::Traffic(it))));
    Ok(())
}

/// Every input is read twice, and a pipe cannot be.
fn copy_of_pipe(path: &std::path::Path) -> io::Result<Option<UnnamedFile>> {
    if !files::is_dash(path) && (path.is_file() || path.is_dir()) {
        return Ok(None);
    }
    let mut copy = UnnamedFile::new()?;
    match files::is_dash(path) {
        true => io::copy(&mut io::stdin(), &mut copy)?,
        false => io::copy(&mut File::open(path)?, &mut copy)?,
    };
    Ok(Some(copy))
}
