use super::*;

fn limits(program: Program, version: &str, settings: &[&str]) -> Limits {
    let mut stated = Configuration::default();
    settings.iter().for_each(|text| stated.set(text).unwrap());
    Limits::of(program, version.parse().ok(), &stated)
}

#[test]
fn bind_reuses_connections_by_release() {
    let idle = |version, settings| {
        limits(Program::Bind, version, settings).reuse.map(|it| it.idle.value.as_secs())
    };
    for version in ["", "9.16", "9.18", "9.20.22", "9.21.21"] {
        assert_eq!(idle(version, &[]), None, "{version}");
    }
    for version in ["9.20.23", "9.20.24", "9.21.22"] {
        assert_eq!(idle(version, &[]), Some(0), "{version}");
    }
    for version in ["9.20", "9.20.26", "9.21.24", "9.22"] {
        assert_eq!(idle(version, &[]), Some(5), "{version}");
    }
    assert_eq!(idle("", &["tcp-reuse-timeout=100"]), Some(10));
    assert_eq!(idle("9.18", &["tcp-reuse-timeout=100"]), None);
}

#[test]
fn the_recursors_caps_came_to_three_series_at_once() {
    let caps = |version| {
        let limits = limits(Program::PdnsRecursor, version, &[]);
        (limits.largest_cache_entry.value, limits.bytes_per_lookup.value)
    };
    for version in ["4.8.8", "5.0", "5.1.9", "5.2.7", "5.3.4"] {
        assert_eq!(caps(version), (None, None), "{version}");
    }
    for version in ["", "5", "5.1.10", "5.2.8", "5.3.5", "5.4.0"] {
        assert_eq!(caps(version), (Some(8192), Some(100_000)), "{version}");
    }
}

#[test]
fn unbound_closes_connections_since_it_reuses_them() {
    let when_full =
        |version, settings| limits(Program::Unbound, version, settings).when_outgoing_is_full;
    assert_eq!(when_full("1.12", &[]), WhenFull::Waits);
    assert_eq!(when_full("", &[]), WhenFull::ClosesOldest { tries: 10 });
    assert_eq!(when_full("1.17", &["outbound-msg-retry=2"]), WhenFull::ClosesOldest { tries: 4 });
    assert_eq!(when_full("", &["outbound-msg-retry=50"]), WhenFull::ClosesOldest { tries: 33 });
}

#[test]
fn a_default_names_its_setting() {
    let outgoing = limits(Program::Unbound, "", &[]).outgoing.count;
    assert_eq!(
        outgoing,
        Limit { value: Some(10), setting: Some("outgoing-num-tcp"), is_stated: false }
    );
    assert_eq!(limits(Program::KnotResolver, "", &[]).incoming.count, Limit::fixed(None));
}

#[test]
fn the_listed_releases_differ_and_include_the_default() {
    for program in Program::RESOLVERS.into_iter().chain(Program::SERVERS) {
        let of = |version| Limits::of(program, version, &Configuration::default());
        let all =
            Vec::from_iter(program.releases_with_other_limits().iter().map(|&it| of(Some(it))));
        assert!(all.contains(&of(None)), "{program:?}");
        assert!(all.windows(2).all(|pair| pair[0] != pair[1]), "{program:?}");
    }
}
