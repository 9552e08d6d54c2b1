//! Each server is forecast by its own rules.

use serde_json::{Value, json};

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

const SERVERS: [&str; 4] = ["nsd", "knot", "bind", "pdns"];

/// Forecasts the run `to` from the capture of the run `from`, and checks it against that run.
#[track_caller]
fn check(from: &str, to: &str, [fallbacks, bytes]: [f64; 2]) -> Value {
    let truth = Recording::server(to).meta();
    let plan = format!("--plan {}", truth["algorithm"].as_str().unwrap());
    let report = analyze_file(&Recording::server(from).capture(), &plan);
    for (key, real, tolerance) in
        [("tcp_fallbacks", "truncated", fallbacks), ("response_bytes", "response_bytes", bytes)]
    {
        let error = number(&report["forecasts"][0]["upstream"][key]) / number(&truth[real]) - 1.0;
        assert!(error.abs() <= tolerance, "{from} to {to}: {key} is off by {error}");
    }
    report
}

#[test]
fn four_servers_are_recognised_and_forecast_in_both_directions() {
    for server in SERVERS {
        for (from, to) in [
            ("p256", "rsa2048"),
            ("p256", "rsa4096"),
            ("p256", "mldsa44"),
            ("rsa2048", "mldsa44"),
            ("rsa4096", "p256"),
        ] {
            let [from, to] = [from, to].map(|algorithm| format!("{server}-{algorithm}"));
            let report = check(&from, &to, [0.01, 0.01]);
            assert_eq!(report["servers"][0]["candidates"], json!([server]), "{from}");
            assert!(!warns(&report, "rate limiting"), "{from}");
        }
    }
}

#[test]
fn rate_limiting_is_told_from_truncation_by_size() {
    for (from, to) in [("knot-rrl-p256", "knot-rrl-rsa4096"), ("knot-rrl-rsa4096", "knot-rrl-p256")]
    {
        let report = check(from, to, [0.05, 0.02]);
        assert!(warns(&report, "rate limiting"));
        assert_eq!(report["servers"][0]["software"], "knot");
    }
}

#[test]
fn minimal_responses_are_listed_where_they_help() {
    let saved = SERVERS.map(|server| {
        let capture = Recording::server(&format!("{server}-p256")).capture();
        let report = analyze_file(&capture, "--plan falcon512");
        let remedies = report["forecasts"][0]["upstream"]["remedies"].as_array().unwrap();
        let helps = |key: &str, remedy: &Value| number(&remedy[key]) > 0.0;
        let all_help = remedies
            .iter()
            .all(|it| helps("tcp_fallbacks_saved", it) || helps("response_bytes_saved", it));
        assert!(all_help, "{server}");
        let minimal = remedies.iter().find(|remedy| remedy["remedy"] == "minimal_responses");
        minimal.map(|remedy| helps("tcp_fallbacks_saved", remedy))
    });
    // Knot DNS and PowerDNS have no such setting, and NSD drops what does not fit anyway.
    assert_eq!(saved, [Some(false), None, Some(true), None]);
}

fn address(id: u16) -> Message {
    let answer = Message::new(id, RESPONSE | AA, "www.example.", A);
    answer.signed(ANSWER, "www.example.", A, &[192, 0, 2, 1], "example.")
}

fn with_servers(answer: Message) -> Message {
    answer.signed(AUTHORITY, "example.", NS, &wire("ns.example.org."), "example.")
}

/// 1,000 queries with an EDNS buffer size of 1,232 bytes, each with its response.
fn lookups(response: impl Fn(u16) -> Message) -> Vec<Vec<u8>> {
    let lookup = |id| {
        let query = Message::new(id, 0, "www.example.", A).edns(1232);
        [udp(CLIENT, SERVER, &query.0), udp(SERVER, CLIENT, &response(id).edns(1232).0)]
    };
    (0..1000).flat_map(lookup).collect()
}

