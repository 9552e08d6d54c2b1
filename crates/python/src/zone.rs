//! Forecasting from zone files.

use std::path::PathBuf;

use dnsgauge::{Denial, Nsec3Parameters, SignerSoftware, ZoneSettings};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::wrong_value;
use crate::keywords::Keywords;
use crate::report::Rendered;
use crate::settings::{period, setup};
use crate::worker;

const SIGNERS: [(&str, SignerSoftware); 4] = [
    ("bind", SignerSoftware::Bind),
    ("knot", SignerSoftware::Knot),
    ("opendnssec", SignerSoftware::OpenDnssec),
    ("dnsgauge", SignerSoftware::Dnsgauge),
];

/// The most that the command accepts.
const MAX_ITERATIONS: u16 = 150;

#[pyfunction]
pub fn zone_forecast(
    py: Python<'_>,
    files: Vec<PathBuf>,
    keywords: Bound<'_, PyDict>,
) -> PyResult<Rendered> {
    let mut keywords = Keywords::new(keywords);
    let settings = zone_settings(&mut keywords)?;
    let setup = setup(keywords)?;
    worker::run(py, move |monitor| {
        let analyzer = setup.analyzer(monitor)?;
        match &files[..] {
            [file] if !file.is_dir() => Rendered::new(&analyzer.forecast_zone(file, &settings)?),
            _ => Rendered::new(&analyzer.forecast_zones(&files, &settings)?),
        }
    })
}

fn zone_settings(keywords: &mut Keywords<'_>) -> PyResult<ZoneSettings> {
    let usual = ZoneSettings::default();
    Ok(ZoneSettings {
        origin: keywords.parsed("origin", str::parse)?,
        rollover_from: keywords.take("rollover_from")?,
        denial: denial(keywords)?,
        signer: keywords.choice("signer", &SIGNERS)?,
        measure: keywords.take("measure")?.unwrap_or(usual.measure),
        resolvers: keywords.take("resolvers")?.unwrap_or(usual.resolvers),
        key_kept_seconds: keywords.parsed("key_kept", period)?.unwrap_or(usual.key_kept_seconds),
        ..usual
    })
}

fn denial(keywords: &mut Keywords<'_>) -> PyResult<Denial> {
    if keywords.take("nsec3")? != Some(true) {
        return match ["opt_out", "salt", "iterations"].into_iter().find(|it| keywords.has(it)) {
            Some(name) => Err(wrong_value(name, "only NSEC3 has this; add nsec3=True")),
            None => Ok(Denial::Nsec),
        };
    }
    let salt: Vec<u8> = keywords.take("salt")?.unwrap_or_default();
    let iterations = keywords.take("iterations")?.unwrap_or(0);
    // The length of the salt is one octet (RFC 5155 §3.1.4).
    if salt.len() > u8::MAX.into() {
        return Err(wrong_value("salt", "give up to 255 bytes"));
    } else if iterations > MAX_ITERATIONS {
        return Err(wrong_value("iterations", format!("give a number up to {MAX_ITERATIONS}")));
    }
    let opt_out = keywords.take("opt_out")?.unwrap_or(false);
    Ok(Denial::Nsec3 { parameters: Nsec3Parameters { iterations, salt }, opt_out })
}
