//! Fitting a Model to a resolver's traffic, its own counts, or a table of rates.

use std::io::Read;
use std::path::Path;

use dnsgauge_files as files;
use dnsgauge_forecast::model::{self, Fit, Model, ModelBasis, Split, Windows};
use dnsgauge_forecast::{Verifications, about_inference, about_reading, why_unknown};
use dnsgauge_logs::{CounterKind, read_counts, read_series};
use dnsgauge_profile::{Period, Rates};
use serde::Serialize;

use crate::analyzer::Analyzer;
use crate::error::{Error, InputError, check_range};
use crate::setting::Setting;
use crate::source::{self, Source};
use crate::warning::Warning;

/// Room for five years of 120-second windows.
const MAX_TABLE_MIB: u64 = 128;

const MAX_WINDOW_SECONDS: f64 = 365.0 * 86_400.0;

/// How a Model is fitted and tested.
#[derive(Clone, Copy, Debug)]
pub struct FitSettings {
    /// The time that each point is a mean over. The default is 120 seconds, or less for a short
    /// capture. The rows of a table are taken as they are.
    pub window_seconds: Option<u64>,
    /// The share of windows that the Model is tested on, and not fitted to. The default is 0.3.
    pub holdout: f64,
    /// Which windows those are. The default is the last ones.
    pub split: Split,
    /// The seed of a random split.
    pub seed: u64,
    /// What each reading of Unbound's `num.valops` covers. By default the readings decide.
    pub counter: Option<CounterKind>,
}

impl Default for FitSettings {
    fn default() -> Self {
        Self { window_seconds: None, holdout: 0.3, split: Split::Time, seed: 1, counter: None }
    }
}

/// A Model, with how well it fits.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ModelFit {
    /// The fitted lines, and the result of their test.
    #[serde(flatten)]
    pub details: Fit,
    /// The caveats about these figures.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

impl ModelFit {
    /// The Model, for [`Analyzer::predict`].
    pub fn model(&self) -> &Model {
        &self.details.model
    }

    /// Names the Model after a file, and writes it there for [`Analyzer::load_model`].
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        let (path, model) = (path.as_ref(), &mut self.details.model);
        if let Some(name) = files::stem(path) {
            model.name = name;
        }
        Ok(files::write(path, |file| file.write_all(model.to_toml().as_bytes()))?)
    }
}

impl Analyzer {
    /// Fits a line from a resolver's upstream queries to its verifications, and tests it.
    ///
    /// The inputs are either CSV with rates, or captures and Profiles. The latter may come with
    /// the resolver's own counts of verifications, which are otherwise inferred.
    pub fn fit_model(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Source>>,
        settings: &FitSettings,
    ) -> Result<ModelFit, Error> {
        let FitSettings { window_seconds: window, holdout, split, seed, counter } = *settings;
        check_range(Setting::Window, window.map(|it| it as f64), 1.0..=MAX_WINDOW_SECONDS)?;
        check_range(Setting::Holdout, holdout, 0.0..=1.0)?;
        let (inputs, mut tables) = (source::collect(inputs)?, Tables::default());
        let traffic = source::read_texts(&inputs, &self.monitor, |source, text| {
            tables.add(source, text, counter)
        })?;
        let Tables { rates, mut counts, rates_source, counts_source, mut warnings } = tables;
        let profile = match (&rates_source, &counts_source) {
            (Some(source), _) if !traffic.is_empty() || counts_source.is_some() => {
                return Err(source.error(InputError::RatesWithTraffic));
            }
            (None, Some(source)) if traffic.is_empty() => {
                return Err(source.error(InputError::CountsWithoutTraffic));
            }
            (Some(_), _) => None,
            (None, _) => Some(self.clone().named_resolver_only().read(traffic)?.0),
        };
        let today =
            profile.as_ref().and_then(|it| Verifications::infer(it, self.settings.resolver, &[]));
        warnings.extend(profile.iter().flat_map(about_reading).map(Warning::Traffic));

        let first = &inputs[0];
        let (windows, basis) = match (&profile, &today) {
            (None, _) => (Windows::of_rows(rates, window), ModelBasis::Counted),
            (Some(profile), None) => {
                let why = Warning::Traffic(why_unknown(profile));
                return Err(first.error(InputError::NoVerifications(why.into())));
            }
            (Some(profile), Some(_)) if counts_source.is_some() => {
                counts.sort_by(|a, b| a.start.total_cmp(&b.start));
                (Windows::counted(profile, &counts, window), ModelBasis::Counted)
            }
            (Some(profile), Some(today)) => {
                warnings.extend(about_inference(profile, today).into_iter().map(Warning::Traffic));
                (Windows::inferred(profile, today, window), ModelBasis::Inferred)
            }
        };
        let windows = windows.map_err(|it| counts_source.as_ref().unwrap_or(first).error(it))?;
        let about_windows = windows.warnings.iter().cloned().map(Warning::Model);
        let left_out = warnings.iter().cloned().chain(about_windows);
        let left_out = left_out.filter(Warning::is_about_gaps).collect();
        let mut details = Fit::new(windows, basis, model::FitSettings { holdout, split, seed })
            .map_err(|cause| first.error(InputError::Fit { cause, left_out }))?;
        warnings.splice(..0, details.warnings.drain(..).map(Warning::Model));
        if let Some(profile) = &profile {
            details.add_traffic(profile, today.as_ref());
            warnings.extend(details.warnings.drain(..).map(Warning::Model));
        }
        self.monitor.check()?;
        Ok(ModelFit { details, warnings })
    }
}

/// The content of those inputs that are text.
#[derive(Default)]
struct Tables {
    rates: Vec<Rates>,
    counts: Vec<Period>,
    /// The last input of each kind, for messages.
    rates_source: Option<Source>,
    counts_source: Option<Source>,
    warnings: Vec<Warning>,
}

impl Tables {
    fn add(
        &mut self,
        source: &Source,
        text: &mut dyn Read,
        counter: Option<CounterKind>,
    ) -> Result<(), Error> {
        let text = files::read_text_from(source.name().as_ref(), text, MAX_TABLE_MIB)?;
        let warnings = match read_series(&text) {
            Ok(Some(rates)) => {
                self.rates.extend(rates.rows);
                self.rates_source = Some(source.clone());
                rates.warnings
            }
            not_rates => {
                let Some(counts) = read_counts(&text, counter).map_err(|it| source.error(it))?
                else {
                    not_rates.map_err(|error| source.error(error))?;
                    return Err(source.error(InputError::UnknownTable));
                };
                self.counts.extend(counts.rows);
                self.counts_source = Some(source.clone());
                counts.warnings
            }
        };
        self.warnings.extend(warnings.into_iter().map(|warning| source.warning(warning)));
        Ok(())
    }
}
