//! How messages become exchanges, legs and forecasts.

use serde_json::Value;

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

fn exchange(query: &Message, response: &Message) -> Vec<Vec<u8>> {
    vec![udp(CLIENT, SERVER, &query.0), udp(SERVER, CLIENT, &response.0)]
}

/// Exchanges, fallbacks and bytes on the upstream leg under the first plan.
fn upstream(packets: &[Vec<u8>], flags: &str) -> [u64; 3] {
    figures(&analyze(&raw(packets.to_vec()), flags), 0, "upstream")
}

fn figures(report: &Value, plan: usize, leg: &str) -> [u64; 3] {
    ["exchanges", "tcp_fallbacks", "response_bytes"]
        .map(|key| count(&report["forecasts"][plan][leg][key]))
}

#[test]
fn a_truncated_reply_and_its_retry_are_one_exchange() {
    let (truncated, whole) = (
        Message::new(1, RESPONSE | TC, "WWW.example.", TXT).edns(1232),
        answer(2, 1500).edns(1232),
    );
    let without_retry = exchange(&query(1).edns(1232), &truncated);
    let retry = vec![
        tcp(CLIENT, SERVER, 1, false, &query(2).framed()),
        tcp(SERVER, CLIENT, 1, false, &whole.framed()),
    ];
    let grown = whole.len() + 2420 - 64;
    assert_eq!(
        upstream(&[without_retry.clone(), retry.clone()].concat(), "--plan mldsa44"),
        [1, 1, truncated.len() + grown]
    );
    assert_eq!(upstream(&without_retry, "--plan mldsa44"), [1, 1, truncated.len()]);
    assert_eq!(upstream(&retry, "--plan mldsa44"), [1, 0, grown]);
}

#[test]
fn the_limit_is_the_smaller_of_the_clients_and_the_servers_edns_buffer_sizes() {
    // 669 bytes of signature make this answer 792 bytes.
    let response = |size| answer(1, 10).edns(size);
    for (edns_size, stated, fallbacks) in
        [(4096, 792, 0), (4096, 791, 1), (791, 4096, 1), (100, 4096, 1)]
    {
        let packets = exchange(&query(1).edns(edns_size), &response(stated));

        assert_eq!(upstream(&packets, "--plan falcon512")[1], fallbacks, "{edns_size} {stated}");
    }
    assert_eq!(upstream(&exchange(&query(1).edns(100), &response(100)), "--plan rsa2048")[1], 0);
}

#[test]
fn a_servers_largest_reply_counts_even_if_it_comes_last() {
    let small = exchange(&query(1).edns(4096), &answer(1, 10).edns(512));
    let large = Message::new(2, RESPONSE, "www.example.", TXT)
        .record(ANSWER, "www.example.", TXT, &[0; 1300])
        .edns(512);
    assert_eq!(upstream(&small, "--plan falcon512")[1], 1);
    assert_eq!(
        upstream(&[small, exchange(&query(2).edns(4096), &large)].concat(), "--plan falcon512")[1],
        0
    );
}

#[test]
fn only_glue_inside_the_delegated_zone_is_required() {
    for (server, fallbacks) in [("ns.child.example.", 1), ("ns.other.example.", 0)] {
        let mut referral = Message::new(1, RESPONSE, "child.example.", A)
            .record(AUTHORITY, "child.example.", NS, &wire(server))
            .signed(AUTHORITY, "child.example.", 43, &[0; 36], "example.");
        for _ in 0..12 {
            referral = referral.record(ADDITIONAL, server, A, &[192, 0, 2, 9]);
        }
        let packets =
            exchange(&Message::new(1, 0, "child.example.", A).edns(1232), &referral.edns(1232));
        assert_eq!(upstream(&packets, "--plan falcon512")[1], fallbacks, "{server}");
    }
}

#[test]
fn a_zone_transfer_is_one_exchange_and_always_deliverable() {
    let part = |message: Message| {
        (0..30).fold(message, |m, i| {
            m.signed(ANSWER, &format!("h{i}.example."), A, &[0; 4], "example.")
        })
    };
    let parts = [
        part(Message::new(1, RESPONSE, "example.", AXFR)),
        part(Message::bare(1, RESPONSE)),
        part(Message::bare(1, RESPONSE)),
    ];
    let stream: Vec<u8> = parts.iter().flat_map(Message::framed).collect();
    let packets = [
        tcp(CLIENT, SERVER, 1, false, &Message::new(1, 0, "example.", AXFR).framed()),
        tcp(SERVER, CLIENT, 1, false, &stream),
    ];
    let report = analyze(&raw(packets), "--plan mldsa44");
    assert_eq!(figures(&report, 0, "upstream"), [1, 0, stream.len() as u64 - 6 + 90 * (2420 - 64)]);
    assert_eq!(report["forecasts"][0]["upstream"]["undeliverable"], 0);
}

