//! Forecasts from one capture, against what real servers then sent.

use dnsgauge_algorithms::{Catalogue, Plan};
use dnsgauge_capture::Input;
use dnsgauge_forecast::{Scope, ServerRules, SizeModel};
use dnsgauge_profile::Leg;

use crate::support::capture::LAB_RUN;
use crate::support::*;

#[test]
fn every_upstream_mldsa44_size_is_what_nsd_sent() {
    let run = Recording::resolver("unbound-p256");
    let rows = table(&run.file("mldsa44_sizes.csv"), b',');
    let field = |text: &String| text.parse::<u32>().ok();
    let mut real: Vec<_> = (rows.iter())
        .map(|row| {
            let tcp = field(&row["tcp_bytes"]).filter(|_| row["tc"] == "1");
            (field(&row["captured_bytes"]).unwrap(), field(&row["udp_bytes"]), tcp)
        })
        .collect();

    let capture = [Input::Path(run.capture())];
    let profile = dnsgauge_traffic::read(&capture, &Default::default(), &mut |_| {}).unwrap();
    let plan = Plan::parse("mldsa44", &Catalogue::builtin()).unwrap();
    let servers = ServerRules::new(&profile, &Default::default(), None);
    let mut model = SizeModel::new(&plan, Scope::default(), None, servers);
    let mut forecast = Vec::new();
    for (layout, tally) in profile.layouts.iter().filter(|row| row.0.head.leg == Leg::Upstream) {
        let outcome = model.outcome(layout);
        let sizes =
            (layout.size().0, outcome.udp.map(|size| size.0), outcome.tcp.map(|size| size.0));
        forecast.extend(std::iter::repeat_n(sizes, tally.count as usize));
    }
    real.sort_unstable();
    forecast.sort_unstable();
    assert_eq!(forecast, real);

    let upstream = &analyze_file(&run.capture(), &format!("--plan mldsa44 {AMPLE_CACHE}"))["forecasts"]
        [0]["upstream"];
    let bytes: u64 = real.iter().map(|row| u64::from(row.1.unwrap() + row.2.unwrap_or(0))).sum();
    assert_eq!([&upstream["tcp_fallbacks"], &upstream["response_bytes"]], [1911, bytes]);
    let mut by_second = std::collections::HashMap::new();
    for row in rows.iter().filter(|row| row["tc"] == "1") {
        *by_second.entry(&row["second"]).or_insert(0.0) += 1.0;
    }
    let peak = by_second.into_values().fold(0.0, f64::max);
    assert_eq!(upstream["tcp_fallbacks_per_second"]["peak"], peak);
}

#[test]
fn rsa_forecasts_match_the_real_rsa_runs() {
    for plan in ["rsa2048", "rsa4096"] {
        let report = analyze(LAB_RUN, &format!("--plan {plan}"));
        let real = Recording::resolver(&format!("unbound-{plan}")).meta();
        for leg in ["upstream", "client"] {
            let (forecast, real) = (&report["forecasts"][0][leg], &real[leg]);
            let [fallbacks, truncated] =
                [&forecast["tcp_fallbacks"], &real["truncated"]].map(number);
            assert!((fallbacks - truncated).abs() <= (0.06 * truncated).max(15.0), "{plan} {leg}");
            let error = number(&forecast["response_bytes"]) / number(&real["response_bytes"]) - 1.0;
            assert!(error.abs() <= 0.05, "{plan} {leg}");
        }
    }
}

#[test]
fn a_smaller_plan_brings_optional_records_back() {
    let capture = |run: &str| Recording::resolver(run).capture();
    let report = analyze_file(&capture("unbound-rsa4096"), "--plan ecdsap256");
    let real = analyze_file(&capture("unbound-p256"), "--plan current");
    let (forecast, real) = (&report["forecasts"][0], &real["today"]);
    assert_eq!(forecast["upstream"]["tcp_fallbacks"], real["upstream"]["tcp_fallbacks"]);
    assert_eq!(forecast["client"]["tcp_fallbacks"], real["client"]["tcp_fallbacks"]);
    let bytes = number(&real["upstream"]["response_bytes"]);
    let [low, high] = [0, 1].map(|end| number(&forecast["upstream"]["response_bytes_range"][end]));
    // The two runs differ a little in what the resolver asked.
    assert!((0.98 * low..=1.02 * high).contains(&bytes), "{bytes} for {low} to {high}");
}

#[test]
fn empty_truncated_replies_are_recognised() {
    let path = Recording::resolver("bind-512-loss-p256").capture();
    let assumptions = analyze_file(&path, "--plan mldsa44")["assumptions"].to_string();
    assert!(assumptions.contains("replies to clients are empty"), "{assumptions}");
    assert!(assumptions.contains("replies of servers keep the RRsets"), "{assumptions}");
}
