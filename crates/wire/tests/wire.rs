//! The wire format against the examples of the RFCs, and against seeded random messages.

use data_encoding::HEXLOWER;
use dnsgauge_wire::tcp::{Deframer, frame};
use dnsgauge_wire::*;
use fastrand::Rng;

fn name(text: &str) -> NameBuf {
    text.parse().expect("the test's name is valid")
}

fn hex(text: &str) -> Vec<u8> {
    HEXLOWER.decode(text.replace(' ', "").as_bytes()).expect("the test's hex is valid")
}

/// A name from so few labels that suffixes often repeat, in either letter case.
fn random_name(random: &mut Rng) -> NameBuf {
    let labels = ["a.", "A.", "b.", "mail.", "example."];
    let count = random.usize(1..5);
    name(&String::from_iter((0..count).map(|_| labels[random.usize(..labels.len())])))
}

fn random_set(random: &mut Rng) -> RrSet {
    let rtype = [Type::A, Type::NS, Type::MX, Type::SRV, Type(65_280)][random.usize(..5)];
    let count = random.usize(1..4);
    let data = |_| {
        let target = random_name(random);
        match rtype {
            Type::A => random.u32(..).to_be_bytes().to_vec(),
            Type::MX => [&[0, 10], target.name().wire()].concat(),
            Type::SRV => [&[0, 1, 0, 2, 0, 53], target.name().wire()].concat(),
            _ => target.name().wire().to_vec(),
        }
    };
    RrSet::new(rtype, 300, Vec::from_iter((0..count).map(data)))
}

fn canonical_form(owner: Name<'_>, set: &RrSet) -> Vec<u8> {
    let mut bytes = Vec::new();
    set.write_canonical(owner, set.ttl, &mut bytes);
    bytes
}

#[test]
fn the_compressed_names_of_rfc_1035_section_4_1_4_are_read() {
    let mut message = [0xff; 93];
    message[20..32].copy_from_slice(b"\x01F\x03ISI\x04ARPA\0");
    message[40..46].copy_from_slice(b"\x03FOO\xc0\x14");
    message[64..66].copy_from_slice(b"\xc0\x1a");
    message[92] = 0;
    for (start, text, end) in
        [(20, "F.ISI.ARPA.", 32), (40, "FOO.F.ISI.ARPA.", 46), (64, "ARPA.", 66), (92, ".", 93)]
    {
        let (found, after) = read_name(&message, start).unwrap();
        assert_eq!((found.to_string().as_str(), after), (text, end));
        assert_eq!(skip_name(&message, start), Some(end));
    }
}

#[test]
fn pointer_loops_and_overlong_names_are_rejected() {
    let overlong = [&[63; 4 * 64][..], &[0]].concat();
    for message in [&b"\xc0\0"[..], b"\x01a\xc0\0", b"\x05ab", b"\x40a\0", &overlong] {
        assert_eq!(read_name(message, 0), None);
    }
}

#[test]
fn the_type_bitmap_is_that_of_rfc_4034_section_4_3() {
    let types = [Type::A, Type::MX, Type::RRSIG, Type::NSEC, Type(1234)];
    let mut written = Vec::new();
    bitmap(types.into_iter().rev(), &mut written);
    assert_eq!(written, hex(&format!("0006 400100000003 041b {} 20", "00".repeat(26))));
    assert!(types_in(&written).eq(types));
}

#[test]
fn only_the_types_of_rfc_1035_are_compressed_as_rfc_3597_section_4_requires() {
    let owner = name("example.");
    for (rtype, fixed, written) in [
        (Type::MX, "000a", "000a c00c"),
        (Type::SRV, "000100020035", "000100020035 076578616d706c6500"),
        (Type::DNAME, "", "076578616d706c6500"),
        (Type(65_280), "", "076578616d706c6500"),
    ] {
        let (data, mut message) = ([&hex(fixed), owner.name().wire()].concat(), Vec::new());
        let mut writer = MessageWriter::new(&mut message, 0, 0, Some((owner.name(), rtype)));
        // The owner is a pointer, and the other fixed fields take ten bytes.
        let data_start = writer.size() + 2 + 10;
        writer.record(Section::Answer, owner.name(), rtype, CLASS_IN, 0, &data);
        assert_eq!(message[data_start..], hex(written), "{rtype}");
    }
}

#[test]
fn the_canonical_form_lowers_the_names_that_rfc_6840_section_5_1_lists() {
    for (rtype, expected) in
        [(Type::NS, b"\x01a\0"), (Type::DNAME, b"\x01a\0"), (Type::NSEC, b"\x01A\0")]
    {
        assert_eq!(&rdata::canonical(rtype, b"\x01A\0")[..], expected, "{rtype}");
    }
}

#[test]
fn every_type_is_read_back_from_its_text() {
    for rtype in (0..300).chain(32_760..32_780).chain([u16::MAX]).map(Type) {
        assert_eq!(Type::parse(rtype.to_string().to_lowercase().as_bytes()), Some(rtype));
    }
    assert_eq!([&b"TYPE65536"[..], b"TYPE", b"AAA"].map(Type::parse), [None; 3]);
}

