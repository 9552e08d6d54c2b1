//! Captures, logs of messages, and Profiles.

use std::cell::RefCell;
use std::io::{Cursor, sink};
use std::sync::LazyLock;

use dnsgauge_algorithms::{Catalogue, Host, Plan};
use dnsgauge_capture::{Input, read_messages, receive_dnstap};
use dnsgauge_forecast::{Analysis, Settings};
use dnsgauge_profile::{Profile, Timestamp};
use dnsgauge_traffic::{ReadSettings, Stream};

fn forecast(profile: &Profile) {
    static FIXED: LazyLock<(Vec<Plan>, Host)> = LazyLock::new(|| {
        let plans = ["mldsa44", "hybrid:oob:uov1s", "mtl:mldsa44"]
            .map(|it| Plan::parse_any(it, &Catalogue::builtin()));
        (plans.into_iter().flatten().collect(), Host::bundled("reference").unwrap_or_default())
    });
    Analysis::new(profile, &FIXED.0, &FIXED.1, &Settings::default());
}

/// Runs only the readers of formats, which is many times faster than a whole analysis.
pub fn file(data: &[u8]) -> bool {
    let mut has_message = false;
    _ = read_messages(&[Input::Memory(String::new(), data.into())], &[], |_| has_message = true);
    has_message
}

/// Whatever can be read must also be saved, opened again and forecast.
pub fn analysis(data: &[u8]) -> bool {
    let (inputs, settings) = ([Input::Memory(String::new(), data.into())], ReadSettings::default());
    let Ok(profile) = dnsgauge_traffic::read(&inputs, &settings, &mut |_| {}) else { return false };
    let mut json = Vec::new();
    profile.write_json(&mut json).expect("writing to memory cannot fail");
    forecast(&Profile::from_json(&json[..]).expect("a saved Profile can be opened"));
    true
}

/// Reads the bytes both as a connection and as a file.
pub fn dnstap(data: &[u8]) -> bool {
    let mut has_message = false;
    _ = receive_dnstap(Cursor::new(data.to_vec()), sink(), |it| has_message |= it.is_some());
    file(data) && has_message
}

pub fn profile(data: &[u8]) -> bool {
    let Ok(mut profile) = Profile::from_json(data) else { return false };
    forecast(&profile);
    if profile.merge(&profile.clone()).is_ok() {
        forecast(&profile);
    }
    true
}

/// Returns an IPv4 packet from port 53. It is TCP if a sequence number and flags are given.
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
    let protocol = if tcp.is_some() { 6 } else { 17 };
    let header =
        [[0x45, 0, high, low], [0; 4], [64, protocol, 0, 0], [192, 0, 2, 1], [192, 0, 2, 2]];
    [header.as_flattened(), &transport, payload].concat()
}

/// Making a `Stream` is slow, so one serves many datagrams.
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

/// Reads TCP segments. Each has a jump of the sequence number in two bytes, then one byte each for
/// its flags, a pause and its length, and then its data.
pub fn tcp(mut data: &[u8]) -> bool {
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
    let observed = stream.cut(None).observed;
    observed.queries + observed.responses > 0
}
