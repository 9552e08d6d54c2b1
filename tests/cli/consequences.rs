//! What a plan does to a resolver, forecast from a real P-256 run and set beside its RSA-4096 twin.

use serde_json::Value;

use crate::support::capture::*;
use crate::support::message::{answer, query};
use crate::support::*;

/// The forecast from the P-256 run, and the true figures of both runs.
fn pair(name: &str, flags: &str) -> (Value, Value, Value) {
    let [before, after] =
        ["p256", "rsa4096"].map(|it| Recording::resolver(&format!("{name}-{it}")));
    (
        analyze_file(&before.capture(), &format!("--plan rsa4096 {flags}")),
        before.meta(),
        after.meta(),
    )
}

fn collapsing(flags: &str) -> Value {
    pair("unbound-default-300qps", flags).0
}

#[track_caller]
fn assert_near(found: &Value, truth: &Value, tolerance: f64, what: &str) {
    let error = number(found) / number(truth) - 1.0;
    assert!(error.abs() <= tolerance, "{what}: {found} for {truth}");
}

#[test]
fn healthy_runs_get_their_latency_connections_and_exchanges() {
    for (name, flags) in [
        ("unbound-512-tcp100", "--set outgoing-num-tcp=100"),
        ("unbound-cache-512k", "--set outgoing-num-tcp=200 --set rrset-cache-size=512k"),
        ("unbound-forwarder", ""),
        ("bind-512-loss", ""),
        ("bind-cache-2m", "--set max-cache-size=2m"),
        ("knot-signed", ""),
        ("knot-mostly-unsigned", ""),
    ] {
        let (report, before, after) = pair(name, flags);
        let (today, plan) = (&report["today"], &report["forecasts"][0]);
        let (latency, connections) =
            (&after["client"]["latency_ms"], &plan["upstream"]["connections"]);
        assert_near(
            &today["latency_ms"]["mean"],
            &before["client"]["latency_ms"]["mean"],
            // The stored times are rounded to milliseconds, which costs a point.
            0.06,
            name,
        );
        assert_near(&plan["latency_ms"]["mean"], &latency["mean"], 0.15, name);
        assert_near(&plan["latency_ms"]["p95"], &latency["p95"], 0.25, name);
        assert_near(&connections["opened"], &after["upstream"]["tcp_connections"], 0.2, name);
        // In the first run with loss, the resolver had to wait for a core, and then asked in bursts.
        let undisturbed = match name {
            "bind-512-loss" => Recording::resolver("bind-512-loss-again-rsa4096").meta(),
            _ => after.clone(),
        };
        let peak = &undisturbed["upstream"]["peak_open_connections"];
        assert_near(&connections["peak_open"], peak, 0.35, name);
        assert_near(
            &plan["upstream"]["exchanges"],
            &after["upstream"]["udp_responses"],
            0.12,
            name,
        );
        assert_eq!(
            today["upstream"]["connections"]["opened"],
            before["upstream"]["tcp_connections"]
        );
        assert_eq!(plan["verdict"], "caution", "{name}");
    }
}

#[test]
fn runs_that_collapsed_are_critical_name_the_slots_and_hold_the_truth_in_their_range() {
    for name in ["unbound-collapse", "unbound-default-300qps"] {
        let (report, _, after) = pair(name, "");
        let (plan, client) = (&report["forecasts"][0], &after["client"]);
        assert_eq!(
            (&plan["verdict"], &plan["limiting_setting"]),
            (&"critical".into(), &"outgoing-num-tcp".into())
        );
        assert!(plan["failures"]["causes"][0].as_str().unwrap().contains("outgoing-num-tcp"));
        let failed =
            (number(&client["rcode_2"]) + number(&client["timeouts"])) / number(&after["queries"]);
        assert!(
            (number(&plan["failures"]["low"])..=number(&plan["failures"]["high"]))
                .contains(&failed)
        );
        assert!(
            number(&plan["breaks_at_growth"]) < 1.0 && plan["latency_ms"]["is_lower_bound"] == true
        );
        assert_eq!(report["today"]["verdict"], "ok");
    }
    let collapsed = Recording::resolver("unbound-collapse-rsa4096");
    let today = &analyze_file(&collapsed.capture(), "--plan current")["today"];
    assert_eq!(
        (&today["verdict"], &today["limiting_setting"]),
        (&"critical".into(), &"outgoing-num-tcp".into())
    );
    assert!(number(&today["failures"]["share"]) > 0.7);
}

