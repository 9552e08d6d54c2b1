//! What each step tells the operator to do, and why the next one must wait.

use dnsgauge_zone::rollover::{Action, Change, KeyChanges, Method, RolledKey, Side, Step, Term};

/// The step in a few words, and in full.
pub(super) fn instruction(step: &Step, keys: &KeyChanges) -> (&'static str, String) {
    let of =
        |change, wanted: fn(&RolledKey) -> bool| the(keys.with(change).filter(|it| wanted(it)));
    let (new, old) = (of(Change::Added, |_| true), of(Change::Removed, |_| true));
    let (new_ksks, old_ksks) =
        (of(Change::Added, RolledKey::signs_keys), of(Change::Removed, RolledKey::signs_keys));
    let (new_zsks, old_zsks) =
        (of(Change::Added, RolledKey::signs_data), of(Change::Removed, RolledKey::signs_data));
    let signs_whole_zone = step.wait.contains(&Term::Signing);
    match (step.action, Method::of(keys)) {
        (Action::Hold, _) => (
            "Change nothing yet",
            "The zone has the plan's keys already, but a file does not show since when. Leave this \
             wait out if they and their signatures have been published for that long."
                .into(),
        ),
        (Action::AddSignatures, _) => (
            "Add the new signatures",
            format!(
                "Sign every RRset but DNSKEY with {new_zsks} too, and keep today's signatures. Do \
                 not publish any new key yet."
            ),
        ),
        (Action::AddKeys, Method::FirstSigning) => {
            ("Sign the zone", format!("Publish {new}, and sign the zone. Do not ask for a DS yet."))
        }
        (Action::AddKeys, _) => {
            let signs = [
                (!new_ksks.is_empty()).then(|| format!(" Sign that RRset with {new_ksks} too.")),
                signs_whole_zone.then(|| format!(" Sign all other RRsets with {new_zsks} too.")),
            ];
            let signs = String::from_iter(signs.into_iter().flatten());
            (
                "Publish the new keys",
                format!("Add {new} to the DNSKEY RRset.{signs} Keep today's keys and signatures."),
            )
        }
        (Action::ChangeDs, Method::Unsigning) => (
            "Remove the DS at the parent",
            "Ask the parent to remove the whole DS RRset, through your registrar or with a CDS \
             record (RFC 8078 §4). Keep signing the zone."
                .into(),
        ),
        (Action::ChangeDs, _) => {
            let action = match (new_ksks.is_empty(), old_ksks.is_empty()) {
                (true, _) => "Remove the old DS at the parent",
                (_, true) => "Add the new DS at the parent",
                _ => "Replace the DS at the parent",
            };
            let trusted = the(keys.of(Side::New).filter(|key| key.signs_keys()));
            let instruction = format!(
                "Ask the parent for a DS RRset that names {trusted} and no other key, through your \
                 registrar or with CDS and CDNSKEY records (RFC 7344)."
            );
            (action, instruction)
        }
        (Action::RevokeKeys, _) => (
            "Revoke the old trust anchor",
            format!(
                "Set the REVOKE flag on {old_ksks}, which still signs the DNSKEY RRset (RFC 5011 \
                 §2.1). Resolvers that do not follow RFC 5011 must have the new anchor by now."
            ),
        ),
        (Action::RemoveKeys, Method::Unsigning) => (
            "Stop signing the zone",
            "Remove the keys, the signatures and the NSEC or NSEC3 chain.".into(),
        ),
        (Action::RemoveKeys, _) if step.state.signing == Side::Both => (
            "Remove the old keys",
            format!(
                "Take {old} out of the DNSKEY RRset, and the old signatures off that RRset. Keep \
                 signing all other RRsets with {old_zsks}."
            ),
        ),
        (Action::RemoveKeys, _) => (
            "Remove the old keys",
            format!("Take {old} out of the DNSKEY RRset, and remove the old signatures."),
        ),
        (Action::RemoveSignatures, _) => (
            "Remove the old signatures",
            format!("Stop signing with {old_zsks}, and remove the old signatures."),
        ),
        (Action::Done, _) => {
            let keys = if old.is_empty() { "" } else { " The old private keys are no longer needed." };
            ("Done", format!("No cache holds anything from before the last change.{keys}"))
        }
    }
}

