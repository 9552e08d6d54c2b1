//! Counting users: in all, and by day, country, network and kind of resolver.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::net::IpAddr;

use dnsgauge_statistics::weighted_correlation;
use foldhash::HashMap;
use ipnet::IpNet;

use super::networks::{NetworkInfo, Networks};
use super::share::Share;
use super::summary::{Counts, Group, IspView, Public, PublicSupport, Ranges, Summary, Support};
use super::tally::{CaseTally, Fraction, Holds, Tally};
use super::trials::Trials;
use crate::names::is_control;
use crate::{BASELINE, Class, PADDED, POST_QUANTUM, STRIPPED, UNASSIGNED};

/// Google, Cloudflare, Quad9 with PCH, and OpenDNS.
const PUBLIC_SYSTEMS: [u32; 5] = [15169, 13335, 19281, 42, 36692];

/// The ISP view lists networks whose support is above the first share for the baseline, and below
/// the second for the algorithm. That is true of every row of the paper's table.
const ISP_SHARES: [f64; 2] = [0.4, 0.105];
const MAX_ISPS: usize = 25;

/// Networks with fewer users are left out of that view, and countries out of the correlation.
const MIN_USERS: u64 = 10;

/// Which resolvers count as public. If both lists are empty, those of the well-known operators do.
#[derive(Default)]
pub struct PublicResolvers {
    /// By their autonomous systems.
    pub systems: Vec<u32>,
    /// By the networks that they ask from.
    pub networks: Vec<IpNet>,
}

impl Support {
    fn of(case: &str, tally: &CaseTally) -> Self {
        let counts = tally.classes.map(|it| u64::from(it.as_seen.with));
        let [supporting, mixed, not_supporting, failing, unclear] = counts;
        let of = |class: Class| tally.classes[class as usize];
        Self {
            algorithm: case.into(),
            users: counts.iter().sum(),
            supporting,
            mixed,
            not_supporting,
            failing,
            unclear,
            ranges: Ranges {
                supporting: of(Class::Supporting).range(),
                mixed: of(Class::Mixed).range(),
                not_supporting: of(Class::NotSupporting).range(),
                failing: of(Class::Failing).range(),
            },
            support: of(Class::Supporting).share(),
            failure: of(Class::Failing).share(),
            of_baseline: tally.of_baseline.share(),
        }
    }
}

/// Sorts cases in an order that does not depend on the order of events.
fn rank(case: &str) -> impl Ord + use<> {
    (case != BASELINE, is_special(case), case != POST_QUANTUM, case.to_owned())
}

fn is_special(case: &str) -> bool {
    [PADDED, STRIPPED].contains(&case)
}

impl PublicResolvers {
    fn has(&self, address: IpAddr, system: Option<u32>) -> Option<bool> {
        let is_usual = self.systems.is_empty() && self.networks.is_empty();
        let systems = if is_usual { &PUBLIC_SYSTEMS[..] } else { &self.systems };
        // The log has only the first address of the resolver's /24 or /48.
        let cut = |network: &IpNet| {
            IpNet::new_assert(
                network.addr(),
                network.prefix_len().min(if address.is_ipv4() { 24 } else { 48 }),
            )
        };
        if self.networks.iter().any(|it| cut(it).contains(&address)) {
            return Some(true);
        }
        if systems.is_empty() { Some(false) } else { system.map(|it| systems.contains(&it)) }
    }
}