#[test]
fn more_slots_or_more_threads_remove_the_failures() {
    for flags in ["--set outgoing-num-tcp=500", "--set num-threads=16"] {
        let plan = &collapsing(flags)["forecasts"][0];
        assert_eq!(
            (&plan["verdict"], &plan["failures"]["high"]),
            (&"caution".into(), &0.0.into()),
            "{flags}"
        );
    }
}

#[test]
fn the_verdict_turns_at_the_growth_that_is_named_and_a_cliff_is_called_one() {
    let breaks_at = number(&collapsing("")["forecasts"][0]["breaks_at_growth"]);
    let at = |factor: f64| {
        collapsing(&format!("--growth {}", breaks_at * factor))["forecasts"][0].clone()
    };
    let [far, below, above] = [0.3, 0.95, 1.05].map(at);
    assert_eq!([&below["verdict"], &above["verdict"]], ["caution", "critical"]);
    assert!(below["failures"]["is_cliff"] == true && number(&below["failures"]["high"]) > 0.5);
    assert!(far["failures"]["is_cliff"] == false && far["failures"]["high"] == 0.0);
    assert_near(&far["breaks_at_growth"], &breaks_at.into(), 1e-6, "whatever the growth");
}

/// The capture is that of `lab run consequences --plan rsa4096 --seed 2`, at 30 queries a second.
#[test]
fn a_quiet_start_shows_the_rate_at_which_a_ramp_collapsed() {
    let capture = in_repository("tests/data/unbound-start.pcap.zst");
    let plan = &analyze_file(&capture, "--plan rsa4096")["forecasts"][0];
    // With `--ramp`, Unbound carried 60 queries a second, and collapsed at 71.
    let ratio = 30.0 * number(&plan["breaks_at_growth"]) / 65.0;
    assert!((1.0 / 1.5..1.5).contains(&ratio), "{ratio}");
}

#[test]
fn a_warm_capture_that_copes_still_warns_of_a_restart() {
    let frames = Recording::resolver("unbound-default-300qps-p256").frames();
    let (start, end) = (frames[0].micros + 11_000_000, frames[0].micros + 18_000_000);
    let warm = Vec::from_iter(frames.into_iter().filter(|it| (start..end).contains(&it.micros)));
    let plan = &analyze(&pcap(RAW_IP, &warm), "--plan rsa4096")["forecasts"][0];
    let [warm, cold] =
        [plan, &plan["failures"]["cold_start"]].map(|it| number(&it["breaks_at_growth"]));
    assert!(warm > 1.5 * cold, "{warm} and {cold}");
    let flags = format!("--plan rsa4096 --growth {}", cold * 1.1);
    let frames = Recording::resolver("unbound-default-300qps-p256").frames();
    let warm = Vec::from_iter(frames.into_iter().filter(|it| (start..end).contains(&it.micros)));
    let plan = &analyze(&pcap(RAW_IP, &warm), &flags)["forecasts"][0];
    assert!(plan["verdict"] == "caution" && number(&plan["failures"]["cold_start"]["share"]) > 0.1);
    assert!(plan["failures"]["causes"].to_string().contains("After a restart"));
}

