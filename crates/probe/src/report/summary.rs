//! The results of a campaign, as reports and JSON show them.

use serde::Serialize;

use super::share::Share;
use super::tally::Range;

/// The results of a campaign.
#[derive(Debug, Serialize)]
pub struct Summary {
    /// What became of the trials.
    pub trials: Counts,
    /// The case that others are compared with.
    pub baseline: &'static str,
    /// Each case, over all users.
    pub results: Vec<Support>,
    /// Of the users who support ML-DSA-44, the share that accepted an answer without that
    /// signature.
    pub downgradable: Option<Share>,
    /// Of the users who fail on ML-DSA-44, the share that fails on the padded case too.
    pub failing_for_size: Option<Share>,
    /// The share of users whose resolvers fetch the keys of an unassigned algorithm. It is unknown
    /// without that control.
    pub fetching_unknown_keys: Option<Share>,
    /// The results by day, in UTC.
    pub days: Vec<Group>,
    /// The results by country, the largest first.
    pub countries: Vec<Group>,
    /// The results by autonomous system, the largest first.
    pub networks: Vec<Group>,
    /// The results for users of `other` and of `public` resolvers.
    pub resolvers: Vec<Group>,
    /// The largest networks that validate the baseline and not an algorithm.
    pub isp_view: Vec<IspView>,
    /// Is unknown if no resolver could be identified as public or not.
    pub public_resolvers: Option<Public>,
}

/// Trials that count, and those that were set aside.
#[derive(Debug, Default, Serialize)]
#[allow(missing_docs)]
pub struct Counts {
    pub counted: u64,
    /// Of those that count, the ones whose user left before every name had been tried.
    pub left_early: u64,
    pub no_visit: u64,
    pub limited: u64,
    pub control_failed: u64,
    pub unfinished: u64,
}

/// One case among some users.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs)]
pub struct Support {
    pub algorithm: String,
    pub users: u64,
    pub supporting: u64,
    pub mixed: u64,
    pub not_supporting: u64,
    pub failing: u64,
    pub unclear: u64,
    pub ranges: Ranges,
    pub support: Option<Share>,
    pub failure: Option<Share>,
    /// Support among those who support the baseline.
    pub of_baseline: Option<Share>,
}

/// The bounds on each class, given the users whose class is uncertain.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs)]
pub struct Ranges {
    pub supporting: Range,
    pub mixed: Range,
    pub not_supporting: Range,
    pub failing: Range,
}

/// The users of one day, country or network.
#[derive(Debug, Serialize)]
pub struct Group {
    /// The date, the country's code or `AS` with the number, if it is known.
    pub key: Option<String>,
    /// A network's name.
    pub name: Option<String>,
    /// The number of users.
    pub users: u64,
    /// Each case that they had.
    pub results: Vec<Support>,
}

/// One row of the paper's table.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct IspView {
    pub algorithm: String,
    pub network: String,
    pub name: Option<String>,
    pub users: u64,
    pub baseline: Share,
    pub support: Share,
}

/// Users behind public resolvers.
#[derive(Debug, Serialize)]
pub struct Public {
    /// Their share among the users whose resolver could be identified.
    #[serde(flatten)]
    pub share: Share,
    /// Each case.
    pub results: Vec<PublicSupport>,
}

/// How support correlates with the use of a public resolver.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct PublicSupport {
    pub algorithm: String,
    pub behind_public: Option<Share>,
    pub behind_others: Option<Share>,
    /// The correlation over users.
    pub correlation: Option<f64>,
    /// The correlation between the two shares over countries, as in the paper.
    pub correlation_by_country: Option<f64>,
}
