//! `dnsgauge probe report`

use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;
use dnsgauge::Source;
use dnsgauge_files::{FileError, decode_text};
use dnsgauge_logs::for_each_line;
use dnsgauge_probe::report::{Networks, PublicResolvers, Trials, system_number};
use dnsgauge_probe::{BadLine, Event};

use crate::error::Error;
use crate::flags::values::network;
use crate::output::FullOutput;
use crate::progress::monitor;
use crate::report::CampaignReport;

const MAX_NETWORKS_MIB: u64 = 512;

/// A file that has no event in this many bytes at its start is not a log.
const MAX_BYTES_WITHOUT_EVENT: u64 = 1 << 20;

#[derive(Args)]
pub struct Arguments {
    /// Logs of `probe serve`, plain or compressed, or - for standard input
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    /// An MMDB or ip2asn file, for countries and networks; repeatable
    #[arg(long, value_name = "FILE")]
    networks: Vec<PathBuf>,
    /// Count this AS or network as a public resolver; repeatable [default: Google, Cloudflare,
    /// Quad9 and OpenDNS, by their AS]
    #[arg(long, value_name = "ASN|NETWORK", value_delimiter = ',')]
    public_resolver: Vec<String>,
    #[command(flatten)]
    output: FullOutput,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    arguments.output.check(arguments.logs.iter().chain(&arguments.networks), None)?;
    let (mut public, mut networks) = (PublicResolvers::default(), Networks::default());
    for text in &arguments.public_resolver {
        match system_number(text) {
            Some(number) => public.systems.push(number),
            None => public.networks.push(network(text).map_err(|_| {
                Error::Input(
                    format!("--public-resolver {text}"),
                    "give an AS, as AS15169, or a network, as 192.0.2.0/24".into(),
                )
            })?),
        }
    }
    arguments.networks.iter().try_for_each(|path| read_networks(path, &mut networks))?;
    let (mut trials, mut counts, mut warnings) = (Trials::default(), [0; 2], Vec::new());
    let mut logs = Vec::from_iter(&arguments.logs);
    logs.sort_by_cached_key(|path| first_time(path));
    for path in logs {
        let [events, damaged] = Source::from(path)
            .read_text(&monitor(), |text| read_log(path, text, &mut trials, &mut warnings))??;
        counts = [counts[0] + events, counts[1] + damaged];
    }
    let summary = trials.summary(&networks, &public);
    arguments
        .output
        .print(&CampaignReport::new(summary, counts, !networks.is_empty(), warnings), None)
}

fn read_networks(path: &Path, networks: &mut Networks) -> Result<(), Error> {
    let (limit, mut bytes) = (MAX_NETWORKS_MIB << 20, Vec::new());
    let read = Source::from(path)
        .read_bytes(&monitor(), |it| it.take(limit + 1).read_to_end(&mut bytes))?;
    read.map_err(|error| FileError::Read(path.into(), error))?;
    let added = match Networks::is_mmdb(&bytes) {
        _ if bytes.len() as u64 > limit => {
            return Err(FileError::TooLarge(path.into(), MAX_NETWORKS_MIB).into());
        }
        true => networks.add_mmdb(bytes),
        false => networks.add_table(&decode_text(&bytes)),
    };
    added.map_err(|fault| Error::about(path, fault))
}

/// Rotated logs are read oldest first, whatever their names. A pipe cannot be read twice, so it
/// comes last.
fn first_time(path: &Path) -> u64 {
    let mut first = None;
    if path.is_file() {
        // Any failure is reported when the log is read in full.
        _ = Source::from(path).read_text(&monitor(), |text| {
            for_each_line(text.take(1 << 16), |_, line| {
                first = first.or_else(|| Some(Event::parse(line).ok()?.milliseconds))
            })
        });
    }
    first.unwrap_or(u64::MAX)
}

/// Returns the number of its events and of its damaged lines.
fn read_log(
    path: &Path,
    text: &mut dyn Read,
    trials: &mut Trials,
    warnings: &mut Vec<String>,
) -> Result<[u64; 2], Error> {
    let mut start = Vec::new();
    let cut = (&mut *text).take(MAX_BYTES_WITHOUT_EVENT).read_to_end(&mut start).err();
    let mut lines = start
        .split(|byte| b"\r\n".contains(byte))
        .map(|it| String::from_utf8_lossy(it.trim_ascii()));
    if !start.trim_ascii().is_empty()
        && lines.all(|line| Event::parse(&line) == Err(BadLine::Damaged))
    {
        return Err(Error::about(
            path,
            "it starts with no event of a probe; give the file of `probe serve --log`",
        ));
    }
    let (mut counts, mut first_damaged, mut fault) = ([0; 2], None, None);
    let read = for_each_line(start.as_slice().chain(text), |number, line| {
        let added = match Event::parse(line) {
            _ if fault.is_some() => return,
            Ok(event) => trials.add(&event).map(|()| counts[0] += 1).map_err(|it| it.to_string()),
            Err(BadLine::Newer) => Err("it is from a later release; upgrade dnsgauge".into()),
            Err(BadLine::Damaged) => {
                first_damaged.get_or_insert(number);
                counts[1] += 1;
                Ok(())
            }
        };
        fault = added.err().map(|why| format!("line {number}: {why}"));
    });
    if let Some(fault) = fault {
        return Err(Error::about(path, fault));
    }
    let name = Source::from(path).name();
    warnings.extend(
        cut.or(read.err())
            .map(|error| format!("{name} ends early ({error}); what came before counts")),
    );
    warnings.extend(first_damaged.map(|line| {
        format!("{name}: {} damaged lines were skipped, the first at line {line}; their trials may be classified wrongly", counts[1])
    }));
    Ok(counts)
}
