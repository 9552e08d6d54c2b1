//! Every reason why a forecast from a signer's log may be less certain than it looks.

/// A warning about a forecast of signing time.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum SigningWarning {
    #[error(
        "no run is seen to sign all of {zone}, so the time for that is unknown; give the log of a \
         full re-sign"
    )]
    NoFullRun { zone: String },
    #[error(
        "no run is seen to sign all of {zone}, so the time for that is unknown; Knot logs the same \
         lines for a restart or a reload that signs one record. Run `knotc zone-sign` and give its \
         log, or state that the largest run did sign everything"
    )]
    NoProvenFullRun { zone: String },
    #[error(
        "the runs that signed all of {zone} were too short for the log to time them, so the time \
         for that is unknown"
    )]
    FullRunsTooShort { zone: String },
    #[error("whether some plans fit depends on the cores; state how many the signer uses")]
    CoresUnknown,
    #[error("no run lasted long enough for the log to time it")]
    RunsTooShort,
    #[error("the log has whole seconds, which is rough for so short a run")]
    WholeSeconds,
    #[error(
        "host {host} cannot compare the signing cost of {current} with that of {}; the host \
         `beernink` has the thesis's algorithms",
        plans.join(", ")
    )]
    HostLacksCosts { host: String, current: String, plans: Vec<String> },
    #[error(
        "OpenDNSSEC is assumed to sign in software at BIND's costs; for an HSM, give a host with \
         its rates"
    )]
    SoftwareSigningAssumed,
    #[error("the logs hold {count} zones, and only the largest run is judged")]
    SeveralZones { count: usize },
    #[error("the interval is the usual time between runs in the log")]
    IntervalAssumed,
    #[error("the log does not say how long the other work takes")]
    OtherWorkUnknown,
}