#[test]
fn replies_that_fit_two_servers_give_a_range_and_its_worse_verdict() {
    let capture = raw(lookups(|id| with_servers(address(id))));
    for (flags, range, verdict) in [
        ("", [0, 1000], "critical"),
        ("--server bind:9.18", [1000, 1000], "critical"),
        ("--server NSD", [0, 0], "caution"),
    ] {
        let forecast = &analyze(
            &capture,
            &format!("--plan falcon512 --threshold fallbacks=5%,25% {flags}"),
        )["forecasts"][0];
        assert_eq!(forecast["upstream"]["tcp_fallbacks_range"], json!(range), "{flags}");
        assert_eq!(forecast["verdict"], verdict, "{flags}");
    }
    let scratch = Scratch::new();
    assert!(scratch.pipe("analyze - --plan falcon512", &capture).ok().contains("0%–100"));
    assert!(warns(&analyze(&capture, "--server knot"), "the NS RRset beside answers"));
    assert!(warns(
        &analyze(LAB_RUN, "--server knot --plan sk"),
        "each server is recognised from its replies (see --server)"
    ));
    scratch
        .run("analyze --demo --server unbound")
        .refused(&["unbound", "nsd, knot, bind and pdns"]);
}

#[test]
fn what_one_profile_shows_of_a_server_applies_to_the_responses_of_another() {
    // Only NSD puts the SOA last.
    let negative = Message::new(1, RESPONSE | AA | 3, "no.example.", A)
        .signed(AUTHORITY, "example.", 47, &[0; 20], "example.")
        .signed(AUTHORITY, "example.", 6, &[0; 22], "example.");
    let scratch = Scratch::new();
    scratch.pipe("analyze - --save a", &raw(lookups(|id| with_servers(address(id))))).ok();
    scratch.pipe("analyze - --save b", &raw([udp(SERVER, CLIENT, &negative.edns(1232).0)])).ok();
    let report = scratch.run("analyze a b --plan falcon512 --format json").json();
    assert_eq!(report["servers"][0]["software"], "nsd");
    assert_eq!(report["forecasts"][0]["upstream"]["tcp_fallbacks_range"], json!([1, 1]));
}

#[test]
fn each_of_more_servers_than_are_listed_keeps_its_own_rules() {
    let packets = (0..200u16).flat_map(|id| {
        let server = ([198, 51, 100, id as u8], 53);
        let answer = with_servers(address(id)).record(ADDITIONAL, "a.example.", A, &[0; 4]);
        let rrsig =
            [&A.to_be_bytes()[..], &[13, 2], &[0; 14], &wire("example."), &[7; 64]].concat();
        let signature = |answer: Message, owner| answer.record(ADDITIONAL, owner, 46, &rrsig);
        let second = |answer: Message| answer.record(ADDITIONAL, "b.example.", A, &[0; 4]);
        // BIND sends the RRSIGs after both addresses, and NSD beside each.
        let answer = match id % 2 {
            0 => signature(second(answer), "a.example."),
            _ => second(signature(answer, "a.example.")),
        };
        let query = Message::new(id, 0, "www.example.", A).edns(1232);
        [
            udp(CLIENT, server, &query.0),
            udp(server, CLIENT, &signature(answer, "b.example.").edns(1232).0),
        ]
    });
    let report = analyze(&raw(packets), "--plan falcon512");
    assert_eq!(report["forecasts"][0]["upstream"]["tcp_fallbacks_range"], json!([100, 100]));
}

#[test]
fn padding_is_made_anew_for_the_new_size() {
    let capture = include_bytes!("../data/cases/padding.dnstap");
    let report = analyze(capture, "--plan rsa2048 --plan mldsa44");
    assert_eq!(report["forecasts"][0]["client"]["response_bytes"], 2808);
    assert_eq!(count(&report["forecasts"][1]["client"]["response_bytes"]) % 468, 0);
}

#[test]
fn symmetric_and_out_of_band_plans_count_all_their_bytes_and_work() {
    let report = analyze(LAB_RUN, "--plan sk --plan oob:ecdsap256 --plan csk=ecdsap256");
    let (today, plans) = (&report["today"]["upstream"], &report["forecasts"]);
    let [sk, fetched, in_band] = [0, 1, 2].map(|plan| &plans[plan]);
    assert!(number(&sk["upstream"]["query_bytes"]) > 2.0 * number(&today["query_bytes"]));
    for plan in [sk, fetched] {
        let factor = number(&plan["upstream"]["total_bytes"]) / number(&today["total_bytes"]);
        assert_eq!(number(&plan["upstream"]["bytes_factor"]), factor);
    }
    let cpu = |plan: &Value| number(&plan["cpu"]["verification"]["mean_share"]);
    assert!(cpu(sk) > 0.0 && cpu(fetched) > cpu(in_band));
    let keys = &fetched["key_fetches"];
    assert!(count(&keys["bytes"]) > count(&keys["key_bytes"]) + 1000 * count(&keys["fetches"]));
}