#[test]
fn the_capture_corrects_defaults_that_it_contradicts() {
    let limit = |report: &Value, setting: &str| {
        let mut rows = report["limits"].as_array().unwrap().iter();
        rows.find(|row| row["setting"] == setting).unwrap().clone()
    };
    let (report, before, after) = pair("unbound-512-tcp100", "");
    let slots = limit(&report, "outgoing-num-tcp");
    assert_eq!(
        (&slots["basis"], &slots["value"]),
        (&"at_least".into(), &before["upstream"]["peak_open_connections"])
    );
    assert_eq!(report["forecasts"][0]["verdict"], "caution");
    // That limit may be any higher, so it does not hold the plan's connections down.
    let connections = &report["forecasts"][0]["upstream"]["connections"];
    assert_near(
        &connections["peak_open"],
        &after["upstream"]["peak_open_connections"],
        0.1,
        "peak",
    );
    assert_near(&connections["opened"], &after["upstream"]["tcp_connections"], 0.1, "opened");

    let (report, _, after) = pair("unbound-cache-512k", "--set outgoing-num-tcp=200");
    assert_near(&limit(&report, "rrset-cache-size")["value"], &524_288.into(), 0.3, "the cache");
    assert_near(
        &report["forecasts"][0]["upstream"]["exchanges"],
        &after["upstream"]["udp_responses"],
        0.12,
        "exchanges",
    );

    // BIND 9.18 made this capture, and reused no connection.
    let (report, _, after) = pair("bind-512-loss", "--resolver bind:9.20");
    assert_near(
        &report["forecasts"][0]["upstream"]["connections"]["opened"],
        &after["upstream"]["tcp_connections"],
        0.05,
        "reuse",
    );
}

#[test]
fn a_larger_cache_takes_the_further_misses_away() {
    let [small, large] = ["512k", "64m"].map(|size| {
        pair(
            "unbound-cache-512k",
            &format!("--set outgoing-num-tcp=200 --set rrset-cache-size={size}"),
        )
        .0
    });
    let hits = |it: &Value| number(&it["cache"]["hit_ratio"]);
    assert!(hits(&small["forecasts"][0]) < hits(&small["today"]) - 0.05);
    assert!(hits(&large["forecasts"][0]) > hits(&large["today"]));
    assert_eq!(small["today"]["upstream"], large["today"]["upstream"]);
    assert!(warns(&small, "too short to show the cache's working set"));
}

#[test]
fn powerdns_5_fetches_again_what_it_does_not_cache() {
    let factor = |version: &str| {
        let flags = format!("--plan slhdsa128s --resolver pdns:{version}");
        number(
            &analyze_file(&Recording::resolver("pdns-p256").capture(), &flags)["forecasts"][0]["cache"]
                ["exchanges_factor"],
        )
    };
    assert!(factor("4.8") == 1.0 && factor("5.3") > 1.3);
}

#[test]
fn keys_that_fit_no_message_fail_every_lookup_at_any_load() {
    let plan = &analyze(LAB_RUN, "--plan uov1s")["forecasts"][0];
    assert_eq!([&plan["failures"]["share"], &plan["breaks_at_growth"]], [1.0, 0.0]);
}

#[test]
fn servers_to_which_tcp_fails_cost_the_lookups_that_newly_need_it() {
    let frames = Recording::resolver("unbound-512-tcp100-p256").frames();
    let is_blocked = |it: &Frame| {
        let (is_tcp, is_syn) = (it.data[9] == 6, it.data.get(33) == Some(&2));
        is_tcp && !is_syn && [12, 16].iter().any(|&at| it.data[at..at + 3] == [198, 18, 2])
    };
    let rest = Vec::from_iter(frames.into_iter().filter(|it| !is_blocked(it)));
    let plan =
        &analyze(&pcap(RAW_IP, &rest), "--plan mldsa44 --set outgoing-num-tcp=100")["forecasts"][0];
    assert_eq!([&plan["verdict"], &plan["limited_by"]], ["critical", "failures"]);
    assert!(plan["failures"]["causes"].to_string().contains("TCP is seen to fail"));
}

