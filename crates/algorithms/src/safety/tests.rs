use super::Standing::*;
use super::*;
use crate::Catalogue;

const MINE: &str = "[[algorithm]]\nname = \"mine\"\npublic_key_bytes = 10\nsignature_bytes = 20\n\
                    number = 13\nstatus = \"standard\"\npost_quantum = true\n\
                    [[algorithm]]\nname = \"bad\"\npublic_key_bytes = 10\nsignature_bytes = 20\n\
                    status = \"broken\"";

fn of(plan: &str) -> Safety {
    let mut catalogue = Catalogue::builtin();
    catalogue.extend(MINE).unwrap();
    Safety::of(&Plan::parse_any(plan, &catalogue).unwrap())
}

fn facts(it: &Safety) -> (Option<bool>, Option<bool>, Option<usize>, Standing) {
    (it.quantum_safe, it.conforms, it.validated_by.as_ref().map(Vec::len), it.standing)
}

#[test]
fn each_form_of_plan_has_its_safety_and_its_reason() {
    let (yes, no) = (Some(true), Some(false));
    for (plan, expected, reason) in [
        ("ecdsap256", (no, yes, Some(4), Classical), "Unbound, BIND"),
        ("rsa1536", (no, yes, Some(4), Classical), "too weak"),
        ("ksk=rsa4096,zsk=rsa2048", (no, yes, Some(4), Classical), "not quantum-safe"),
        ("rsasha1", (no, no, Some(4), Forbidden), "RFC 9905"),
        ("rsasha1-1024", (no, no, Some(4), Forbidden), "RFC 9905"),
        ("sm2sm3", (no, yes, None, Unknown), "not known whether"),
        ("mldsa44", (yes, yes, Some(0), Ignored), "as unsigned"),
        ("csk=mayo2", (yes, yes, Some(0), Ignored), "may yet be broken"),
        ("ecdsap256+mldsa44", (no, yes, Some(4), Classical), "RFC 6840 §5.11"),
        ("falcon512+mldsa44", (yes, yes, Some(0), Ignored), "as unsigned"),
        ("ksk=mldsa44,zsk=ecdsap256", (no, no, Some(0), Forbidden), "RFC 4035 §2.2"),
        ("ksk=ecdsap256,zsk=mldsa44", (no, no, Some(0), Forbidden), "SERVFAIL"),
        ("ksk=mldsa65,zsk=falcon512", (yes, no, Some(0), Forbidden), "RFC 4035 §2.2"),
        ("ksk=13,zsk=18+ksk=18,zsk=13", (no, yes, Some(4), Classical), "forging ecdsap256"),
        ("hawk512", (no, yes, Some(0), Broken), "breaks hawk512"),
        ("mldsa44+hawk512", (no, yes, Some(0), Broken), "breaks hawk512"),
        ("uov1s", (yes, no, Some(0), Forbidden), "fits in no record"),
        ("oob:uov1s", (yes, no, Some(0), NoRfc), "out of band"),
        ("oob:ecdsap256", (no, no, Some(0), NoRfc), "as unsigned"),
        ("ecdsap256+oob:uov1s", (no, no, Some(4), NoRfc), "ignore the signatures of uov1s"),
        ("sk", (yes, no, Some(0), NoRfc), "secrets are online"),
        ("hybrid:mldsa44", (yes, no, Some(0), NoRfc), "SK-DNSSEC"),
        ("hybrid:ecdsap256", (no, no, Some(0), NoRfc), "not quantum-safe"),
        ("hybrid:hawk512", (no, no, Some(0), Broken), "breaks hawk512"),
        ("unsigned", (no, yes, Some(0), Unsigned), "forged today"),
        ("current", (None, None, None, Unknown), "no algorithm"),
        ("dilithium2", (None, no, Some(0), NoRfc), "no algorithm number"),
        ("mine", (None, None, None, Unknown), "cannot judge mine"),
        ("mine+mldsa44", (None, None, None, Unknown), "cannot judge mine"),
        ("mine+ed25519", (no, None, Some(4), Unknown), "forging ed25519"),
        ("bad", (no, None, None, Broken), "breaks bad"),
    ] {
        let safety = of(plan);
        assert_eq!(facts(&safety), expected, "{plan}");
        assert!(safety.note.contains(reason), "{plan}: {}", safety.note);
    }
}

#[test]
fn traffic_is_as_safe_as_its_weakest_algorithm() {
    let (yes, no) = (Some(true), Some(false));
    for (numbers, expected) in [
        (&[8, 13][..], (no, yes, Some(4), Classical)),
        (&[13, 18], (no, yes, Some(4), Classical)),
        (&[18], (yes, yes, Some(0), Ignored)),
        (&[7, 8], (no, no, Some(4), Classical)),
        (&[7], (no, no, Some(4), Forbidden)),
        (&[253], (None, yes, Some(0), Unknown)),
        (&[99], (None, None, None, Unknown)),
    ] {
        assert_eq!(facts(&Safety::of_numbers(numbers.iter().copied())), expected, "{numbers:?}");
    }
}

#[test]
fn a_zone_is_no_safer_than_its_parents() {
    assert_eq!(of("mldsa44").below_unchanged_parents().quantum_safe, Some(false));
    assert_eq!(of("uov1s").below_unchanged_parents().standing, Forbidden);
    assert!(of("mldsa44").below_unseen_parents().note.contains("the zones above"));
    assert_eq!(of("ed25519").below_unseen_parents(), of("ed25519"));
}
