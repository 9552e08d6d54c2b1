//! What to change for a plan, the sentences that say so, and the other ways to ask servers.

use serde_json::Value;

use crate::support::*;

fn demo(flags: &str) -> Value {
    Scratch::new().run(&format!("analyze --demo --format json {flags}")).json()["forecasts"][0]
        .clone()
}

/// The advice as the flags that state it.
fn as_flags(plan: &Value) -> String {
    let flag = |it: &Value| {
        format!(" --set {}={}", it["setting"].as_str().unwrap(), it["value"].as_str().unwrap())
    };
    plan["advice"].as_array().unwrap().iter().map(flag).collect()
}

fn server(name: &str, flags: &str) -> Value {
    let capture = in_repository(&format!("tests/data/runs/servers/{name}-p256/capture.pcap.xz"));
    analyze_file(&capture, flags)["forecasts"][0].clone()
}

#[test]
fn stating_the_advice_gives_the_verdict_that_came_with_it() {
    for plan in ["rsa4096", "mldsa44", "slhdsa128s", "sqisign1"] {
        let before = demo(&format!("--plan {plan}"));
        let after = demo(&format!("--plan {plan}{}", as_flags(&before)));
        assert!(before["verdict"] == "critical" && after["verdict"] != "critical", "{plan}");
        for key in ["verdict", "limited_by"] {
            assert_eq!(before["with_advice"][key], after[key], "{plan}");
        }
        assert!(
            after["failures"]["high"] == 0.0 && number(&after["breaks_at_growth"]) > 1.5,
            "{plan}"
        );
    }
}

#[test]
fn a_quarter_of_the_advised_slots_is_too_few() {
    let advice = &demo("--plan mldsa44 --growth 4")["advice"];
    let slots = advice.as_array().unwrap().iter().find(|it| it["setting"] == "outgoing-num-tcp");
    let slots: u32 = slots.unwrap()["value"].as_str().unwrap().parse().unwrap();
    let fewer = demo(&format!("--plan mldsa44 --growth 4 --set outgoing-num-tcp={}", slots / 4));
    assert_eq!(fewer["limiting_setting"], "outgoing-num-tcp");
    assert_eq!(fewer["verdict"], "critical");
}

#[test]
fn nothing_is_advised_that_does_not_help() {
    for flags in ["--plan ed25519", "--plan rsa2048", "--plan falcon512 --set outgoing-num-tcp=500"]
    {
        let plan = demo(flags);
        assert!(as_flags(&plan).is_empty() && plan["with_advice"].is_null(), "{flags}");
    }
    // Knot DNS has no such setting, and no UDP limit holds a signature of ML-DSA-44.
    assert!(!as_flags(&server("knot", "--plan falcon512")).contains("minimal"));
    assert!(!as_flags(&server("bind", "--plan mldsa44")).contains("udp"));
}

#[test]
fn minimal_responses_save_bind_what_the_advice_says() {
    let before = server("bind", "--plan falcon512");
    assert_eq!(before["advice"][0]["line"], "minimal-responses yes;");
    let after = server("bind", "--plan falcon512 --set minimal-responses=yes");
    let [was, is] = [&before, &after].map(|it| number(&it["upstream"]["tcp_fallbacks"]));
    assert_eq!(was - is, number(&before["upstream"]["remedies"][0]["tcp_fallbacks_saved"]));
    assert!(is < 0.8 * was);
}

#[test]
fn a_small_cache_is_given_room_for_its_working_set() {
    let capture = Recording::resolver("unbound-cache-512k-p256").capture();
    let flags = "--plan rsa4096 --set outgoing-num-tcp=200";
    let before = analyze_file(&capture, flags)["forecasts"][0].clone();
    assert_eq!(as_flags(&before), " --set rrset-cache-size=2m");
    let after = &analyze_file(&capture, &format!("{flags}{}", as_flags(&before)))["forecasts"][0];
    assert!(
        number(&after["upstream"]["exchanges"]) < 0.75 * number(&before["upstream"]["exchanges"])
    );
}

#[test]
fn the_report_begins_with_the_files_the_limit_and_lines_to_paste() {
    let scratch = Scratch::new();
    scratch
        .write("site/monday.pcap", std::fs::read(in_repository("assets/demo.pcap.zst")).unwrap());
    let screen = scratch.run("analyze site/monday.pcap").ok();
    let opening = screen.split("\n\n").next().unwrap().replace('\n', " ");
    for words in [
        "in monday.pcap",
        "Unbound",
        "Under mldsa44",
        "queries a second",
        "outgoing-num-tcp to",
        "as unsigned",
    ] {
        assert!(opening.contains(words), "{words}: {opening}");
    }
    let lines = screen.split("\n\n").find(|block| block.starts_with("# For mldsa44")).unwrap();
    scratch.write("unbound.conf", format!("server:\n{lines}\n"));
    let pasted =
        scratch.run("analyze --demo --plan mldsa44 --config unbound.conf --format json").json();
    assert_eq!(pasted["forecasts"][0]["failures"]["share"], 0.0);
    assert!(scratch.run("analyze --demo --plan falcon512").ok().contains("Under falcon512"));
}

