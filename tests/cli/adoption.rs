//! A plan that only a share of the signed zones follows.

use dnsgauge::{Analyzer, Error, Setting};
use serde_json::Value;

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

/// A folder with the Profile `p` of a resolver whose cache is small.
fn saved() -> Scratch {
    let (scratch, run) = (Scratch::new(), Recording::resolver("unbound-cache-512k-p256"));
    scratch.pipe("analyze - --plan current --save p", &std::fs::read(run.capture()).unwrap()).ok();
    scratch
}

fn report(scratch: &Scratch, flags: &str) -> Value {
    scratch.run(&format!("analyze p --format json {flags}")).json()
}

/// A server's responses for zones that are asked 80, 40, 20 and 10 times. All have one layout.
fn four_zones() -> Vec<u8> {
    let zones = ["a", "b", "c", "d"].into_iter().zip([80, 40, 20, 10]);
    let zones = zones.flat_map(|(zone, times)| std::iter::repeat_n(zone, times));
    raw(zones.zip(0..).flat_map(|(zone, id)| {
        let zone = format!("{zone}.example.");
        let query = Message::new(id, 0, &zone, A).edns(1232);
        let response = Message::new(id, RESPONSE | AA, &zone, A);
        let response = response.signed(ANSWER, &zone, A, &[192, 0, 2, 1], &zone).edns(1232);
        [udp(CLIENT, SERVER, &query.0), udp(SERVER, CLIENT, &response.0)]
    }))
}

#[test]
fn none_is_today_and_all_is_the_plan_in_every_figure() {
    let scratch = saved();
    let plans = "--plan current --plan mldsa44 --plan sk --plan unsigned --plan oob:uov1s";
    let whole = report(&scratch, plans);
    for order in ["uniform", "popular"] {
        assert_eq!(report(&scratch, &format!("{plans} --adoption 100% --order {order}")), whole);
    }
    let none = report(&scratch, &format!("{plans} --adoption 0%"));
    assert_eq!(none["today"], whole["today"]);
    for forecast in none["forecasts"].as_array().unwrap() {
        for (key, today) in none["today"].as_object().unwrap().iter().filter(|it| it.0 != "plan") {
            assert_eq!(&forecast[key], today, "{key} of {}", forecast["plan"]);
        }
    }
}

#[test]
fn every_step_of_the_forecast_rises_with_the_share() {
    let scratch = saved();
    for order in ["uniform", "popular"] {
        let flags = "--plan ecdsap384+mldsa44 --set outgoing-num-tcp=500";
        let forecasts = [0, 10, 40, 70, 100].map(|share| {
            let report = report(&scratch, &format!("{flags} --order {order} --adoption {share}%"));
            report["forecasts"][0].clone()
        });
        for figure in [
            "/upstream/tcp_fallbacks",
            "/upstream/response_bytes",
            "/upstream/packets",
            "/upstream/connections/opened",
            "/client/response_bytes",
            "/cpu/verification_factor",
            "/cpu/mean_share",
            "/cache/bytes",
            "/cache/exchanges_factor",
            "/latency_ms/mean",
        ] {
            let curve = forecasts.each_ref().map(|it| number(it.pointer(figure).unwrap()));
            assert!(curve.is_sorted_by(|a, b| a < b), "{order} {figure}: {curve:?}");
        }
    }
}

#[test]
fn a_start_fails_sooner_as_more_zones_change() {
    let breaks_at = [5, 30, 100].map(|share| {
        let flags = format!("analyze --demo --plan mldsa44 --format json --adoption {share}%");
        let report = Scratch::new().run(&flags).json();
        number(&report["forecasts"][0]["failures"]["cold_start"]["breaks_at_growth"])
    });
    assert!(breaks_at.is_sorted_by(|a, b| a > b), "{breaks_at:?}");
}

#[test]
fn zones_change_whole_and_a_larger_share_holds_a_smaller_one() {
    let capture = four_zones();
    let changed = |flags: &str| {
        let report = analyze(&capture, &format!("--plan mldsa44 {flags}"));
        let leg = &report["forecasts"][0]["upstream"];
        let zones = leg["zones"].as_array().unwrap().iter().filter(|it| it["tcp_fallbacks"] != 0);
        assert!(zones.clone().all(|it| it["tcp_fallbacks"] == it["exchanges"]), "{leg}");
        let fallbacks: u64 = zones.map(|it| count(&it["tcp_fallbacks"])).sum();
        assert_eq!(leg["tcp_fallbacks"], fallbacks);
        fallbacks
    };
    let curve =
        |order| [25, 50, 75].map(|it| changed(&format!("--order {order} --adoption {it}%")));
    assert_eq!(curve("popular"), [80, 120, 140]);
    // Each zone is one bit of the count in tens.
    let [one, two, three] = curve("uniform").map(|fallbacks| fallbacks / 10);
    assert_eq!([one, two, three].map(u64::count_ones), [1, 2, 3]);
    assert_eq!([one & two, two & three], [one, two]);
    assert_eq!(changed("--only c.example. --only d.example. --order popular --adoption 50%"), 20);
}

#[test]
fn the_root_and_the_tlds_change_first_unless_they_are_all_that_is_selected() {
    let scratch = saved();
    let upstream = |flags: &str| {
        report(&scratch, &format!("--plan mldsa44 {flags}"))["forecasts"][0]["upstream"].clone()
    };
    assert_eq!(upstream("--adoption 0.00001"), upstream("--only root --only tld"));
    let [half, all] = ["50%", "100%"]
        .map(|share| count(&upstream(&format!("--only tld --adoption {share}"))["tcp_fallbacks"]));
    assert!(all / 5 < half && half < all * 4 / 5, "{half} of {all}");
    let text = scratch.run("analyze p --plan mldsa44 --adoption 10%").ok();
    assert!(
        text.contains("Plans change the root, the TLDs, and 10% of the signed zones"),
        "{text}"
    );
}

#[test]
fn a_profile_gives_the_result_of_its_capture_and_earlier_ones_open() {
    let (flags, run) =
        ("--plan mldsa44 --adoption 30%", Recording::resolver("unbound-cache-512k-p256"));
    assert_eq!(
        report(&saved(), flags)["forecasts"],
        analyze_file(&run.capture(), flags)["forecasts"]
    );
    for version in [1, 2] {
        let path = in_repository(&format!("tests/data/formats/{version}/profile"));
        let bytes = [0, 50, 100].map(|share| {
            let report = analyze_file(&path, &format!("--plan mldsa44 --adoption {share}%"));
            count(&report["forecasts"][0]["upstream"]["response_bytes"])
        });
        assert!(bytes.is_sorted_by(|a, b| a < b), "version {version}: {bytes:?}");
    }
}

#[test]
fn an_impossible_share_is_refused() {
    for share in ["101%", "50", "-1", "half", "NaN"] {
        let run = Scratch::new().run(&format!("analyze --demo --adoption {share}"));
        run.refused(&["--adoption", "from 0% to 100%"]);
    }
    Scratch::new().run("analyze --demo --order first").refused(&["uniform, popular"]);
    let error = Analyzer::new().adoption(1.5).unwrap_err();
    assert!(matches!(error, Error::OutOfRange { setting: Setting::Adoption, .. }));
}
