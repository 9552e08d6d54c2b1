//! Forecasting zones by their names.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use dnsgauge::CheckSettings;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::wrong_value;
use crate::keywords::Keywords;
use crate::report::Rendered;
use crate::settings::setup;
use crate::worker;

#[pyfunction]
pub fn check(
    py: Python<'_>,
    names: Vec<String>,
    keywords: Bound<'_, PyDict>,
) -> PyResult<Rendered> {
    let mut keywords = Keywords::new(keywords);
    let mut settings =
        CheckSettings { via: keywords.parsed("via", address)?, ..Default::default() };
    if let Some(seconds) = keywords.take("timeout")? {
        settings.timeout =
            Duration::try_from_secs_f64(seconds).map_err(|fault| wrong_value("timeout", fault))?;
    }
    let setup = setup(keywords)?;
    worker::run(py, move |monitor| {
        Rendered::new(&setup.analyzer(monitor)?.check(names, &settings)?)
    })
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let bare = |_| text.trim_matches(['[', ']']).parse().map(|ip: IpAddr| (ip, 53).into());
    text.parse().or_else(bare).map_err(|_| "give an address, as 192.0.2.53 or [::1]:5300")
}