#[test]
fn signature_times_wrap_around_as_rfc_4034_section_3_1_5_requires() {
    let validity = Validity { inception: u32::MAX - 10, expiration: 10, jitter: 0 };
    let set = RrSet::new(Type::A, 60, [[192, 0, 2, 1]]);
    let data = rrsig_header(13, 1, Name::ROOT, Name::ROOT, &set, validity);
    let time_left = |now| Rrsig::new(&data).unwrap().time_left(now);
    assert_eq!(
        [u32::MAX - 11, u32::MAX, 10, 11].map(time_left),
        [Err(SignatureFault::NotYetValid), Ok(11), Ok(0), Err(SignatureFault::Expired)]
    );
}

#[test]
fn a_response_holds_whole_rrsets_within_its_limit_and_is_read_back() {
    let (mut random, mut truncated) = (Rng::with_seed(1), 0);
    for round in 0..300 {
        let (asked, limit) = (random_name(&mut random), random.u16(400..1500));
        let query = Query {
            id: round,
            flags: flag::RD,
            name: asked.name(),
            rtype: Type::A,
            edns: Some(Edns::new(limit, true)),
            sk: None,
        };
        let query = write_query(&query);
        let query = Query::read(&query).unwrap().unwrap();
        let sets = Vec::from_iter((0..random.usize(..30)).map(|index| {
            let owner = random_name(&mut random).name().child(index.to_string().as_bytes());
            (owner.unwrap(), random_set(&mut random))
        }));
        let outgoing = sets.iter().map(|(owner, records)| OutgoingRrSet {
            section: Section::Answer,
            owner: owner.name(),
            records,
            signatures: None,
            ttl: records.ttl,
            is_required: true,
        });
        let mut message = Vec::new();
        let is_whole = ResponseWriter::new(Transport::Udp, 1232, flag::AA).write(
            &query,
            outgoing,
            &mut message,
        );
        assert!(message.len() <= limit.clamp(512, 1232).into());

        let response = Response::read(&message).unwrap();
        assert_eq!((response.id, &response.question), (round, &Some((asked, Type::A))));
        assert_eq!(response.has(flag::TC), !is_whole);
        assert_eq!(response.answer.len() == sets.len(), is_whole);
        for (owner, sent) in &sets[..response.answer.len()] {
            let received = response.answer.iter().find(|set| set.is(owner.name(), sent.rtype));
            assert_eq!(
                canonical_form(owner.name(), &received.unwrap().records),
                canonical_form(owner.name(), sent)
            );
        }
        truncated += u32::from(!is_whole);
        if is_whole {
            assert!(Response::read(&message[..random.usize(..message.len())]).is_none());
        }
    }
    assert!((30..270).contains(&truncated), "{truncated} of 300 were truncated");
}

#[test]
fn queries_that_cannot_be_served_get_the_response_codes_of_the_rfcs() {
    let (question, opt) = ("00 0001 0001", "00 0029 04d0 00000000 0000");
    for (query, expected) in [
        // An UPDATE (RFC 1035 §4.1.1).
        (format!("0001 2800 0001 0000 0000 0000 {question}"), Rcode::NOTIMP),
        // Two questions (RFC 9619).
        (format!("0001 0000 0002 0000 0000 0000 {question} {question}"), Rcode::FORMERR),
        // Two OPT records (RFC 6891 §6.1.1).
        (format!("0001 0000 0001 0000 0000 0002 {question} {opt} {opt}"), Rcode::FORMERR),
        // EDNS version 1 (RFC 6891 §6.1.3).
        (
            format!("0001 0000 0001 0000 0000 0001 {question} 00 0029 04d0 00010000 0000"),
            Rcode::BADVERS,
        ),
    ] {
        let (query, mut response) = (hex(&query), Vec::new());
        let rejected = Query::read(&query).unwrap().unwrap_err();
        ResponseWriter::new(Transport::Udp, 1232, 0).refuse(rejected, &mut response);
        assert_eq!(Response::read(&response).unwrap().rcode, expected);
    }
    let response = hex(&format!("0001 8000 0001 0000 0000 0000 {question}"));
    assert!(Query::read(&response).is_none());
}

#[test]
fn an_edns_option_that_is_cut_short_has_a_length_and_no_data() {
    let record = hex("000a 0002 abcd 000c 0010 00");
    assert!(edns_options(&record).eq([
        EdnsOption { code: option::COOKIE, length: 2, data: Some(&[0xab, 0xcd]) },
        EdnsOption { code: option::PADDING, length: 16, data: None },
    ]));
}

#[test]
fn a_tcp_stream_gives_the_same_messages_wherever_it_is_split() {
    assert_eq!(frame(b"abc"), b"\0\x03abc");
    let mut random = Rng::with_seed(2);
    let messages = Vec::from_iter((0..50).map(|byte| vec![byte; random.usize(..600)]));
    let stream = Vec::from_iter(messages.iter().flat_map(|message| frame(message)));
    for segment_bytes in [1, 2, 3, 255, 1460, stream.len()] {
        let (mut deframer, mut received) = (Deframer::default(), Vec::new());
        for segment in stream.chunks(segment_bytes) {
            deframer.push(segment);
            received.extend(std::iter::from_fn(|| deframer.next_message().map(Vec::from)));
        }
        assert!(received == messages && deframer.is_empty());
    }
}
