//! Why a forecast cannot be made.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use dnsgauge_algorithms::{CatalogueError, Host, HostError, PlanError};
use dnsgauge_capture::{NoDnsReason, ReadError, ReadErrorKind};
use dnsgauge_files::FileError;
use dnsgauge_forecast::model::{FitError, Model, ModelError, WindowError};
use dnsgauge_forecast::{LinkRateError, ThresholdError};
use dnsgauge_profile::MergeError;
use dnsgauge_render::RenderError;
use dnsgauge_software::{ConfigurationError, SettingError};
use dnsgauge_software::{UnknownServer, VersionError};
use dnsgauge_zone::ZoneError;
use dnsgauge_zone::dnssec::DenialError;
use dnsgauge_zone::text::{TextError, TransferError};

use crate::setting::Setting;
use crate::warning::Warning;
use crate::zone::rollover::RolloverError;

/// A failure. Its message names the input, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The work was cancelled through a [`Monitor`](crate::Monitor).
    #[error("the work was cancelled")]
    Cancelled,

    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// An input cannot be opened or decompressed, or a capture or a Profile cannot be used.
    #[error(transparent)]
    Read(ReadError),
    /// A zone file has a syntax error.
    #[error(transparent)]
    ZoneText(TextError),
    /// An input was read, and its content cannot be used.
    #[error("{name}: {cause}")]
    Input {
        /// The name of the input, such as its path.
        name: String,
        /// What is wrong with it.
        cause: InputError,
    },

    /// A plan cannot be parsed, or does not suit this forecast.
    #[error(transparent)]
    Plan(#[from] PlanError),
    /// A threshold cannot be parsed.
    #[error(transparent)]
    Threshold(ThresholdError),
    /// A configuration file cannot be read.
    #[error(transparent)]
    Configuration(ConfigurationError),
    /// A limit is unknown, has a wrong value, or is of other software than the capture.
    #[error(transparent)]
    SoftwareSetting(Box<SettingError>),
    /// A link's bandwidth cannot be parsed.
    #[error(transparent)]
    Link(LinkRateError),
    /// The zones that change cannot be parsed.
    #[error("{text:?}: {reason}; the choices are root, tld, all, or a zone such as example.nl.")]
    Scope {
        /// What was given.
        text: String,
        /// Why it is not the name of a zone.
        reason: &'static str,
    },
    /// The plan with this name has no signatures, or has ladders, so that there is no one size to vary.
    #[error(
        "plan {0:?} has no signatures of one size that could be varied; name a plain algorithm"
    )]
    NoSignatureToSweep(String),
    /// No authoritative server has this name.
    #[error(transparent)]
    UnknownServer(UnknownServer),
    /// No resolver has this name.
    #[error("no resolver is called {0:?}; the choices are unbound, bind, knot and pdns")]
    UnknownResolver(String),
    /// The resolver's version cannot be parsed.
    #[error(transparent)]
    ResolverVersion(VersionError),
    /// No file and no bundled Host has this name.
    #[error(
        "no file or host is called {0:?}; the hosts are here, {names}",
        names = Host::bundled_names().join(", ")
    )]
    UnknownHost(PathBuf),
    /// No file and no bundled Model has this name.
    #[error(
        "{}: no file or Model has this name; the Models are {}",
        .0.display(), Model::bundled_names().join(", ")
    )]
    UnknownModel(PathBuf),
    /// A number is outside the range of its setting.
    #[error("{value} is impossible; give a number from {} to {}", range.start(), range.end())]
    OutOfRange {
        /// The setting.
        setting: Setting,
        /// What was given.
        value: f64,
        /// What is allowed.
        range: RangeInclusive<f64>,
    },
    /// The signatures of this plan have no one size that a sweep could vary.
    #[error("the signatures of {0} have no fixed size to sweep; name an algorithm without ladders")]
    LaddersInSweep(String),
    /// Zones are re-signed more often than a Profile can follow.
    #[error("ladders are followed in steps of five minutes; give 5m or more")]
    ResignIntervalTooShort,
    /// The list of inputs is empty.
    #[error("there is nothing to read; give at least one input")]
    NoInput,

    /// The Profile was read with other zones selected. The text says which.
    #[error(
        "the Profile was read with {0}, and zones are fixed when a capture is read; \
         read the capture again with the zones that you want"
    )]
    OtherZones(String),
    /// A zone is not the one behind a capture.
    #[error(transparent)]
    ZoneMismatch(dnsgauge_inference::Mismatch),
    /// A Profile that was inferred from statistics was to be saved.
    #[error(
        "what is inferred from statistics is not saved as a Profile, which holds only what was \
         observed; keep the statistics and the zone, which give the same result again"
    )]
    StatisticsNotSaved,
    /// A Profile that serves one software was to be saved, or to be forecast for other software.
    #[error(
        "the Profile holds the verifications of one resolver's software only; \
         read the capture again for all software"
    )]
    SoftwareLeftOut,
    /// Statistics were read with another server or other zones than they are forecast with.
    #[error(
        "the answers behind statistics are inferred when they are read, from the server's software \
         and the zones; read and forecast them with the same ones"
    )]
    StatisticsReadOtherwise,
    /// A sample rate was stated for statistics.
    #[error("statistics count all traffic; to forecast a multiple of it, state a growth")]
    SampledStatistics,
    /// The zone's NSEC or NSEC3 chain cannot be made.
    #[error(transparent)]
    Denial(DenialError),
    /// A check of names cannot start.
    #[error(transparent)]
    Check(#[from] crate::check::CheckError),
    /// None of many files holds a zone that can be read. The text says what was found.
    #[error("no zone was read: {0}")]
    NoZones(String),
    /// One origin was stated for several zone files.
    #[error(
        "an origin names one zone, and there are several files; leave it out, or give one file"
    )]
    OriginOfSeveralZones,
    /// A rollover has no schedule.
    #[error(transparent)]
    Rollover(#[from] RolloverError),
    /// The plan that a signer's log was made under has no algorithm.
    #[error("the log does not say what signed; name its algorithm")]
    NoCurrentAlgorithm,
    /// The Host with this name has no cost for any default plan.
    #[error(
        "host {0}: it has no verification cost of a usual algorithm; check the names of its \
         algorithms, or name a plan"
    )]
    NoUsualAlgorithm(String),
    /// Popular domains cannot be signed first under the Model with this name.
    #[error(
        "{0}: signing popular domains first takes a Model that was fitted to a capture, whose \
         names it needs; use one, or state the share of signed responses"
    )]
    NoPopularity(String),

    /// This machine would have to be measured, and the `measure` feature is off.
    #[error(
        "this build cannot measure this machine; name another Host, or turn on the `measure` feature"
    )]
    CannotMeasure,
    /// A signer failed while this machine was measured.
    #[cfg(feature = "measure")]
    #[error(transparent)]
    Measure(dnsgauge_signing::KeyError),
    /// A report could not be laid out. No input should cause this.
    #[error(transparent)]
    Render(#[from] RenderError),
}

