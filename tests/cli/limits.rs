//! `--config`, `--set`, `--growth`, `--link` and the thresholds.

use crate::support::*;

#[test]
fn a_configuration_with_includes_gives_the_limits_and_a_setting_wins() {
    let scratch = Scratch::new();
    let include = format!("include-toplevel: \"{}\"\n", scratch.path("conf.d/*.conf").display());
    scratch
        .write("unbound.conf", include)
        .write("conf.d/tcp.conf", "server:\n  outgoing-num-tcp: 300\n  num-threads: 2\n");
    let run = |more: &str| {
        scratch
            .run(&format!(
                "analyze --demo --plan mldsa44 --format json {more} --config unbound.conf"
            ))
            .json()
    };
    let report = run("");
    let connections = &report["forecasts"][0]["upstream"]["connections"];
    assert_eq!(
        (&connections["limit"], &connections["limit_basis"]),
        (&600.into(), &"stated".into())
    );
    assert_eq!(
        (&report["forecasts"][0]["verdict"], &report["host"]["cores"]),
        (&"caution".into(), &2.0.into())
    );
    assert_eq!(run("--set outgoing-num-tcp=3")["forecasts"][0]["verdict"], "critical");
    scratch
        .run("analyze --demo --config unbound.conf --html conf.d/tcp.conf")
        .refused(&["tcp.conf"]);
}

#[test]
fn what_cannot_be_used_is_refused_with_its_cause() {
    let scratch = Scratch::new();
    scratch.write("bad.conf", "server:\n  outgoing-num-tcp: many\n");
    for (flags, says) in [
        ("--set outgoing-num-tpc=5", &["outgoing-num-tpc", "outgoing-num-tcp"][..]),
        ("--set tcp-count=5", &["tcp-count", "NSD", "Unbound"]),
        ("--config missing.conf", &["missing.conf"]),
        ("--config bad.conf", &["bad.conf:2", "outgoing-num-tcp", "a whole number"]),
        ("--growth 0", &["--growth"]),
        ("--growth -2", &["--growth"]),
        ("--link 100MB/s", &["--link", "bytes"]),
    ] {
        scratch.run(&format!("analyze --demo {flags}")).refused(says);
    }
}

#[test]
fn growth_scales_the_plans_and_leaves_today_as_captured() {
    let run = |flags: &str| {
        Scratch::new().run(&format!("analyze --demo --plan rsa2048 --format json {flags}")).json()
    };
    let (plain, grown) = (run(""), run("--growth 2"));
    assert_eq!(plain["today"], grown["today"]);
    for key in [
        "/upstream/tcp_fallbacks",
        "/client/exchanges",
        "/verifications",
        "/cpu/mean_share",
        "/upstream/response_bytes_per_second/peak",
    ] {
        let [plain, grown] =
            [&plain, &grown].map(|it| number(it["forecasts"][0].pointer(key).unwrap()));
        assert!((grown / plain - 2.0).abs() < 0.005, "{key}: {grown} for {plain}");
    }
    assert_eq!(
        plain["forecasts"][0]["upstream"]["bytes_factor"],
        grown["forecasts"][0]["upstream"]["bytes_factor"]
    );
}

#[test]
fn fallbacks_and_bytes_alone_are_critical_only_by_a_stated_threshold() {
    let verdict = |flags: &str| {
        let command = format!(
            "analyze --demo --plan mldsa44 --set outgoing-num-tcp=500 --format json {flags}"
        );
        Scratch::new().run(&command).json()["forecasts"][0]["verdict"].clone()
    };
    assert_eq!(
        ["", "--threshold fallbacks=5%,25%", "--threshold bandwidth=2,10"].map(verdict),
        ["caution", "critical", "critical"]
    );
}
