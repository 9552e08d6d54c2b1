//! `dnsgauge bench`

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use dnsgauge::hosts;
use dnsgauge_algorithms::{Algorithm, Catalogue, Cost, Host, Operation, Source, TcpCost};
use dnsgauge_files as files;
use dnsgauge_signing::bench::{Effort, Load, OpenSsl, Workload, read_speed};
use dnsgauge_signing::{KeyError, implementation};

use crate::error::Error;
use crate::flags::values::number_from;
use crate::output::FullOutput;
use crate::progress::Bar;
use crate::report::{Benchmark, BenchmarkRow};

const SECONDS: f64 = 0.06;
const RUNS: u32 = 3;
const LOAD_SECONDS: f64 = 0.5;

/// The five algorithms of Hageman's thesis. A load test of every algorithm would take minutes.
const LOAD_ALGORITHMS: [&str; 5] = ["rsa1024", "rsa2048", "ecdsap256", "ecdsap384", "ed25519"];

const MAX_IMPORT_MIB: u64 = 16;

#[derive(Args)]
pub struct Arguments {
    /// The algorithms to measure [default: all that dnsgauge implements]
    #[arg(value_name = "ALGORITHM")]
    algorithms: Vec<String>,
    /// The length of one run, or of one step of --load [default: 0.06, 0.5 for a step, and whole
    /// seconds for OpenSSL]
    #[arg(long, value_name = "S", value_parser = number_from(0.001..=3600.0))]
    seconds: Option<f64>,
    /// How many runs each rate is the mean of [default: 3, and 1 for OpenSSL]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    runs: Option<u32>,
    /// The numbers of threads to measure scaling with; 1 skips this [default: all cores]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = value_parser!(u16).range(1..=1024))]
    threads: Vec<u16>,
    /// Also verify at rising rates, and fit a line to the CPU share
    #[arg(long)]
    load: bool,
    /// Also measure this `openssl` program; repeatable
    #[arg(long, value_name = "PROGRAM")]
    openssl: Vec<PathBuf>,
    /// Measure nothing, and read another machine's saved `openssl speed` output; repeatable
    #[arg(long, value_name = "FILE", conflicts_with_all = ["openssl", "load", "threads"])]
    import: Vec<PathBuf>,
    /// The CPU time of one TCP fallback, for the Host [default: what was measured for each
    /// program]
    #[arg(long, value_name = "MICROSECONDS", value_parser = number_from(0.001..=1e9))]
    tcp_fallback: Option<f64>,
    /// Save a Host, for --host
    #[arg(long, value_name = "HOST", help_heading = "Output")]
    save: Option<PathBuf>,
    #[command(flatten)]
    output: FullOutput,
}

pub fn run(arguments: Arguments) -> Result<(), Error> {
    let catalogue = Catalogue::builtin();
    let mut named = Vec::new();
    for name in &arguments.algorithms {
        let algorithm = catalogue.find(name)?;
        if !named.contains(&algorithm) {
            named.push(algorithm);
        }
    }
    let save = arguments.save.as_deref();
    arguments.output.check(&arguments.import, save)?;
    let name = save.and_then(files::stem);
    let mut report = match arguments.import.is_empty() {
        true => measure(&arguments, named, &catalogue, name.as_deref().unwrap_or("here"))?,
        false => import(&arguments.import, &named, name.as_deref().unwrap_or("imported"))?,
    };
    if let Some(microseconds) = arguments.tcp_fallback {
        report.host.tcp_fallback =
            Some(TcpCost { seconds: microseconds / 1e6, source: Source::Stated });
    }
    if let Some(path) = save {
        files::write(path, |file| file.write_all(report.to_host().to_toml().as_bytes()))?;
    }
    arguments.output.print(&report, save)
}