/// What is wrong with the content of an input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// The same file is in the list of inputs twice.
    #[error("it was given twice; name it once")]
    GivenTwice,
    /// Text was expected.
    #[error("it is a folder, a capture or a Profile; name a text file")]
    NotText,
    /// A file of algorithms is malformed.
    #[error(transparent)]
    Algorithms(#[from] CatalogueError),
    /// A Host is malformed.
    #[error(transparent)]
    Host(#[from] HostError),
    /// A Model is malformed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A log or a table is malformed.
    #[error(transparent)]
    Log(#[from] dnsgauge_logs::TextError),
    /// A Profile cannot be added to the others.
    #[error(transparent)]
    Merge(#[from] MergeError),
    /// The records make no zone.
    #[error(transparent)]
    Zone(#[from] ZoneError),
    /// A saved zone transfer failed or is incomplete.
    #[error(transparent)]
    Transfer(#[from] TransferError),

    /// A file of statistics is malformed.
    #[error(transparent)]
    Report(#[from] dnsgauge_logs::rssac002::ReportError),
    /// Statistics cannot be added up.
    #[error(transparent)]
    Statistics(#[from] dnsgauge_logs::rssac002::SumError),
    /// Statistics were given beside the capture or the Profile with this name.
    #[error("statistics and {0} may count the same traffic; give one kind at a time")]
    StatisticsWithTraffic(String),
    /// A zone is unsigned, or cannot explain the statistics.
    #[error(transparent)]
    Mismatch(#[from] dnsgauge_inference::Mismatch),
    /// Another file holds the zone with this name too.
    #[error("the zone {0:?} was given already; give each zone once")]
    ZoneGivenTwice(String),

    /// The logs hold no run of a signer.
    #[error(
        "from line 1 on, no signer's run{} is found; give OpenDNSSEC's [STATS] lines, Knot's whole \
         log, or all that `dnssec-signzone -t` prints",
        zone.as_ref().map(|zone| format!(" of {zone}")).unwrap_or_default()
    )]
    NoSignerRun {
        /// The zone whose runs were asked for.
        zone: Option<String>,
    },

    /// A Model cannot be fitted to this kind of input.
    #[error(
        "it is no capture, Profile or counts, and no line is a header; add epoch_second,count or \
         time,queries,responses,signed_responses,signatures,verifications"
    )]
    UnknownTable,
    /// A table of rates was given beside other kinds of input.
    #[error("a table of rates cannot be joined with traffic or counts; fit each by itself")]
    RatesWithTraffic,
    /// A resolver's counts were given without its traffic.
    #[error("it has verifications alone; also name the capture of the same time")]
    CountsWithoutTraffic,
    /// No verifications can be inferred from the traffic. The warning says why.
    #[error(transparent)]
    NoVerifications(Box<Warning>),
    /// The data cannot be cut into windows.
    #[error(transparent)]
    Windows(#[from] WindowError),
    /// No line can be fitted to the windows.
    #[error("{cause}{}", String::from_iter(left_out.iter().map(|it| format!(" ({it})"))))]
    Fit {
        /// Why not.
        cause: FitError,
        /// The warnings about data that was left out, which may be why there is too little.
        left_out: Vec<Warning>,
    },
    /// A table of TLDs has no domains.
    #[error("no row has any domains; add some")]
    NoDomains,

    /// Query logs were given beside captures.
    #[error("logs and captures may hold the same queries; give one kind at a time")]
    LogsWithCaptures,
    /// A capture holds only responses.
    #[error("it holds no queries; capture both directions")]
    NoQueries,
    /// A text is not a query log.
    #[error(
        "from line {line} on, no line is a query of dnsmasq, Pi-hole, Unbound or BIND; turn on \
         their query log"
    )]
    NoLoggedQueries {
        /// The first line that was not understood.
        line: usize,
    },
    /// The queries of a log have no times.
    #[error(
        "from line {line} on, its queries have no time{}",
        match is_from_bind {
            true => "; in BIND, set `print-time yes`",
            false => " that can be read; give a log with times, as from `journalctl -o short-iso`",
        }
    )]
    QueriesWithoutTimes {
        /// The first line that was not understood.
        line: usize,
        /// Whether BIND wrote the log.
        is_from_bind: bool,
    },
}

impl Error {
    /// The setting that is wrong, or that would remedy this error, if there is one.
    pub fn setting(&self) -> Option<Setting> {
        Some(match self {
            Self::Scope { .. } | Self::OtherZones(_) => Setting::Scope,
            Self::Input { cause: InputError::Merge(MergeError::Zones(..)), .. } => Setting::Scope,
            Self::Read(error) => match error.kind {
                ReadErrorKind::OtherZones { .. } | ReadErrorKind::Merge(MergeError::Zones(..)) => {
                    Setting::Scope
                }
                ReadErrorKind::NoDns {
                    reason:
                        NoDnsReason::OtherPort(_) | NoDnsReason::Multicast | NoDnsReason::Unknown,
                    ..
                } => Setting::Port,
                ReadErrorKind::Statistics => Setting::Zone,
                ReadErrorKind::TooManyOverlapping { .. } => Setting::Independent,
                _ => return None,
            },
            Self::ZoneMismatch(_) | Self::Input { cause: InputError::Mismatch(_), .. } => {
                Setting::Zone
            }
            Self::SampledStatistics => Setting::Growth,
            Self::NoSignatureToSweep(_) => Setting::Sweep,
            Self::ResolverVersion(_) => Setting::Resolver,
            Self::Link(_) => Setting::Link,
            Self::OutOfRange { setting, .. } => *setting,
            Self::LaddersInSweep(_) => Setting::Plan,
            Self::Rollover(error) => error.setting(),
            Self::ResignIntervalTooShort => Setting::ResignInterval,
            Self::NoCurrentAlgorithm => Setting::CurrentPlan,
            Self::NoUsualAlgorithm(_) => Setting::Plan,
            Self::NoPopularity(_) => Setting::SignedShare,
            Self::CannotMeasure => Setting::Host,
            Self::Input {
                cause:
                    InputError::Windows(WindowError::Steps(_))
                    | InputError::Fit { cause: FitError::TooFew(_), .. },
                ..
            } => Setting::Window,
            Self::ZoneText(error) if error.needs_origin() => Setting::Origin,
            Self::Input { cause: InputError::Zone(ZoneError::OtherOrigin(..)), .. } => {
                Setting::Origin
            }
            Self::OriginOfSeveralZones => Setting::Origin,
            Self::Denial(DenialError::HashCollision) => Setting::Salt,
            Self::Denial(DenialError::OriginTooLong) => Setting::Nsec3,
            Self::Input { cause: InputError::NoVerifications(why), .. } => return why.setting(),
            _ => return None,
        })
    }

    pub(crate) fn input(name: impl Into<String>, cause: impl Into<InputError>) -> Self {
        Self::Input { name: name.into(), cause: cause.into() }
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        match error.kind {
            ReadErrorKind::Cancelled => Self::Cancelled,
            _ => Self::Read(error),
        }
    }
}

/// Fails if a value is given and lies outside the range. NaN lies outside every range.
pub(crate) fn check_range(
    setting: Setting,
    value: impl Into<Option<f64>>,
    range: RangeInclusive<f64>,
) -> Result<(), Error> {
    match value.into() {
        Some(value) if !range.contains(&value) => Err(Error::OutOfRange { setting, value, range }),
        _ => Ok(()),
    }
}
