//! Captures, logs of messages, and Profiles.

use std::cell::RefCell;
use std::io::{Cursor, sink};
use std::sync::LazyLock;

use dnsgauge_algorithms::{Catalogue, Host, Plan};
use dnsgauge_capture::{Input, read_messages, receive_dnstap};
use dnsgauge_forecast::{Analysis, Settings};
use dnsgauge_profile::{Profile, Timestamp};
use dnsgauge_traffic::{Exchanges, ReadSettings, Stream};

fn forecast(profile: &Profile) {
    static FIXED: LazyLock<(Vec<Plan>, Host)> = LazyLock::new(|| {
        let plans =
            ["mldsa44", "hybrid:oob:uov1s"].map(|it| Plan::parse_any(it, &Catalogue::builtin()));
        (plans.into_iter().flatten().collect(), Host::bundled("reference").unwrap_or_default())
    });
    Analysis::new(profile, &FIXED.0, &FIXED.1, &Settings::default());
}

/// The readers alone, which is many times as quick as all that follows them.
pub fn file(data: &[u8]) {
    _ = read_messages(&[Input::Memory(String::new(), data.into())], &[], |_| {});
}

/// Whatever is read must be saved, opened again and forecast.
pub fn analysis(data: &[u8]) {
    let inputs = [Input::Memory(String::new(), data.into())];
    if let Ok(Exchanges { profile, .. }) =
        Exchanges::new(&inputs, &ReadSettings::default(), &mut |_| {})
    {
        let mut json = Vec::new();
        profile.write_json(&mut json).expect("memory takes it");
        forecast(&Profile::from_json(&json[..]).expect("what was saved can be opened"));
    }
}

pub fn dnstap(data: &[u8]) {
    _ = receive_dnstap(Cursor::new(data.to_vec()), sink(), drop);
    file(data);
}

pub fn profile(data: &[u8]) {
    if let Ok(mut profile) = Profile::from_json(data) {
        forecast(&profile);
        if profile.merge(&profile.clone()).is_ok() {
            forecast(&profile);
        }
    }
}

/// An IPv4 packet from port 53, of TCP with a sequence number and flags, or else of UDP.
fn packet(tcp: Option<(u32, u8)>, payload: &[u8]) -> Vec<u8> {
    let mut transport = vec![0, 53, 4, 0];
    match tcp {
        Some((sequence, flags)) => transport.extend(
            sequence.to_be_bytes().into_iter().chain([0, 0, 0, 0, 0x50, flags, 0, 0, 0, 0, 0, 0]),
        ),
        None => transport
            .extend((payload.len() as u16).wrapping_add(8).to_be_bytes().into_iter().chain([0, 0])),
    }
    let [high, low] = ((20 + transport.len() + payload.len()) as u16).to_be_bytes();
    let header = [
        0x45,
        0,
        high,
        low,
        0,
        0,
        0,
        0,
        64,
        if tcp.is_some() { 6 } else { 17 },
        0,
        0,
        192,
        0,
        2,
        1,
        192,
        0,
        2,
        2,
    ];
    [&header[..], &transport, payload].concat()
}

/// A new stream is dear, so one serves many datagrams.
pub fn datagram(payload: &[u8]) {
    thread_local!(static STREAM: RefCell<(Stream, u32)> = (Stream::new(&ReadSettings::default()), 0).into());
    STREAM.with_borrow_mut(|(stream, count)| {
        stream.packet(Timestamp::new((*count).into(), 0), &packet(None, payload));
        *count += 1;
        if count.is_multiple_of(1000) {
            stream.cut(None);
        }
    });
}

/// Each segment is a step in the sequence, flags, a pause and a length, and then its data.
pub fn tcp(mut data: &[u8]) {
    let (mut stream, mut sequence, mut second) =
        (Stream::new(&ReadSettings::default()), u32::MAX - 99, 0);
    while let Some((&[high, low, flags, pause, length], rest)) = data.split_first_chunk() {
        let payload;
        (payload, data) = rest.split_at(rest.len().min(length.into()));
        sequence = sequence
            .wrapping_add_signed(i32::from(i16::from_be_bytes([high, low])) << (flags >> 6 << 2));
        second += u64::from(pause);
        stream.packet(Timestamp::new(second, 0), &packet(Some((sequence, flags)), payload));
        sequence = sequence.wrapping_add(payload.len() as u32);
    }
    stream.cut(None);
}
