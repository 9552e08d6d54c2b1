//! The order of the steps, and what each must wait for.

use serde::Serialize;

use super::keys::{Change, KeyChanges, RolledKey, Side};
use super::waits::{Term, Timing};

/// The kind of a rollover.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// An algorithm comes or goes (RFC 6781 §4.1.4).
    Algorithm,
    /// The algorithms stay, and keys are replaced by double signature (RFC 6781 §4.1.1.2, §4.1.2).
    Keys,
    /// An unsigned zone gets signed.
    FirstSigning,
    /// A signed zone becomes unsigned.
    Unsigning,
}

/// What is done in one step.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Nothing changes yet. The zone has the plan's keys, but a file does not show since when.
    Hold,
    /// The new keys sign the zone's data, and are not published.
    AddSignatures,
    /// The new keys are published, and sign.
    AddKeys,
    /// The parent's DS RRset becomes that of the plan.
    ChangeDs,
    /// The old trust anchor is revoked (RFC 6781 §4.1.4.2).
    RevokeKeys,
    /// The old keys leave the DNSKEY RRset.
    RemoveKeys,
    /// The old keys stop signing the zone's data.
    RemoveSignatures,
    /// No cache holds anything from before the last change.
    Done,
}

/// Which keys are in use after a step.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct State {
    /// Those in the DNSKEY RRset. The KSKs among them sign it.
    pub published: Side,
    /// Those that sign the other RRsets.
    pub signing: Side,
    /// Those that the parent's DS RRset names, or that are trust anchors.
    pub trusted: Side,
}

/// One step, with the wait that follows it.
#[derive(Clone, Debug)]
pub struct Step {
    /// What is done.
    pub action: Action,
    /// What the zone and its parent then have.
    pub state: State,
    /// The parts of the wait, which add up.
    pub wait: Vec<Term>,
}

impl Method {
    /// The method that these changes need.
    pub fn of(keys: &KeyChanges) -> Self {
        if keys.of(Side::Old).next().is_none() {
            Self::FirstSigning
        } else if keys.of(Side::New).next().is_none() {
            Self::Unsigning
        } else if keys.changes_algorithm(Change::Added) || keys.changes_algorithm(Change::Removed) {
            Self::Algorithm
        } else {
            Self::Keys
        }
    }
}

impl State {
    /// The state before the first step.
    pub const TODAY: Self = Self { published: Side::Old, signing: Side::Old, trusted: Side::Old };
}

/// The steps of a rollover. The KSKs of a zone without a parent are trust anchors, which resolvers
/// follow by RFC 5011.
pub fn steps(keys: &KeyChanges, timing: &Timing, has_parent: bool) -> Vec<Step> {
    use Term::*;
    let (added, removed) = (keys.with(Change::Added), keys.with(Change::Removed));
    let (adds_ksk, removes_ksk) =
        (added.clone().any(RolledKey::signs_keys), removed.clone().any(RolledKey::signs_keys));
    let (adds_zsk, removes_zsk) =
        (added.clone().any(RolledKey::signs_data), removed.clone().any(RolledKey::signs_data));
    // Some validators want a signature of every algorithm in the DNSKEY RRset, even on what they
    // have cached. So an algorithm's signatures come before its keys, and go after them.
    let is_rolled = Method::of(keys) == Method::Algorithm;
    let signs_first = is_rolled && adds_zsk && keys.changes_algorithm(Change::Added);
    let signs_last = is_rolled && removes_zsk && keys.changes_algorithm(Change::Removed);
    let all_data = timing.longer(LargestTtl, DnskeyTtl);
    let until_trusted = |ttl| match !has_parent && (adds_ksk || removes_ksk) {
        true => timing.longer(HoldDown, ttl),
        false => ttl,
    };

    let (mut state, mut steps) = (State::TODAY, Vec::new());
    let mut step = |action, state, wait: &[Term]| {
        let margin = (action != Action::Done).then_some(Margin);
        steps.push(Step { action, state, wait: wait.iter().copied().chain(margin).collect() });
    };
    if signs_first {
        state.signing = Side::Both;
        step(Action::AddSignatures, state, &[Signing, Propagation, LargestTtl]);
    }
    if adds_ksk || adds_zsk {
        (state.published, state.signing) = (Side::Both, Side::Both);
        match adds_zsk && !signs_first {
            true => step(Action::AddKeys, state, &[Signing, Propagation, until_trusted(all_data)]),
            false => step(Action::AddKeys, state, &[Propagation, until_trusted(DnskeyTtl)]),
        }
    } else if Method::of(keys) != Method::Unsigning {
        step(Action::Hold, state, &[Propagation, until_trusted(all_data)]);
    }
    state.trusted = Side::New;
    if has_parent && (adds_ksk || removes_ksk) {
        step(Action::ChangeDs, state, &[Registration, ParentPropagation, DsTtl]);
    } else if removes_ksk {
        step(Action::RevokeKeys, state, &[Propagation, timing.longer(DnskeyTtl, Revocation)]);
    }
    if signs_last {
        state.published = Side::New;
        step(Action::RemoveKeys, state, &[Propagation, DnskeyTtl]);
    }
    (state.published, state.signing) = (Side::New, Side::New);
    if signs_last {
        step(Action::RemoveSignatures, state, &[Propagation, LargestTtl]);
    } else if removes_ksk || removes_zsk {
        step(
            Action::RemoveKeys,
            state,
            &[Propagation, if removes_zsk { all_data } else { DnskeyTtl }],
        );
    }
    step(Action::Done, state, &[]);
    steps
}