fn measure(
    arguments: &Arguments,
    named: Vec<Algorithm>,
    catalogue: &Catalogue,
    name: &str,
) -> Result<Benchmark, Error> {
    if let Some(lacking) = named.iter().find(|row| implementation(row).is_none()) {
        return Err(KeyError::NoBackend(lacking.name.clone()).into());
    }
    let algorithms = if named.is_empty() { usual(catalogue, arguments.load) } else { named };
    let programs = arguments.openssl.iter().map(|program| OpenSsl::new(program));
    let mut programs = programs.collect::<Result<Vec<_>, _>>()?;
    programs.sort_by(|a, b| b.version().cmp(a.version()));
    programs.dedup_by(|a, b| a.version() == b.version());
    let duration = |default| Duration::from_secs_f64(arguments.seconds.unwrap_or(default));
    let effort =
        |runs| Effort { duration: duration(SECONDS), runs: arguments.runs.unwrap_or(runs) };
    let mut threads: Vec<usize> = arguments.threads.iter().map(|&count| count.into()).collect();
    threads.extend(threads.is_empty().then(hosts::cores));
    threads.retain(|&count| count > 1);

    let (mut report, mut bar) = (Benchmark::new(hosts::this_machine(name)), Bar::new());
    let mut lacking = vec![Vec::new(); programs.len()];
    for (done, algorithm) in algorithms.iter().enumerate() {
        bar.steps(done, algorithms.len());
        let (workload, library) = (Workload::new(algorithm)?, implementation(algorithm));
        let mut cost = Cost::new(algorithm, &library.unwrap_or_default(), Source::Measured);
        workload.measure(&mut cost, &Operation::ALL, effort(RUNS))?;
        let mut row = BenchmarkRow::new(cost);
        for &count in &threads {
            row.scaling.push(workload.scaling(count, effort(RUNS))?);
        }
        row.load =
            arguments.load.then(|| Load::measure(&workload, duration(LOAD_SECONDS))).transpose()?;
        report.results.push(row);
        for (program, lacking) in programs.iter().zip(&mut lacking) {
            match program.measure(algorithm, effort(1))? {
                Some(cost) => report.results.push(BenchmarkRow::new(cost)),
                None => lacking.push(algorithm.name.as_str()),
            }
        }
    }
    for (program, lacking) in programs.iter().zip(lacking).filter(|pair| !pair.1.is_empty()) {
        report.warnings.push(format!(
            "{} cannot time any of {}",
            program.version(),
            lacking.join(", ")
        ));
    }
    if cfg!(debug_assertions) {
        report.warnings.push("this is a debug build, so its own rates are too low".into());
    }
    Ok(report)
}

/// The algorithms that are measured by default. RSA is measured only with SHA-256, because the hash
/// is a small part of its cost.
fn usual(catalogue: &Catalogue, for_load: bool) -> Vec<Algorithm> {
    let is_usual = |row: &&Algorithm| match for_load {
        true => LOAD_ALGORITHMS.contains(&row.name.as_str()),
        false => row.modulus_bits.is_none() || row.number == Some(8),
    };
    let rows = catalogue.rows().iter().filter(|row| implementation(row).is_some());
    let mut rows: Vec<_> = rows.filter(is_usual).cloned().collect();
    rows.sort_by_key(|row| row.modulus_bits.unwrap_or(u32::MAX));
    rows
}

fn import(paths: &[PathBuf], named: &[Algorithm], name: &str) -> Result<Benchmark, Error> {
    let mut report = Benchmark::new(Host { name: name.into(), ..Host::default() });
    for path in paths {
        let text = files::read_text(path, MAX_IMPORT_MIB)?;
        let imported = read_speed(&text, Source::Imported);
        let imported = imported.map_err(|error| Error::about(path, error))?;
        let mut warn = |warning| report.warnings.push(format!("{}: {warning}", path.display()));
        imported.warnings.into_iter().for_each(&mut warn);
        for cost in imported.costs {
            let is_same = |row: &BenchmarkRow| {
                row.cost.algorithm == cost.algorithm
                    && row.cost.implementation == cost.implementation
            };
            if report.results.iter().any(is_same) {
                warn(format!("{} is left out, because an earlier file has it", cost.algorithm));
            } else if named.is_empty() || named.iter().any(|algorithm| cost.is_of(algorithm)) {
                report.results.push(BenchmarkRow::new(cost));
            }
        }
    }
    let is_lacking = |named: &&Algorithm| !report.results.iter().any(|row| row.cost.is_of(named));
    match named.iter().find(is_lacking) {
        Some(lacking) => Err(Error::about(
            &paths[0],
            format!("it has no result for {}; name other algorithms, or none", lacking.name),
        )),
        None => Ok(report),
    }
}