#[test]
fn a_retry_at_another_address_does_not_show_that_tcp_fails() {
    // All connections go to a neighbour of the address that truncated, as Knot Resolver's may.
    let mut frames = Recording::resolver("bind-512-loss-p256").frames();
    for frame in frames.iter_mut().filter(|it| it.data[9] == 6) {
        let far = [12, 16].into_iter().find(|&at| frame.data[at..at + 2] == [198, 18]);
        far.into_iter().for_each(|at| frame.data[at + 2] += 100);
    }
    let plan = &analyze(&pcap(RAW_IP, &frames), "--plan rsa4096")["forecasts"][0];
    assert!(!plan["failures"]["causes"].to_string().contains("TCP is seen to fail"));
}

#[test]
fn a_sample_of_a_long_capture_gives_what_the_whole_does() {
    let frames = Recording::resolver("bind-512-loss-p256").frames();
    let period = frames[frames.len() - 1].micros - frames[0].micros + 1_000_000;
    let copy = |number: u64| {
        frames.iter().map(move |it| Frame { micros: it.micros + number * period, ..it.clone() })
    };
    let [one, many] = [1, 24].map(|copies| {
        analyze(&pcap(RAW_IP, &Vec::from_iter((0..copies).flat_map(copy))), "--plan rsa4096")["forecasts"][0].clone()
    });
    assert_near(&many["latency_ms"]["mean"], &one["latency_ms"]["mean"], 0.12, "latency");
    let opened = 24.0 * number(&one["upstream"]["connections"]["opened"]);
    assert_near(&many["upstream"]["connections"]["opened"], &opened.into(), 0.03, "connections");
}

#[test]
fn lookups_that_are_under_way_when_a_file_ends_have_not_failed() {
    let (scratch, frames) =
        (Scratch::new(), Recording::resolver("unbound-default-300qps-p256").frames());
    for (at, part) in frames.chunks(2600).enumerate() {
        scratch.write(&format!("parts/{at}"), pcap(RAW_IP, part));
    }
    let parts = scratch.run("analyze parts --independent --plan rsa4096 --format json").json();
    assert_eq!(parts["today"]["failures"]["share"], 0.0);
    let breaks_at = |it: &Value| it["forecasts"][0]["breaks_at_growth"].clone();
    assert_near(&breaks_at(&parts), &breaks_at(&collapsing("")), 0.25, "in parts");
}

#[test]
fn cores_give_unbound_no_threads_and_without_tcp_every_fallback_fails() {
    assert_eq!(collapsing("--cores 8")["forecasts"][0]["limiting_setting"], "outgoing-num-tcp");
    let plan = &collapsing("--set outgoing-num-tcp=500 --set do-tcp=no")["forecasts"][0];
    assert_eq!([&plan["verdict"], &plan["limiting_setting"]], ["critical", "do-tcp"]);
    assert!(number(&plan["failures"]["low"]) > 0.1);
}

#[test]
fn the_clients_alone_do_not_show_what_a_plan_does_to_their_resolver() {
    let mut frames = Recording::resolver("unbound-default-300qps-p256").frames();
    frames.retain(|it| [12, 16].iter().any(|&at| it.data[at..at + 4] == [198, 19, 9, 1]));
    let report = analyze(&pcap(RAW_IP, &frames), "--plan sqisign1 --plan mldsa44");
    assert_eq!(report["today"]["failures"]["share"], 0.0);
    for plan in report["forecasts"].as_array().unwrap() {
        assert_eq!([&plan["verdict"], &plan["limited_by"]], ["unknown", "unseen_upstream"]);
        assert!(plan["failures"]["share"].is_null() && plan["breaks_at_growth"].is_null());
    }
}

#[test]
fn a_collapse_in_the_capture_counts_once_and_says_nothing_of_smaller_signatures() {
    let capture = Recording::resolver("unbound-collapse-rsa4096").capture();
    let report = analyze_file(&capture, "--plan current --plan ecdsap256 --plan mldsa44");
    let plans = &report["forecasts"];
    assert_eq!(plans[0]["failures"]["share"], report["today"]["failures"]["share"]);
    assert_eq!([0, 1, 2].map(|it| &plans[it]["verdict"]), ["critical", "unknown", "critical"]);
    assert!(plans[1]["failures"]["share"].is_null());
}