/// Why the step after this one must wait.
pub(super) fn reason(step: &Step, next: Action, method: Method) -> Option<&'static str> {
    Some(match (step.action, method) {
        (Action::Done, _) => return None,
        _ if step.wait.contains(&Term::HoldDown) => {
            "A resolver trusts a new anchor only when it has seen it for 30 days (RFC 5011 §2.4.1)."
        }
        _ if next == Action::Done => "Until then, caches may hold what this step replaces.",
        (Action::AddSignatures, _) => {
            "Until then, caches hold answers without the new signatures, negative ones too. Some \
             validators reject those once they see a key of the new algorithm."
        }
        (Action::AddKeys, Method::FirstSigning) => {
            "Until then, caches hold unsigned answers, and the answer that there is no DNSKEY. A DS \
             would make those bogus."
        }
        (Action::AddKeys | Action::Hold, _) if step.wait.contains(&Term::DnskeyTtl) => {
            "Until then, caches hold a DNSKEY RRset without the new keys, which the next step would \
             make bogus."
        }
        (Action::AddKeys | Action::Hold, _) => {
            "Until then, caches may hold answers that only the old keys have signed, or a DNSKEY \
             RRset without the new keys."
        }
        (Action::ChangeDs, _) => {
            "Until then, caches hold the old DS, and the zone is bogus for them without the old \
             keys. If the parent is late, count the DS TTL from when its last server has the change."
        }
        (Action::RevokeKeys, _) => "By then, every resolver has seen the revocation.",
        (Action::RemoveKeys | Action::RemoveSignatures, _) => {
            "Until then, caches hold the old keys, and some validators want a signature of every \
             algorithm that they have a key of."
        }
    })
}

pub(super) fn term_name(term: Term, method: Method) -> &'static str {
    match term {
        Term::Signing => "signing",
        Term::Propagation => "propagation",
        Term::Registration => "registration",
        Term::ParentPropagation => "the parent's propagation",
        Term::LargestTtl => "the zone's largest TTL",
        Term::DnskeyTtl => "the DNSKEY TTL",
        Term::DsTtl if method == Method::FirstSigning => "the parent's negative-caching TTL",
        Term::DsTtl => "the parent's DS TTL",
        Term::HoldDown => "the hold-down time and two query intervals",
        Term::Revocation => "a query interval",
        Term::Margin => "the safety margin",
    }
}

/// `new mldsa44 KSK`
pub(super) fn key_name(key: &RolledKey) -> String {
    let age = match key.change {
        Change::Removed => "old",
        Change::Kept => "present",
        Change::Added => "new",
    };
    format!("{age} {} {}", key.algorithm.name, key.role.name().to_uppercase())
}

/// `the old ecdsap256 KSK and the old ecdsap256 ZSK`
pub(super) fn the<'a>(keys: impl Iterator<Item = &'a RolledKey>) -> String {
    listed(keys.map(|key| format!("the {}", key_name(key))))
}

/// `a, b and c`
pub(crate) fn listed(items: impl Iterator<Item = String>) -> String {
    match Vec::from_iter(items).split_last() {
        None => String::new(),
        Some((only, [])) => only.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
    }
}

/// `1 d 2 h`. It is exact, because a wait that is rounded down is too short.
pub(crate) fn period(seconds: u64) -> String {
    let parts = [
        (seconds / 86_400, "d"),
        (seconds / 3600 % 24, "h"),
        (seconds / 60 % 60, "min"),
        (seconds % 60, "s"),
    ];
    let parts = parts.into_iter().filter(|part| part.0 > 0 || (seconds, part.1) == (0, "s"));
    Vec::from_iter(parts.map(|(count, unit)| format!("{count} {unit}"))).join(" ")
}