#[test]
fn a_response_without_a_question_finds_its_query() {
    let report = analyze(&raw(exchange(&query(1).edns(1232), &Message::bare(1, RESPONSE | 1))), "");
    assert_eq!(report["traffic"]["upstream"]["unanswered_queries"], 0);
    assert_eq!(report["traffic"]["upstream"]["rcodes"][0]["name"], "FORMERR");
}

#[test]
fn a_forwarder_has_two_legs_with_and_without_its_address() {
    let (asked, told, outside) = (
        Message::new(1, RD, "a.", A),
        Message::new(1, RESPONSE | RD | RA, "a.", A),
        ([198, 51, 100, 1], 53),
    );
    let forwarder = (SERVER.0, 5000);
    let packets = [
        udp(CLIENT, SERVER, &asked.0),
        udp(forwarder, outside, &asked.0),
        udp(outside, forwarder, &told.0),
        udp(SERVER, CLIENT, &told.0),
    ];
    for (flags, expected) in [("", [1, 1]), ("--resolver-address 192.0.2.53", [1, 1])] {
        let report = analyze(&raw(packets.clone()), flags);
        assert_eq!(["upstream", "client"].map(|leg| figures(&report, 0, leg)[0]), expected);
    }
}

#[test]
fn responses_alone_give_the_same_legs_and_forecast() {
    let frames = lab_run();
    let responses: Vec<_> =
        frames.iter().filter(|frame| frame.data[20..22] == [0, 53]).cloned().collect();
    let [whole, half] =
        [frames, responses].map(|frames| analyze(&pcap(RAW_IP, &frames), "--plan falcon512"));
    for leg in ["upstream", "client"] {
        let ([.., bytes], [.., whole_bytes]) = (figures(&half, 0, leg), figures(&whole, 0, leg));
        assert_eq!(figures(&half, 0, leg)[..2], figures(&whole, 0, leg)[..2]);
        // Without its query, a small reply does not show whether it had room for more records.
        assert!(bytes.abs_diff(whole_bytes) < whole_bytes / 10_000);
    }
    assert!(
        half["forecasts"][0]["upstream"]["amplification"].is_null()
            && half["traffic"]["cache"].is_null()
    );
    assert!(warns(&half, "EDNS size is unknown"));
}

#[test]
fn the_zones_that_only_selects_add_up_to_the_whole_change() {
    let added = |flags: &str| {
        let report = analyze(LAB_RUN, &format!("--plan mldsa44 {flags}"));
        let upstream = |key: &Value| {
            count(&key["upstream"]["sizes"]["count"]) as f64
                * number(&key["upstream"]["sizes"]["mean"])
        };
        (upstream(&report["forecasts"][0]) - upstream(&report["today"])).round() as u64
    };
    let [root, tld, all] = ["--only root", "--only tld", ""].map(added);
    assert!(0 < root && root < tld && root + tld < all);
    assert_eq!(added("--only root --only tld"), root + tld);
    assert_eq!(
        root + ["--only alfa.", "--only BRAVO. --only kilo."].map(added).iter().sum::<u64>(),
        all
    );
    assert_eq!(added("--only ."), all);
}

#[test]
fn huge_keys_make_every_dnskey_answer_undeliverable() {
    let report = analyze(LAB_RUN, &format!("--plan uov1s --plan rainbow1a {AMPLE_CACHE}"));
    let forecast = &report["forecasts"][0];
    let worst = &forecast["upstream"]["kinds"][0];
    assert_eq!(
        [&worst["name"], &forecast["verdict"], &forecast["limited_by"]],
        ["dnskey", "critical", "undeliverable"]
    );
    assert_eq!([&worst["exchanges"], &forecast["upstream"]["undeliverable"]], [104, 104]);
    assert!(warns(&report, "rainbow1a is broken"));
}

#[test]
fn a_remedy_saves_what_setting_it_would() {
    let [usual, larger] = ["", "--udp-limit 4096"]
        .map(|flags| analyze(LAB_RUN, &format!("--plan falcon512 {flags}")));
    let remedies = usual["forecasts"][0]["upstream"]["remedies"].as_array().unwrap();
    let remedy = remedies.last().unwrap();
    assert_eq!(remedy["remedy"], "udp_limit_4096");
    assert_eq!(
        figures(&usual, 0, "upstream")[1] - figures(&larger, 0, "upstream")[1],
        count(&remedy["tcp_fallbacks_saved"])
    );
    assert!(count(&remedy["fragmented"]) > 900);
    assert_eq!(remedy["fragmented"], larger["forecasts"][0]["upstream"]["fragmented"]);
}

#[test]
fn thresholds_decide_the_verdict() {
    for (flags, verdict, limit) in [
        ("", "caution", "fallbacks"),
        ("--threshold fallbacks=5%,25%", "critical", "fallbacks"),
        ("--threshold bandwidth=2,10", "critical", "bandwidth"),
        ("--threshold fallbacks=40%,90% --threshold bandwidth=20,30", "caution", "fallbacks"),
    ] {
        let forecast = &analyze(LAB_RUN, &format!("--plan mldsa44 {flags}"))["forecasts"][0];
        assert_eq!([&forecast["verdict"], &forecast["limited_by"]], [verdict, limit]);
    }
}