#[test]
fn a_plan_that_adds_work_adds_cpu_at_every_load() {
    for run in ["bind-512-loss-p256", "unbound-forwarder-p256"] {
        let report = analyze_file(&Recording::resolver(run).capture(), "--plan mldsa44");
        let [today, plan] = [&report["today"], &report["forecasts"][0]]
            .map(|it| number(&it["cpu"]["ordinary"]["mean_share"]));
        assert!(plan > today, "{run}: {plan} for {today}");
    }
}

#[test]
fn a_machine_that_verifies_at_half_the_speed_pays_double_for_all_work() {
    let (scratch, capture) = (Scratch::new(), Recording::resolver("bind-512-loss-p256").capture());
    let rate = 10_802.0 / 2.0;
    let row = format!("implementation = 'OpenSSL 3.0'\nverify_kept = {{ per_second = {rate} }}");
    let [measured, stated] = ["measured", "stated"].map(|source| {
        let cost = format!("[[cost]]\nalgorithm = 'ecdsap256'\nsource = '{source}'\n{row}");
        scratch.write(source, format!("schema = 'dnsgauge.host/1'\nname = 'slow'\n{cost}"));
        let flags = format!("--plan current --host ./{source} --format json");
        scratch.run(&format!("analyze {} {flags}", capture.display())).json()
    });
    assert_eq!(measured["host"]["software_cost_factor"], 2.0);
    assert!(stated["host"]["software_cost_factor"].is_null());
    let share = |it: &Value| number(&it["today"]["cpu"]["ordinary"]["mean_share"]);
    // The busier machine sleeps less between queries, which makes up for a part.
    assert!((1.4..2.0).contains(&(share(&measured) / share(&stated))));
}

#[test]
fn powerdns_opens_more_connections_if_it_may_keep_fewer_idle() {
    let capture = Recording::resolver("pdns-p256").capture();
    let [few, many] = [2, 100].map(|most| {
        let flags = format!("--plan mldsa44 --set tcp-out-max-idle-per-thread={most}");
        number(&analyze_file(&capture, &flags)["forecasts"][0]["upstream"]["connections"]["opened"])
    });
    assert!(few > 3.0 * many, "{few} and {many}");
}

#[test]
fn queries_in_flight_when_a_capture_begins_make_no_burst() {
    let frames = by_time((0..3000).flat_map(|id| {
        let (asked, query) = (1_000_000_000 + u64::from(id) * 1000, query(id).edns(1232));
        [
            Frame::new(asked, udp(CLIENT, SERVER, &query.0)),
            Frame::new(asked + 200_000, udp(SERVER, CLIENT, &answer(id, 50).edns(1232).0)),
        ]
    }));
    let [whole, cut] = [0, 1000].map(|left_out| {
        let report = analyze(&pcap(RAW_IP, &frames[left_out..]), "--plan mldsa44");
        report["forecasts"][0]["upstream"]["connections"]["peak_open"].clone()
    });
    // A thousand a second are each taken to last 0.1 s.
    [whole, cut].iter().for_each(|open| assert_near(open, &100.into(), 0.05, "connections"));
}

#[test]
fn a_busy_capture_of_under_a_second_keeps_its_rate() {
    let frames = Recording::resolver("bind-512-loss-p256").frames();
    let rate = |speed: u64| {
        let faster = frames.iter().map(|it| Frame { micros: it.micros / speed, ..it.clone() });
        let report = analyze(&pcap(RAW_IP, &Vec::from_iter(faster)), "--plan current");
        number(&report["today"]["client"]["response_bytes_per_second"]["mean"]) / speed as f64
    };
    assert_near(&rate(100).into(), &rate(1).into(), 0.02, "bytes per second");
}
