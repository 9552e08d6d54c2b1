//! The share of all domains that are signed, from a table of TLDs.

use dnsgauge_forecast::model::{self, Tld};
use dnsgauge_logs::read_tlds;
use serde::Serialize;

use crate::analyzer::Analyzer;
use crate::error::{Error, InputError};
use crate::source::Source;
use crate::warning::Warning;

const MAX_TABLE_MIB: u64 = 1;

/// An estimate of the share of all domains that are signed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Deployment {
    /// The share, its upper bound, and the totals of the table.
    #[serde(flatten)]
    pub details: model::Deployment,
    /// The caveats about these figures.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

impl Analyzer {
    /// Estimates deployment from CSV with the columns `tld`, `domains` and `signed_share`.
    pub fn estimate_deployment(&self, tlds: impl Into<Source>) -> Result<Deployment, Error> {
        let source = tlds.into();
        let text = source.read_to_string(&self.monitor, MAX_TABLE_MIB)?;
        let table = read_tlds(&text).map_err(|error| source.error(error))?;
        let tlds = table.rows.iter().map(|&(domains, signed_share)| Tld { domains, signed_share });
        let details = model::Deployment::of(&Vec::from_iter(tlds))
            .ok_or_else(|| source.error(InputError::NoDomains))?;
        let warnings = table.warnings.into_iter();
        let mut warnings =
            Vec::from_iter(warnings.map(|warning| Warning::Log { input: None, warning }));
        if let count @ 1.. = details.unknown_tlds {
            warnings.push(Warning::TldsWithoutShare { count });
        }
        Ok(Deployment { details, warnings })
    }
}
