//! How much of the DNS is signed, and what share of responses that makes signed.

use dnsgauge_profile::Profile;
use serde::{Deserialize, Serialize};

/// The curve is kept at shares of names from 10⁻⁷ to 1, with this many for each power of ten.
const DECADES: i32 = 7;
const PER_DECADE: i32 = 8;

/// The share of all domains that was signed in 2015, by the thesis's two estimates (§6.3.2).
///
/// Traffic does not show today's share. It has grown since, and too low a figure errs towards more load.
pub(super) const PUBLISHED_DEPLOYMENT: [f64; 2] = [0.016_85, 0.03];

/// Which domains are signed first.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// Domains of any popularity, so that the unsigned responses shrink as the unsigned domains do.
    Uniform,
    /// The most popular domains, which is the worst case.
    Popular,
}

/// Shares of names, the most popular first, each with its share of queries (Hageman, figure 8.3).
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct PopularityCurve(Vec<[f64; 2]>);

impl PopularityCurve {
    /// The most frequent names give the head, and the sample of all names gives the tail.
    pub(super) fn of(profile: &Profile) -> Option<Self> {
        let traffic = &profile.legs.upstream;
        let error = traffic.top_names.max_error;
        let top = traffic.top_names.names.iter().take_while(|row| row.1 >= error);
        let head: Vec<u64> = top.map(|row| row.1.saturating_add(error)).collect();
        let mut tail = traffic.names.values();
        tail.retain(|count| head.last().is_none_or(|least| count <= least));
        tail.sort_unstable_by(|a, b| b.cmp(a));
        let each =
            traffic.names.distinct().saturating_sub(head.len() as u64) as f64 / tail.len() as f64;

        let groups =
            head.iter().map(|&count| (1.0, count)).chain(tail.iter().map(|&count| (each, count)));
        let sums = groups.scan([0.0; 2], |sum, (names, count)| {
            *sum = [sum[0] + names, sum[1] + names * count as f64];
            Some(*sum)
        });
        let sums: Vec<_> = sums.collect();
        let [names, queries] = *sums.last().filter(|all| all[1] > 0.0)?;
        let exact = Self(sums.iter().map(|sum| [sum[0] / names, sum[1] / queries]).collect());
        let shares = (-DECADES * PER_DECADE..=0)
            .map(|step| 10f64.powf(f64::from(step) / f64::from(PER_DECADE)));
        let kept = shares.filter(|&share| share * names >= 0.5);
        Some(Self(kept.map(|share| [share, exact.at(share)]).collect()))
    }

    /// The share of queries that go to this share of the names.
    pub fn at(&self, names: f64) -> f64 {
        let next = self.0.partition_point(|point| point[0] < names);
        let [x0, y0] = next.checked_sub(1).map_or([0.0; 2], |before| self.0[before]);
        let [x1, y1] = self.0.get(next).copied().unwrap_or([1.0; 2]);
        if x1 > x0 { (y0 + (y1 - y0) * (names - x0) / (x1 - x0)).min(1.0) } else { y0 }
    }

    pub(super) fn is_possible(&self) -> bool {
        self.0.iter().flatten().all(|share| (0.0..=1.0).contains(share))
            && self.0.is_sorted_by(|a, b| a[0] <= b[0])
    }
}

/// One row of a table of top-level domains.
#[derive(Clone, Copy, Debug)]
pub struct Tld {
    /// How many domains it has.
    pub domains: f64,
    /// The share of them that is signed, if that is known.
    pub signed_share: Option<f64>,
}

/// The share of all domains that is signed (Hageman, equation 6.1).
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Deployment {
    /// With nothing signed where the share is unknown, as in the thesis.
    pub deployment: f64,
    /// With everything signed there.
    pub upper_bound: f64,
    /// How many TLDs there are.
    pub tlds: usize,
    /// Those whose signed share is unknown.
    pub unknown_tlds: usize,
    /// The domains of all.
    pub domains: f64,
}

impl Deployment {
    /// None if the TLDs have no domains.
    pub fn of(tlds: &[Tld]) -> Option<Self> {
        let signed = |unknown: f64| -> f64 {
            tlds.iter().map(|tld| tld.domains * tld.signed_share.unwrap_or(unknown)).sum()
        };
        let domains: f64 = tlds.iter().map(|tld| tld.domains).sum();
        (domains > 0.0).then(|| Self {
            deployment: signed(0.0) / domains,
            upper_bound: signed(1.0) / domains,
            tlds: tlds.len(),
            unknown_tlds: tlds.iter().filter(|tld| tld.signed_share.is_none()).count(),
            domains,
        })
    }
}

#[cfg(test)]
mod tests {
    use dnsgauge_profile::TopNames;

    use super::*;

    #[test]
    fn the_curve_of_sketches_follows_the_true_one() {
        let (mut profile, mut random) = (Profile::default(), fastrand::Rng::with_seed(5));
        let counts: Vec<u64> = (1..=100_000).map(|rank| 200_000 / rank).collect();
        counts.iter().for_each(|&count| profile.legs.upstream.names.add(random.u64(..), count));
        let names = counts
            .iter()
            .take(20_000)
            .zip(0..)
            .map(|(&n, at)| (format!("{at}.").parse().unwrap(), n));
        profile.legs.upstream.top_names =
            TopNames { max_error: 0, ..TopNames::new(names.collect(), 0) };
        let curve = PopularityCurve::of(&profile).unwrap();
        for top in [10, 1000, 30_000, 100_000] {
            let truth =
                counts[..top].iter().sum::<u64>() as f64 / counts.iter().sum::<u64>() as f64;
            assert!((curve.at(top as f64 / 1e5) - truth).abs() < 0.02, "{top}");
        }
        assert_eq!([curve.at(0.0), curve.at(1.0)], [0.0, 1.0]);
    }
}
