//! A resolver's connections to servers, where its capture contradicts its software's rules.

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

const FIN: u8 = 0x11;
const ROUND_TRIP_MICROS: u64 = 30_000;

/// A lookup at a server of its own. If it `falls_back`, the connection is closed at once.
fn lookup(number: u16, falls_back: bool) -> Vec<Frame> {
    let [high, low] = number.to_be_bytes();
    let (resolver, server) = (([192, 0, 2, 9], 10_000 + number), ([198, 18, high, low], 53));
    let asked = query(number).edns(1232);
    let reply = match falls_back {
        true => Message::new(number, RESPONSE | AA | TC, "www.example.", TXT),
        false => answer(number, 10),
    };
    let mut packets =
        vec![(0, udp(resolver, server, &asked.0)), (1, udp(server, resolver, &reply.edns(1232).0))];
    if falls_back {
        let mut close = tcp(resolver, server, 1 + asked.framed().len() as u32, false, &[]);
        close[33] = FIN;
        packets.extend([
            (1, tcp(resolver, server, 0, true, &[])),
            (2, tcp(server, resolver, 0, true, &[])),
            (2, tcp(resolver, server, 1, false, &asked.framed())),
            (3, tcp(server, resolver, 1, false, &answer(number, 1500).edns(1232).framed())),
            (3, close),
        ]);
    }
    let times = 1_800_000_000_000_000 + u64::from(number) * 1000..;
    let frames = times.zip(packets);
    frames.map(|(at, (trips, data))| Frame::new(at + trips * ROUND_TRIP_MICROS, data)).collect()
}

#[test]
fn a_plan_opens_more_at_once_even_if_the_replay_of_today_fills_the_slots() {
    let lookups = (0..3000).flat_map(|number| lookup(number, number % 10 == 0));
    let report = analyze(
        &pcap(RAW_IP, &by_time(lookups)),
        "--plan current --plan mldsa44 --resolver unbound --resolver-address 192.0.2.9 \
         --set outgoing-num-tcp=200",
    );
    let [today, current, plan] =
        [&report["today"], &report["forecasts"][0], &report["forecasts"][1]]
            .map(|it| count(&it["upstream"]["connections"]["peak_open"]));
    // Each is open for two round trips, and there are 100 a second today and 1,000 under the plan.
    assert!((6..=7).contains(&today) && current == today, "{today} {current}");
    assert!((60..=200).contains(&plan), "{plan}");
}

/// Lookups a millisecond apart, each of which asks three servers in turn.
fn chains(count: u16) -> Vec<Frame> {
    let exchange = |number: u16, step: u8| {
        let ([high, low], name) = (number.to_be_bytes(), format!("host{number}.example."));
        let ends = (([192, 0, 2, 9], 10_000 + number), ([198, 18 + step, high, low], 53));
        let asked = Message::new(number, 0, &name, TXT).edns(1232);
        let reply = Message::new(number, RESPONSE | AA, &name, TXT)
            .signed(ANSWER, &name, TXT, &[0; 10], "example.")
            .edns(1232);
        let at = 1_800_000_000_000_000
            + u64::from(number) * 1000
            + u64::from(step) * (ROUND_TRIP_MICROS + 100);
        [
            Frame::new(at, udp(ends.0, ends.1, &asked.0)),
            Frame::new(at + ROUND_TRIP_MICROS, udp(ends.1, ends.0, &reply.0)),
        ]
    };
    by_time((0..count).flat_map(|number| (0..3).flat_map(move |step| exchange(number, step))))
}

#[test]
fn chains_that_a_capture_or_its_trace_cuts_in_two_make_no_burst() {
    let (scratch, frames) = (Scratch::new(), chains(2000));
    scratch.write("whole", pcap(RAW_IP, &frames));
    scratch.write("early", pcap(RAW_IP, &frames[..7000]));
    scratch.write("late", pcap(RAW_IP, &frames[7000..]));
    // This one fills more than one stretch of the trace.
    scratch.write("long", pcap(RAW_IP, &chains(7000)));
    for inputs in ["whole", "late", "long", "early late --independent"] {
        // 3,000 exchanges a second each hold a slot for two round trips, which takes 180.
        for (slots, expected) in [(36, 0.2), (180, 1.0), (720, 4.0)] {
            let command = format!(
                "analyze {inputs} --plan mldsa44 --resolver unbound --resolver-address 192.0.2.9 \
                 --set outgoing-num-tcp={slots} --format json"
            );
            let plan = &scratch.run(&command).json()["forecasts"][0];
            let found = number(&plan["upstream"]["connections"]["breaks_at_growth"]);
            assert!((found / expected - 1.0).abs() < 0.1, "{found} for {inputs} with {slots}");
        }
    }
}