impl Trials {
    /// Counts every user.
    pub fn summary(&self, networks: &Networks, public: &PublicResolvers) -> Summary {
        let (mut counts, mut all, mut behind) =
            (Counts::default(), Tally::default(), <[Tally; 2]>::default());
        let [mut downgraded, mut too_large, mut fetching_unknown_keys] = [Fraction::default(); 3];
        let mut days = BTreeMap::<u64, Tally>::new();
        let mut countries = BTreeMap::<Option<String>, Tally>::new();
        let mut systems = BTreeMap::<Option<u32>, (Option<String>, Tally)>::new();
        let mut infos = HashMap::<IpAddr, NetworkInfo>::default();
        let mut info =
            |address| infos.entry(address).or_insert_with(|| networks.find(address)).clone();
        let tested = self.cases.iter().map(|case| self.index(case).filter(|_| !is_control(case)));
        let tested = Vec::from_iter(tested);
        let [baseline, post_quantum, stripped, padded, unassigned] =
            [BASELINE, POST_QUANTUM, STRIPPED, PADDED, UNASSIGNED]
                .map(|case| self.cases.get_index_of(case));
        for user in self.users.values() {
            let (trial, Some((start, client)), None) =
                (&user.trial, user.start, user.trial.set_aside())
            else {
                let aside = [
                    &mut counts.no_visit,
                    &mut counts.limited,
                    &mut counts.control_failed,
                    &mut counts.unfinished,
                ];
                *aside[user.trial.set_aside().map_or(0, |why| why as usize)] += 1;
                continue;
            };
            counts.left_early += u64::from(!trial.is_done());
            let verdicts = Vec::from_iter(tested.iter().map(|&case| trial.verdict(case?)));
            let verdict = |case: Option<usize>| verdicts[case?];
            let is_public =
                user.resolver.and_then(|(_, address)| public.has(address, info(address).number));
            let NetworkInfo { number, name, country } = info(client);
            let system = systems.entry(number).or_default();
            system.0 = system.0.take().max(name);
            for tally in [
                &mut all,
                days.entry(start / 86_400_000).or_default(),
                countries.entry(country).or_default(),
                &mut system.1,
            ] {
                tally.add(&verdicts, verdict(baseline), is_public);
            }
            if let Some(is_public) = is_public {
                behind[usize::from(is_public)].add(&verdicts, verdict(baseline), Some(is_public));
            }
            let is = |case, class| verdict(case).map(|it| Holds::class(it, class));
            if let Some((supports, refuses)) =
                is(post_quantum, Class::Supporting).zip(is(stripped, Class::Failing))
            {
                downgraded.add_if(supports, refuses.negated());
            }
            if let Some((fails, fails_padded)) =
                is(post_quantum, Class::Failing).zip(is(padded, Class::Failing))
            {
                too_large.add_if(fails, fails_padded);
            }
            if let Some(fetches) = unassigned.and_then(|at| trial.fetches_unknown_keys(at)) {
                fetching_unknown_keys.add(Holds::known(fetches));
            }
        }
        counts.counted = all.users;
        let group = |key, name, tally: &Tally| Group {
            key,
            name,
            users: tally.users,
            results: self.results(tally),
        };
        let by_size = |mut groups: Vec<Group>| {
            groups.retain(|_| !networks.is_empty());
            groups.sort_by_key(|it| Reverse(it.users));
            groups
        };
        let date = |day: u64| {
            Some(jiff::Timestamp::from_second(day as i64 * 86_400).ok()?.strftime("%F").to_string())
        };
        let systems = systems
            .into_iter()
            .map(|(number, it)| group(number.map(|it| format!("AS{it}")), it.0, &it.1));
        let (results, systems) = (self.results(&all), by_size(systems.collect()));
        Summary {
            trials: counts,
            baseline: BASELINE,
            downgradable: downgraded.share(),
            failing_for_size: too_large.share(),
            fetching_unknown_keys: fetching_unknown_keys.share(),
            days: days.iter().map(|(&day, tally)| group(date(day), None, tally)).collect(),
            isp_view: results.iter().flat_map(|it| isp_view(&it.algorithm, &systems)).collect(),
            networks: systems,
            resolvers: ["other", "public"]
                .iter()
                .zip(&behind)
                .filter(|it| it.1.users > 0)
                .map(|(&key, it)| group(Some(key.into()), None, it))
                .collect(),
            public_resolvers: Share::of(behind[1].users, behind[0].users + behind[1].users).map(
                |share| Public {
                    share,
                    results: results
                        .iter()
                        .filter_map(|it| self.public_support(&it.algorithm, &all, &countries))
                        .collect(),
                },
            ),
            countries: by_size(
                countries.iter().map(|(code, tally)| group(code.clone(), None, tally)).collect(),
            ),
            results,
        }
    }

    fn results(&self, tally: &Tally) -> Vec<Support> {
        let all = self.cases.iter().zip(&tally.cases).map(|(case, it)| Support::of(case, it));
        let mut all = Vec::from_iter(all.filter(|it| it.users > 0));
        all.sort_by_cached_key(|it| rank(&it.algorithm));
        all
    }

    fn public_support(
        &self,
        case: &str,
        all: &Tally,
        countries: &BTreeMap<Option<String>, Tally>,
    ) -> Option<PublicSupport> {
        let at = self.cases.get_index_of(case)?;
        let counts_of = |tally: &Tally| {
            tally.cases[at]
                .by_resolver
                .map(|it| [it.as_seen.without, it.as_seen.with].map(u64::from))
        };
        let (counts, [behind_others, behind_public]) =
            (counts_of(all), all.cases[at].by_resolver.map(Fraction::share));
        let cells = [(0, 0), (0, 1), (1, 0), (1, 1)]
            .map(|(x, y)| ([x as f64, y as f64], counts[x][y] as f64));
        let points = countries.iter().filter(|it| it.0.is_some()).filter_map(|(_, tally)| {
            let [[a, b], [c, d]] = counts_of(tally);
            let users = Some(a + b + c + d).filter(|&it| it >= MIN_USERS)? as f64;
            Some(([(c + d) as f64 / users, (b + d) as f64 / users], 1.0))
        });
        Some(PublicSupport {
            algorithm: case.into(),
            behind_public,
            behind_others,
            correlation: weighted_correlation(&cells),
            // Two points always lie on a line.
            correlation_by_country: Some(Vec::from_iter(points))
                .filter(|it| it.len() > 2)
                .and_then(|it| weighted_correlation(&it)),
        })
    }
}

fn isp_view(case: &str, networks: &[Group]) -> Vec<IspView> {
    let row = |group: &Group| {
        let find = |case| group.results.iter().find(|it| it.algorithm == case);
        let (own, baseline) = (find(case)?, find(BASELINE)?.support?);
        let (support, network) = (own.support?, group.key.clone()?);
        (own.users >= MIN_USERS && baseline.share >= ISP_SHARES[0] && support.share < ISP_SHARES[1])
            .then(|| IspView {
                algorithm: case.into(),
                network,
                name: group.name.clone(),
                users: own.users,
                baseline,
                support,
            })
    };
    networks.iter().filter(|_| !is_special(case)).filter_map(row).take(MAX_ISPS).collect()
}
