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
