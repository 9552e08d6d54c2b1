//! What a plan does to an authoritative server: connections, packets, CPU, and clients without TCP.

use serde_json::Value;

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

const FIN: u8 = 0x11;

/// A truncated reply at `micros`. With a time to `hold` it, the client retries over a connection.
fn truncated(micros: u64, client: End, hold: Option<u64>) -> Vec<Frame> {
    let reply = Message::new(1, RESPONSE | AA | TC, "www.example.", TXT).edns(1232);
    let mut packets =
        vec![udp(client, SERVER, &query(1).edns(1232).0), udp(SERVER, client, &reply.0)];
    let asked = query(2).edns(1232).framed();
    packets.extend(hold.into_iter().flat_map(|_| {
        [
            tcp(client, SERVER, 0, true, &[]),
            tcp(SERVER, client, 0, true, &[]),
            tcp(client, SERVER, 1, false, &asked),
            tcp(SERVER, client, 1, false, &answer(2, 1500).edns(1232).framed()),
        ]
    }));
    let mut frames = Vec::from_iter((micros..).zip(packets).map(|(at, data)| Frame::new(at, data)));
    frames.extend(hold.map(|hold| {
        let mut close = tcp(client, SERVER, 1 + asked.len() as u32, false, &[]);
        close[33] = FIN;
        Frame::new(micros + hold, close)
    }));
    frames
}

/// Twenty seconds of 100 signed answers each from 50 clients, with one truncated reply each second.
fn server(hold_of: impl Fn(u8) -> Option<u64>, has_truncation: bool) -> Vec<u8> {
    let client = |number: u64| ([198, 51, (number % 50) as u8, 7], 10_000 + number as u16);
    let start = 1_800_000_000_000_000;
    let whole = (0..2000).flat_map(|number| {
        let (at, id) = (start + number * 10_000, number as u16);
        let asked = udp(client(number), SERVER, &query(id).edns(1232).0);
        [
            Frame::new(at, asked),
            Frame::new(at + 50, udp(SERVER, client(number), &answer(id, 10).edns(1232).0)),
        ]
    });
    let cut = (0..50).filter(|_| has_truncation).flat_map(|number| {
        truncated(start + 5000 + number * 300_000, client(number + 5000), hold_of(number as u8))
    });
    pcap(RAW_IP, &by_time(whole.chain(cut)))
}

fn forecast(capture: &[u8], flags: &str) -> Value {
    analyze(capture, &format!("--plan mldsa44 {flags}"))["forecasts"][0].clone()
}

#[test]
fn connections_are_held_as_long_as_the_capture_shows_and_set_against_the_limit() {
    let [brief, long] = [20_000, 500_000].map(|hold| server(|_| Some(hold), true));
    let plan = forecast(&brief, "--server pdns");
    assert!(
        plan["verdict"] == "caution" && count(&plan["upstream"]["connections"]["peak_open"]) < 6
    );

    // By Little's law, 103 a second for half a second are 52 at once.
    let plan = forecast(&long, "--server pdns");
    let connections = &plan["upstream"]["connections"];
    assert_eq!([&connections["opened"], &connections["limit"]], [2050, 20]);
    assert!((48..=56).contains(&count(&connections["peak_open"])), "{connections}");
    assert_eq!([&plan["verdict"], &plan["limiting_setting"]], ["critical", "max-tcp-connections"]);
    assert!((0.33..0.45).contains(&number(&plan["breaks_at_growth"])));
    for flags in ["--server pdns --set max-tcp-connections=200", "--server bind"] {
        assert_eq!(forecast(&long, flags)["verdict"], "caution", "{flags}");
    }
}

#[test]
fn without_connections_in_the_capture_the_hold_is_a_range() {
    let plan = forecast(&server(|_| None, false), "--server bind");
    let connections = &plan["upstream"]["connections"];
    assert!(
        count(&connections["peak_open"]) < 20 && count(&connections["peak_open_at_most"]) > 150
    );
    assert_eq!([&plan["verdict"], &plan["limited_by"]], ["unknown", "unseen_connections"]);
}

#[test]
fn clients_that_never_retry_lose_their_answers_and_are_listed_by_prefix() {
    let capture = server(|number| (number >= 10).then_some(1000), true);
    let report = analyze(&capture, "--plan mldsa44 --plan ed25519 --server knot");
    let failures = &report["forecasts"][0]["failures"];
    assert!((number(&failures["share"]) - 0.2).abs() < 0.005, "{failures}");
    assert!(number(&failures["low"]) < 0.2 && number(&failures["high"]) >= 0.2 - 1e-9);
    assert_eq!([0, 1].map(|plan| report["forecasts"][plan]["verdict"].clone()), ["critical", "ok"]);

    let listed =
        Scratch::new().pipe("export - --plan mldsa44 --clients-without-tcp -o -", &capture).ok();
    let rows = Vec::from_iter(listed.lines());
    assert_eq!(
        rows[..2],
        [
            "prefix,clients,exchanges,observed_lost,mldsa44_lost,others_use_tcp",
            "198.51.0.0/24,1,41,1,41,false"
        ]
    );
    assert_eq!(rows.len(), 11);
}

#[test]
fn a_servers_report_has_cores_and_bits_and_never_says_upstream() {
    let capture = Recording::server("nsd-p256").capture();
    let report = analyze_file(&capture, "--plan mldsa44 --link 50M");
    let (today, plan) = (&report["today"], &report["forecasts"][0]);
    let ratio = number(&plan["cpu"]["mean_share"]) / number(&today["cpu"]["mean_share"]);
    assert!((2.0..4.0).contains(&ratio) && number(&plan["cpu"]["cores_needed"]) > 0.0, "{ratio}");
    assert_eq!(
        [&today["verdict"], &plan["verdict"], &plan["limited_by"]],
        ["ok", "critical", "link"]
    );
    let [bits, bytes] = ["bits_per_second", "response_bytes_per_second"]
        .map(|key| number(&plan["upstream"][key]["mean"]));
    assert!((8.0..9.0).contains(&(bits / bytes)));
    let text =
        Scratch::new().run_with(["analyze", "--details", capture.to_str().unwrap()], &[]).ok();
    assert!(text.contains("queries to this server") && !text.to_lowercase().contains("upstream"));
}
