//! The library names no flag. This module adds the right one to its warnings and errors.

use dnsgauge::{Error, InputError, NoDnsReason, ReadErrorKind, Report, Setting, Warning};
use dnsgauge_probe::server::CampaignError;
use dnsgauge_signing::SignError;
use dnsgauge_zone::dnssec::DenialError;

/// A result whose warnings and notes name flags.
pub fn report(result: &impl Report) -> impl dnsgauge_render::Report {
    result.with_setting_names(flag)
}

/// A warning, with the flag that would remove it.
pub fn warning(warning: &Warning) -> String {
    warning.with_setting_name(flag)
}

/// An error, with the flag that is wrong or that would remedy it.
pub fn error(error: &Error) -> String {
    if let Some(remedy) = remedy(error) {
        return format!("{error}; {remedy}");
    }
    match (error, error.setting().map(flag)) {
        (Error::Scope { .. }, Some(flag)) => format!("{flag} {error}"),
        (Error::OutOfRange { .. } | Error::ResolverVersion(_) | Error::Link(_), Some(flag)) => {
            format!("{flag}: {error}")
        }
        (_, Some(flag)) => format!("{error} (see {flag})"),
        (_, None) => error.to_string(),
    }
}

/// An error of `probe serve`, with the flag that would remedy it.
pub fn campaign(error: &CampaignError) -> String {
    match error {
        CampaignError::NoWeb => format!("{error}; add --http"),
        _ => error.to_string(),
    }
}

/// An error of the lab, with the flags that would remedy it.
#[cfg(target_os = "linux")]
pub fn lab(error: &dnsgauge_lab::LabError) -> String {
    use dnsgauge_lab::LabError;
    let flags = match error {
        LabError::Command(..) => return format!("{error}, and put -- before it"),
        LabError::NotServed { .. } => "--server",
        LabError::NotValidated { .. } => "--resolver builtin",
        LabError::NoDnstap => "--resolver",
        LabError::PacketsLost(_) => "--queries",
        LabError::TooFewAnswers { .. } => "--queries, --loss and --rtt",
        _ => return error.to_string(),
    };
    format!("{error} (see {flags})")
}

/// An error of the zone signer, with the flag that would remedy it.
pub fn signing(error: &SignError) -> String {
    let flag = match error {
        SignError::NoKeyUrl => "--key-url",
        SignError::NsecOnly(_) | SignError::Denial(DenialError::OriginTooLong) => "--nsec3",
        SignError::Denial(DenialError::HashCollision) => "--salt",
        SignError::Key(_) | SignError::KeyTooLarge(_) => return error.to_string(),
    };
    format!("{error} (see {flag})")
}

/// What to type, where the name of one flag would not be enough.
fn remedy(error: &Error) -> Option<String> {
    Some(match error {
        Error::Read(error) => match error.kind {
            ReadErrorKind::NoDns { reason: NoDnsReason::OtherPort(port), .. } => {
                format!("try --port {port}")
            }
            ReadErrorKind::NoDns { reason: NoDnsReason::Multicast, .. } => {
                "--port 5353 would read it".into()
            }
            ReadErrorKind::NotAProfile
            | ReadErrorKind::JsonReport
            | ReadErrorKind::TooManyFiles { .. } => {
                "make a Profile with `dnsgauge analyze FILE --save PROFILE`".into()
            }
            ReadErrorKind::Statistics => "run `dnsgauge analyze STATISTICS --zone FILE`".into(),
            _ => return None,
        },
        Error::Input { cause: InputError::Model(_), .. } => {
            "`dnsgauge model fit --save` writes a Model".into()
        }
        _ => return None,
    })
}

pub fn flag(setting: Setting) -> &'static str {
    match setting {
        Setting::Plan => "--plan",
        Setting::Scope => "--only",
        Setting::Adoption => "--adoption",
        Setting::Sweep => "--sweep",
        Setting::SweepPoints => "--sweep-points",
        Setting::Host => "--host",
        Setting::Cores => "--cores",
        Setting::Limits => "--config or --set",
        Setting::Link => "--link",
        Setting::UdpLimit => "--udp-limit",
        Setting::Port => "--port",
        Setting::Resolver => "--resolver",
        Setting::ResolverAddress => "--resolver-address",
        Setting::Server => "--server",
        Setting::SampleRate => "--sample-rate",
        Setting::Independent => "--independent",
        Setting::Origin => "--origin",
        Setting::Nsec3 => "--nsec3",
        Setting::Salt => "--salt",
        Setting::Signer => "--signer",
        Setting::Resolvers => "--resolvers",
        Setting::KeyKept => "--key-kept",
        Setting::RolloverFrom => "--from",
        Setting::Start => "--start",
        Setting::DnskeyTtl => "--dnskey-ttl",
        Setting::DsTtl => "--ds-ttl",
        Setting::SigningTime => "--signing-time",
        Setting::ZoneDelays => "--propagation-delay or --margin",
        Setting::ParentDelays => "--registration-delay, --parent-propagation-delay",
        Setting::ZoneSize => "--zone-size",
        Setting::ResignInterval => "--resign-interval",
        Setting::CurrentPlan => "--current",
        Setting::Zone | Setting::LoggedZone => "--zone",
        Setting::Interval => "--interval",
        Setting::OtherWork => "--other-work",
        Setting::WholeZone => "--whole-zone",
        Setting::Window => "--window",
        Setting::Holdout => "--holdout",
        Setting::Split => "--split",
        Setting::Counter => "--counter",
        Setting::Queries => "--queries",
        Setting::Growth => "--growth",
        Setting::SignedShare => "--signed-share",
        Setting::Deployment => "--deployment",
        Setting::DeploymentToday => "--deployment-today",
        Setting::Order => "--order",
        Setting::CoreShare => "--core-share",
    }
}
