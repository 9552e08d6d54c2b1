//! Zone files, logs and tables.

use dnsgauge_logs::{QueryLog, read_counts, read_series, read_signer_log, read_tlds};
use dnsgauge_probe::Event;
use dnsgauge_probe::report::{Networks, PublicResolvers, Trials};
use dnsgauge_signing::{Timing, verify};
use dnsgauge_wire::{Name, Type};
use dnsgauge_zone::Zone;
use dnsgauge_zone::answer::{Authority, Style};
use dnsgauge_zone::dnssec::strip;
use dnsgauge_zone::sizes::Outline;
use dnsgauge_zone::text::{
    NoIncludes, check_transfer, looks_like_zone, read_records, write_record,
};

/// Only `$GENERATE` can make more records than this, and they would slow the search down.
const MAX_RECORDS: usize = 500;

/// Every record must be read back as it was written.
pub fn zone(data: &[u8]) -> bool {
    _ = (check_transfer(data), looks_like_zone(data));
    let metadata = String::from_utf8_lossy(data);
    let timing = Timing::read("", "Private-key-format: v1.3", Some(&metadata))
        .map(|it| it.at(1 << 30, true));
    let read = |text: &[u8]| read_records("", text, Some(Name::ROOT), Some(0), &mut NoIncludes);
    let Some(records) = read(data).ok().filter(|it| it.len() <= MAX_RECORDS) else {
        return timing.is_ok_and(|_| metadata.contains("Active:"));
    };
    let mut text = String::new();
    records
        .iter()
        .for_each(|it| write_record(it.owner.name(), it.ttl, it.rtype, &it.data, &mut text));
    assert_eq!(read(text.as_bytes()).expect("what was written can be read"), records);
    if let Ok((zone, _)) = Zone::new(records.clone(), None) {
        verify(&zone, &[], &Default::default(), 0);
        let mut unsigned = zone.clone();
        let stripped = strip(&mut unsigned);
        _ = Outline::new(unsigned, &stripped, Some(&stripped.denial), &mut |_, _| {});
        let authority = Authority::new(zone);
        let names = records
            .iter()
            .flat_map(|it| [Some(it.owner.clone()), it.owner.name().child(b"x")])
            .flatten();
        for name in names.filter(|it| it.name().is_within(authority.zone().origin())) {
            authority.answer(name.name(), Type::A, Style { dnssec: true, minimal: false });
        }
    }
    !records.is_empty()
}

/// The first byte chooses the reader.
pub fn log(data: &[u8]) -> bool {
    let Some((choice, data)) = data.split_first() else { return false };
    let text = String::from_utf8_lossy(data);
    match choice % 6 {
        0 => QueryLog::default().read(data).is_ok_and(|lines| lines.queries > 0),
        1 => read_signer_log(data).is_ok(),
        2 => matches!(read_counts(&text, None), Ok(Some(_))),
        3 => matches!(read_series(&text), Ok(Some(_))),
        4 => read_tlds(&text).is_ok(),
        _ => campaign(&text),
    }
}

fn campaign(text: &str) -> bool {
    let (mut networks, mut trials) = (Networks::default(), Trials::default());
    let mut is_read = networks.add_table(text).is_ok() && !text.trim().is_empty();
    // A search could never find the checksums, so they are added here.
    for line in text.lines().map(|line| format!("{line} {:08x}", crc32fast::hash(line.as_bytes())))
    {
        is_read |= Event::parse(&line).map(|event| trials.add(&event)).is_ok();
    }
    trials.summary(&networks, &PublicResolvers::default());
    is_read
}