#[test]
fn unsigned_traffic_gives_no_verdict_on_a_plan() {
    let unsigned = |id| {
        let response = Message::new(id, RESPONSE | AA, "www.example.", TXT);
        exchange(&query(id), &response.record(ANSWER, "www.example.", TXT, &[0]))
    };
    let report = analyze(&raw((0..100).flat_map(unsigned)), "--plan mldsa44");
    assert_eq!(
        [&report["today"]["verdict"], &report["forecasts"][0]["verdict"]],
        ["ok", "unknown"]
    );
}

#[test]
fn todays_traffic_matches_how_the_demo_was_made() {
    let traffic = &analyze(LAB_RUN, "")["traffic"];
    let find = |list: &str, name: &str| {
        let rows = traffic["client"][list].as_array().unwrap();
        count(&rows.iter().find(|row| row["name"] == name).unwrap()["count"])
    };
    // The load generator's own record: 12,000 lookups, 810 NXDOMAIN and 23 retries.
    assert_eq!(
        [
            find("transports", "udp"),
            find("transports", "truncated_then_tcp"),
            find("rcodes", "NXDOMAIN")
        ],
        [11_977, 23, 810]
    );
    assert_eq!(find("edns_sizes", "none") + find("edns_sizes", "1232"), 12_023);
    assert_eq!(traffic["upstream"]["signature_algorithms"][0]["name"], "ECDSAP256SHA256");
    // Zones were drawn with an exponent of 1, and hosts within them flatten that a little.
    assert!((0.8..1.1).contains(&number(&traffic["client"]["names"]["zipf_exponent"])));
    let windows = traffic["over_time"].as_array().unwrap();
    let queries = windows
        .iter()
        .map(|window| number(&window["client"]["queries_per_second"]) * number(&window["seconds"]));
    assert_eq!(queries.sum::<f64>(), 12_023.0);
}

#[test]
fn a_cache_miss_is_a_response_that_waited_for_an_upstream_query_about_its_name() {
    let (resolver, authority) = ((SERVER.0, 5000), ([198, 51, 100, 1], 53));
    let lookup = |id, fetched: Option<&str>| {
        let told = Message::new(id, RESPONSE | RD | RA, "a.", A)
            .record(ANSWER, "a.", 5, &wire("b."))
            .record(ANSWER, "b.", A, &[0; 4]);
        let fetch = fetched.map(|name| {
            [
                udp(resolver, authority, &Message::new(id, 0, name, A).0),
                udp(authority, resolver, &Message::new(id, RESPONSE, name, A).0),
            ]
        });
        [
            vec![udp(CLIENT, SERVER, &Message::new(id, RD, "a.", A).0)],
            fetch.into_iter().flatten().collect(),
            vec![udp(SERVER, CLIENT, &told.0)],
        ]
        .concat()
    };
    let packets = [
        lookup(1, Some("a.")),
        lookup(2, None),
        lookup(3, Some("b.")),
        lookup(4, Some("unrelated.")),
        lookup(5, None),
    ];
    assert_eq!(analyze(&raw(packets.concat()), "")["traffic"]["cache"]["hit_ratio"], 0.6);
}

#[test]
fn a_plan_replaces_all_algorithms_of_a_zone_in_a_rollover() {
    let rsa = [&TXT.to_be_bytes()[..], &[8, 2], &[0; 14], &wire("example."), &[7; 256]].concat();
    let (single, question) = (answer(1, 10), query(1).edns(1232));
    let dual = single.clone().record(ANSWER, "www.example.", 46, &rsa).edns(1232);
    for plan in ["--plan ecdsap256", "--plan falcon512", "--plan ecdsap256+rsa2048"] {
        let expected = upstream(&exchange(&question, &single.clone().edns(1232)), plan);
        assert_eq!(upstream(&exchange(&question, &dual), plan), expected, "{plan}");
    }
    assert_eq!(upstream(&exchange(&question, &dual), "--plan ecdsap256+rsa2048")[2], dual.len());
}

#[test]
fn a_server_that_sends_more_than_it_states_has_the_usual_limit() {
    let packets = exchange(&query(1).edns(4096), &answer(1, 500).edns(512));
    assert_eq!(
        ["--plan rsa2048", "--plan falcon512"].map(|plan| upstream(&packets, plan)[1]),
        [0, 1]
    );
}

#[test]
fn traffic_of_other_addresses_is_pointed_out() {
    let capture = raw(exchange(&query(1), &answer(1, 10)));
    assert!(warns(
        &analyze(&capture, "--resolver-address 10.9.9.9"),
        "involve no address that was named"
    ));
}