/// An answer of this much text that is truncated over UDP, and then fetched over TCP.
fn retried(id: u16, text: usize, [edns_size, stated]: [u16; 2]) -> Vec<Vec<u8>> {
    let (client, question) = ((CLIENT.0, 1024 + id), query(id).edns(edns_size));
    let truncated = Message::new(id, RESPONSE | TC, "www.example.", TXT).edns(stated);
    vec![
        udp(client, SERVER, &question.0),
        udp(SERVER, client, &truncated.0),
        tcp(client, SERVER, 1, false, &question.framed()),
        tcp(SERVER, client, 1, false, &answer(id, text).edns(stated).framed()),
    ]
}

fn whole(id: u16, text: usize, [edns_size, stated]: [u16; 2]) -> Vec<Vec<u8>> {
    vec![
        udp(CLIENT, SERVER, &query(id).edns(edns_size).0),
        udp(SERVER, CLIENT, &answer(id, text).edns(stated).0),
    ]
}

#[test]
fn a_servers_real_limit_shows_in_what_it_truncates() {
    // Under Falcon-512, the 200 small answers take about 800 bytes, and under ML-DSA-44 2,550.
    for (sizes, others, plan, range, is_limited) in [
        ([1232; 2], vec![retried(900, 600, [1232; 2])], "falcon512", [201, 201], false),
        (
            [1232; 2],
            vec![retried(900, 600, [1232; 2]), whole(901, 400, [1232; 2])],
            "falcon512",
            [1, 1],
            true,
        ),
        ([4096; 2], vec![retried(900, 1500, [4096; 2])], "mldsa44", [201, 201], false),
        ([4096; 2], vec![], "mldsa44", [0, 200], false),
        ([4096; 2], vec![whole(900, 1300, [4096; 2])], "mldsa44", [0, 0], false),
        ([4096, 1232], vec![whole(900, 1300, [4096, 1232])], "mldsa44", [0, 201], false),
    ] {
        let packets = (0..200).map(|id| whole(id, 10, sizes)).chain(others).flatten();
        let report = analyze(&raw(packets), &format!("--plan {plan}"));
        let found = &report["forecasts"][0]["upstream"]["tcp_fallbacks_range"];
        assert_eq!(
            (found, warns(&report, "rate limiting")),
            (&json!(range), is_limited),
            "{sizes:?}"
        );
    }
}

#[test]
fn dropped_queries_show_a_rate_limit_even_if_retries_do_not() {
    let dropped = (500..560).map(|id| vec![udp(CLIENT, SERVER, &query(id).edns(1232).0)]);
    let packets = (0..400).map(|id| retried(id, 1100, [1232; 2])).chain(dropped).flatten();
    let report = analyze(&raw(packets), "--plan unsigned");
    // The limit may have truncated 75 replies, and chance may add 154 where it dropped 60.
    assert_eq!(report["forecasts"][0]["upstream"]["tcp_fallbacks_range"], json!([0, 229]));
    assert!(warns(&report, "as rate limiting does"));
}

#[test]
fn responses_alone_give_a_range_that_holds_the_truth_and_no_ok() {
    let frames = Recording::server("pdns-rsa4096").frames();
    let responses =
        Vec::from_iter(frames.into_iter().filter(|frame| frame.data[20..22] == [0, 53]));
    let forecast = &analyze(&pcap(RAW_IP, &responses), "--plan ecdsap256")["forecasts"][0];
    let [low, high] = [0, 1].map(|end| count(&forecast["upstream"]["tcp_fallbacks_range"][end]));
    // PowerDNS truncated 209 of these 4,000 answers under P-256.
    assert!((low..=high).contains(&209), "{low} to {high}");
    assert_eq!(forecast["verdict"], "unknown");
}

