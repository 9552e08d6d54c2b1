//! Forecasts what a change of DNSSEC algorithm does to a DNS service.
//!
//! An [`Analyzer`] holds the plans and the settings, and makes every forecast:
//!
//! | From | Method | Result |
//! |---|---|---|
//! | Captures, dnstap or C-DNS | [`read`](Analyzer::read), then [`analyze`](Analyzer::analyze) | [`Profile`], then [`Analysis`] |
//! | RSSAC002 statistics | [`zone`](Analyzer::zone), and then the same | The same |
//! | The names of zones | [`check`](Analyzer::check) | [`NameCheck`] |
//! | A zone file | [`forecast_zone`](Analyzer::forecast_zone) | [`ZoneForecast`] |
//! | Zone files and folders of them | [`forecast_zones`](Analyzer::forecast_zones) | [`ManyZones`] |
//! | A zone file and one plan | [`schedule_rollover`](Analyzer::schedule_rollover) | [`Rollover`] |
//! | A signer's logs | [`forecast_signing_time`](Analyzer::forecast_signing_time) | [`SigningTimeForecast`] |
//! | A resolver's traffic or counters | [`fit_model`](Analyzer::fit_model) | [`ModelFit`] |
//! | A Model | [`predict`](Analyzer::predict) | [`Prediction`] |
//! | A home's queries | [`forecast_home`](Analyzer::forecast_home) | [`HomeForecast`] |
//!
//! Inputs are paths or other [`Source`]s. A [`Monitor`] reports progress and cancels. Every result
//! is a [`Report`], which has typed [`Warning`]s and can be written as JSON, CSV or HTML.
//!
//! ```
//! use dnsgauge::{Analyzer, Verdict};
//!
//! let analyzer = Analyzer::new().plan("mldsa44")?;
//! let profile = analyzer.read_demo()?; // Or `analyzer.read(["dns.pcap"])?`.
//! let analysis = analyzer.analyze(&profile)?;
//!
//! let forecast = &analysis.forecasts()[0];
//! assert!(forecast.upstream.tcp_fallbacks > 4000);
//! assert_eq!(forecast.verdict, Verdict::Critical);
//! # Ok::<(), dnsgauge::Error>(())
//! ```
//!
//! # Features
//!
//! - `measure` times this machine's cryptography. It brings in every signer.
//! - `cli`, the default, builds the `dnsgauge` program, and includes `measure`.

// What `cli` holds names this library as the rest of the program does.
#[cfg(feature = "cli")]
extern crate self as dnsgauge;

mod analysis;
mod analyzer;
mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod configuration;
mod error;
pub mod hosts;
mod ladders;
mod model;
mod monitor;
mod profile;
mod report;
mod roads;
mod setting;
mod signing_time;
mod source;
mod statistics;
mod sweep;
mod warning;
mod words;
mod zone;

pub use analysis::{
    Advice, Analysis, CpuShare, FailedShare, Forecast, Latency, LegForecast, Verdict,
};
pub use analyzer::Analyzer;
pub use check::{
    BogusReason, CheckError, CheckSettings, CheckWarning, NameCheck, NameFailure, NameProblem,
};
pub use check::{CheckedAnswer, CheckedKey, CheckedServer, CheckedZone, CheckedZoneForecast};
pub use dnsgauge_algorithms::{Host, Plan, Safety, Standing};
pub use dnsgauge_capture::{NoDnsReason, ReadError, ReadErrorKind};
pub use dnsgauge_files::FileError;
pub use dnsgauge_forecast::model::{Model, ModelWarning, Order, Split};
pub use dnsgauge_forecast::{AdoptionStage, Persistence, SweepAxis, TcpFirst};
pub use dnsgauge_forecast::{SignerSoftware, SigningWarning, Warning as TrafficWarning};
pub use dnsgauge_logs::{CounterKind, LogWarning};
pub use dnsgauge_profile::InputProblem;
pub use dnsgauge_survey::{Fault as LookupFault, NoReply, SentQuery, ServerStatus};
pub use dnsgauge_survey::{SpellingError, Topic as AnswerTopic};
pub use dnsgauge_wire::NameBuf;
pub use dnsgauge_zone::dnssec::{Denial, Nsec3Parameters};
pub use dnsgauge_zone::out_of_band::Location as KeyLocation;
pub use dnsgauge_zone::rollover::{Action as RolloverAction, Method as RolloverMethod};
pub use dnsgauge_zone::{Anomaly as ZoneAnomaly, AnomalyKind as ZoneAnomalyKind};
pub use error::{Error, InputError};
pub use model::{
    Deployment, FitSettings, HomeForecast, HomeQueries, ModelFit, PredictSettings, Prediction,
    QueriesSeen, Signed,
};
pub use monitor::{Monitor, Progress, Stage};
pub use profile::{Observed, Profile};
pub use report::Report;
pub use setting::Setting;
pub use signing_time::{SigningTimeForecast, SigningTimeSettings};
pub use source::Source;
pub use sweep::{Sweep, SweepPoint};
pub use warning::{Warning, ZoneWarning};
pub use zone::rollover::{
    Rollover, RolloverCheck, RolloverError, RolloverKey, RolloverSettings, RolloverStep,
    RolloverTiming, RolloverWarning, WaitPart, WorstPhase,
};
pub use zone::{
    ForecastZone, ManyZones, ManyZonesWarning, PlanTotals, SkipReason, SkippedFile, UnreadableFile,
    ZoneLimit,
};
pub use zone::{ZoneFacts, ZoneFile, ZoneForecast, ZoneKeyFetches, ZonePlanForecast, ZoneSettings};

/// Compiles and runs the examples of the manual's page.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;

/// The types that hold every figure of a result, and the causes of errors.
///
/// Their fields follow the JSON. Unlike the JSON and the rest of this library, they may change in
/// any release.
pub mod details {
    pub use dnsgauge_algorithms as algorithms;
    pub use dnsgauge_forecast as forecast;
    pub use dnsgauge_inference as inference;
    pub use dnsgauge_logs as logs;
    pub use dnsgauge_profile as profile;
    pub use dnsgauge_render as render;
    pub use dnsgauge_software as software;
    pub use dnsgauge_traffic as traffic;
    pub use dnsgauge_wire as wire;
    pub use dnsgauge_zone as zone;
}
