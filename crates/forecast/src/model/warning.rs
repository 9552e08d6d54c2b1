//! Every reason why a Model or its predictions may be less certain than they look.

use crate::Warning;

/// A warning about fitting a Model, or about predicting from one.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum ModelWarning {
    // The windows
    #[error("gaps in time, whose windows are simply absent: {count}")]
    GapsInTime { count: usize },
    #[error("rows that repeat a time, and are all used: {count}")]
    RepeatedTimes { count: usize },
    #[error(
        "the counts are {step_seconds:.0} s apart and are spread evenly over shorter windows, which \
         flattens the last stage"
    )]
    CountsCoarserThanWindows { step_seconds: f64 },
    #[error("windows left out as gaps, since no traffic was captured: {count}")]
    WindowsWithoutTraffic { count: usize },
    #[error("windows left out as gaps, since counts are missing: {count}")]
    WindowsWithoutCounts { count: usize },

    // The fit
    #[error(
        "the model FAILS its test: it errs differently on the held-out windows, so the resolver's \
         behaviour changed and predictions cannot be trusted"
    )]
    FailedTest,
    #[error("the model was not tested, as nothing was held out")]
    Untested,
    #[error(
        "the model is fitted to inferred verifications, not counted ones, and shares their error"
    )]
    InferredVerifications,
    #[error(
        "a stage's slope may be zero or less, so the data does not show that verifications grow \
         with queries"
    )]
    SlopeMayBeZero,
    #[error("with only {count} windows, intervals are wide and the test is weak")]
    FewWindows { count: usize },
    #[error(
        "a random split hardly ever fails, as both parts share the same hours; a split by time is \
         the real test"
    )]
    RandomSplit,

    // A prediction
    /// About the Host's costs, as in a traffic forecast.
    #[error(transparent)]
    Costs(Warning),
    #[error("CPU covers verifications alone and no TCP fallback, as {0}")]
    FallbacksNotCounted(NoFallbacks),
    #[error(
        "this Model lacks the burst of its traffic, which is the busiest second that starts at any \
         moment, so CPU may be too low and capacity too high; fit it again, to a capture"
    )]
    BurstsUnknown,
    #[error(
        "{queries:.0} queries a second is far outside the model's data, whose peak is {peak:.0}; \
         this extrapolates, and a cache behaves differently at other loads"
    )]
    QueriesExtrapolated { queries: f64, peak: f64 },
    #[error(
        "the tipping point of {} lies beyond twice the model's peak, so take it as a rough guide",
        plans.join(", ")
    )]
    TippingPointExtrapolated { plans: Vec<String> },
    #[error(
        "the model saw {:.0}% of responses signed, and its other stages are assumed to hold at {:.0}%",
        fitted * 100.0,
        predicted * 100.0
    )]
    SignedShareExtrapolated { fitted: f64, predicted: f64 },
    #[error("the line falls below zero here, and is shown as zero")]
    BelowZero,
    #[error(
        "traffic does not show what share of domains is signed today, so the thesis's 3% is assumed"
    )]
    DeploymentAssumed,
    #[error("the model has no KSK share of its own, so the thesis's is assumed")]
    KskShareAssumed,
    #[error(
        "the model does not say which algorithms are in use, so the CPU of `current` is unknown"
    )]
    AlgorithmsUnknown,

    // A home's worst case
    #[error("`current` names no algorithm, so its worst case is unknown")]
    CurrentHasNoWorstCase,
}

/// Why a prediction leaves out the CPU time of TCP fallbacks.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum NoFallbacks {
    #[error("host {host} has no cost for one; add [tcp_fallback] to its file")]
    HostLacksCost { host: String },
    #[error("the thesis gives no sizes of responses; fit a Model to your own capture")]
    PublishedModel,
    #[error("this Model holds no sizes of responses; fit it again, to a capture or a Profile")]
    ModelLacksResponses,
}