#[test]
fn independent_sites_at_one_address_keep_their_own_rules() {
    let scratch = Scratch::new();
    for server in SERVERS {
        let capture =
            std::fs::read(Recording::server(&format!("{server}-p256")).capture()).unwrap();
        scratch.write(&format!("sites/{server}"), capture);
    }
    let report = scratch.run("analyze sites --independent --plan rsa4096 --format json").json();
    // The sum of what the four truncated.
    assert_eq!(report["forecasts"][0]["upstream"]["tcp_fallbacks"], 1584 + 1584 + 2148 + 1804);
}

/// A signed referral with in-domain glue, whose DS RRset has this many bytes.
fn referral(id: u16, child: &str, ds: usize, has_glue: bool) -> Message {
    let server = format!("ns.{child}");
    let referral = Message::new(id, RESPONSE, child, A)
        .record(AUTHORITY, child, NS, &wire(&server))
        .signed(AUTHORITY, child, 43, &vec![0; ds], "example.");
    if has_glue { referral.record(ADDITIONAL, &server, A, &[0; 4]) } else { referral }
}

#[test]
fn the_range_spans_both_releases_of_bind_unless_a_referral_tells_them_apart() {
    // The size of a DS RRset that leaves one byte of 512 for glue, with signatures that much longer.
    let ds = |growth: u64| {
        (511 - growth - referral(0, "a.example.", 0, false).edns(1232).len()) as usize
    };
    let asked = |id, child, size| Message::new(id, 0, child, A).edns(size);
    let over_udp = |id, child, size, response: Message| {
        vec![
            udp(CLIENT, SERVER, &asked(id, child, size).0),
            udp(SERVER, CLIENT, &response.edns(1232).0),
        ]
    };
    let whole = |id| referral(id, "b.example.", ds(0), true);
    let omitted = [
        over_udp(900, "b.example.", 1232, whole(900)),
        over_udp(901, "b.example.", 512, referral(901, "b.example.", ds(0), false)),
    ];
    let truncated = [
        over_udp(900, "b.example.", 512, Message::new(900, RESPONSE | TC, "b.example.", A)),
        vec![tcp(CLIENT, SERVER, 1, false, &asked(900, "b.example.", 512).framed())],
        vec![tcp(SERVER, CLIENT, 1, false, &whole(900).edns(1232).framed())],
    ];
    // RSA-2048 adds 192 bytes. The referrals that tell the releases apart then overflow 512 bytes.
    for (others, server, range) in [
        (vec![], "bind", [0, 200]),
        (vec![], "bind:9.20", [200, 200]),
        (omitted.concat(), "bind", [1, 1]),
        (truncated.concat(), "bind", [201, 201]),
    ] {
        let usual = |id| over_udp(id, "a.example.", 512, referral(id, "a.example.", ds(192), true));
        let capture = raw((0..200).flat_map(usual).chain(others));
        let report = analyze(&capture, &format!("--plan rsa2048 --server {server}"));
        assert_eq!(report["forecasts"][0]["upstream"]["tcp_fallbacks_range"], json!(range));
    }
}

#[test]
fn the_ranges_hold_what_bind_9_18_did_without_its_name() {
    for (from, to) in [("p256", "rsa2048"), ("p256", "rsa4096"), ("rsa4096", "rsa2048")] {
        let [from, to] = [from, to].map(|algorithm| format!("bind-{algorithm}"));
        let range =
            &check(&from, &to, [0.01, 0.01])["forecasts"][0]["upstream"]["tcp_fallbacks_range"];
        let truth = count(&Recording::server(&to).meta()["truncated"]);
        assert!((count(&range[0])..=count(&range[1])).contains(&truth), "{to}: {truth} in {range}");
    }
}

#[test]
fn a_few_dropped_queries_leave_room_for_many_more() {
    let range = |dropped: u16| {
        let dropped =
            (0..dropped).map(|id| vec![udp(CLIENT, SERVER, &query(5000 + id).edns(1232).0)]);
        let answered = (0..2000).map(|id| whole(id, 10, [1232; 2]));
        let packets = answered.chain([retried(3000, 1100, [1232; 2])]).chain(dropped).flatten();
        let upstream = &analyze(&raw(packets), "--plan mldsa44")["forecasts"][0]["upstream"];
        number(&upstream["response_bytes_range"][0]) / number(&upstream["response_bytes"])
    };
    assert_eq!(range(0), 1.0);
    assert!(range(9) < 0.975, "{}", range(9));
}