#[test]
fn tcp_first_saves_the_round_trip_of_each_doomed_try() {
    let [udp, keys, signed] = ["", "--tcp-first keys", "--tcp-first SIGNED"].map(|flags| {
        demo(&format!("--plan mldsa44 --set outgoing-num-tcp=500 {AMPLE_CACHE} {flags}"))
    });
    let fallbacks = |it: &Value| number(&it["upstream"]["tcp_fallbacks"]);
    let kinds = udp["upstream"]["kinds"].as_array().unwrap();
    let of_keys = number(&kinds.iter().find(|it| it["name"] == "dnskey").unwrap()["tcp_fallbacks"]);
    assert_eq!([fallbacks(&keys), fallbacks(&signed)], [fallbacks(&udp) - of_keys, 0.0]);
    assert_eq!(signed["client"]["tcp_fallbacks"], udp["client"]["tcp_fallbacks"]);
    // Today's 12.4 ms are one round trip for each exchange, and a fallback takes at least two.
    let [udp, keys, signed] = [&udp, &keys, &signed].map(|it| number(&it["latency_ms"]["mean"]));
    assert!(signed < keys && keys < udp && (9.0..14.0).contains(&(udp - signed)), "{udp} {signed}");

    let server = server("nsd", "--plan falcon512 --tcp-first signed");
    assert!(
        number(&server["upstream"]["connections"]["opened"]) > 2.0 * fallbacks(&server) + 1000.0
    );
}

#[test]
fn persistent_connections_save_bind_its_handshakes() {
    let capture = Recording::resolver("bind-cache-2m-p256").capture();
    let plan = |flags: &str| {
        analyze_file(&capture, &format!("--plan mldsa44 {flags}"))["forecasts"][0].clone()
    };
    let [usual, persistent, encrypted] =
        ["", "--connections persistent", "--connections encrypted"].map(plan);
    let opened = |it: &Value| number(&it["upstream"]["connections"]["opened"]);
    let latency = |it: &Value| number(&it["latency_ms"]["mean"]);
    assert!(opened(&persistent) < 0.1 * opened(&usual) && opened(&persistent) < opened(&encrypted));
    assert!(
        latency(&encrypted) < latency(&persistent) && latency(&persistent) < 0.85 * latency(&usual)
    );
    assert_eq!(encrypted["upstream"]["tcp_fallbacks"], 0);

    let roads = usual["roads"].as_array().unwrap();
    let road =
        roads.iter().find(|it| it["connections"] == "persistent" && it["tcp_first"].is_null());
    assert_eq!(road.unwrap()["latency_ms"], persistent["latency_ms"]);
    assert_eq!(roads[0]["latency_ms"], usual["latency_ms"]);
}

#[test]
fn stated_cores_need_threads_and_are_capped_by_stated_ones() {
    assert_eq!(as_flags(&demo("--plan sqisign1 --cores 4")), " --set num-threads=4");
    let one = demo("--plan sqisign1 --cores 16 --set num-threads=1");
    assert_eq!([&one["verdict"], &one["limited_by"]], ["critical", "cpu"]);
}

#[test]
fn an_overloaded_cpu_or_link_is_not_said_to_lose_nothing() {
    for flags in ["--plan sqisign1", "--plan ed25519 --link 100k"] {
        let plan = demo(flags);
        assert!(number(&plan["failures"]["high"]) > 0.5, "{flags}");
        assert!(plan["failures"]["low"] == 0.0 && plan["latency_ms"]["is_lower_bound"] == true);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn advice_never_turns_a_plan_critical() {
    let root = std::fs::read_dir(corpus("captures")).unwrap().map(|it| it.unwrap().path());
    let root =
        root.into_iter().find(|it| it.to_string_lossy().contains("root-server-nsd")).unwrap();
    for plan in analyze_file(&root, "")["forecasts"].as_array().unwrap() {
        let is_worse =
            plan["with_advice"]["verdict"] == "critical" && plan["verdict"] != "critical";
        assert!(!is_worse, "{}", plan["plan"]);
    }
}
