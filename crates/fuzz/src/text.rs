//! Zone files, logs and tables.

use dnsgauge_logs::{QueryLog, read_counts, read_series, read_signer_log, read_tlds};
use dnsgauge_probe::Event;
use dnsgauge_probe::report::{Networks, PublicResolvers, Trials};
use dnsgauge_signing::{Timing, verify};
use dnsgauge_wire::{Name, Type};
use dnsgauge_zone::Zone;
use dnsgauge_zone::answer::{Authority, Style};
use dnsgauge_zone::text::{NoIncludes, check_transfer, read_records, write_record};

/// More come only from `$GENERATE`, and would slow the search down.
const MAX_RECORDS: usize = 500;

/// Every record must be read back as it was written.
pub fn zone(data: &[u8]) {
    _ = check_transfer(data);
    let metadata = String::from_utf8_lossy(data);
    _ = Timing::read("", "Private-key-format: v1.3", Some(&metadata))
        .map(|it| it.at(1 << 30, true));
    let read = |text: &[u8]| read_records("", text, Some(Name::ROOT), Some(0), &mut NoIncludes);
    let Some(records) = read(data).ok().filter(|it| it.len() <= MAX_RECORDS) else { return };
    let mut text = String::new();
    records
        .iter()
        .for_each(|it| write_record(it.owner.name(), it.ttl, it.rtype, &it.data, &mut text));
    assert_eq!(read(text.as_bytes()).expect("what was written can be read"), records);
    if let Ok((zone, _)) = Zone::new(records.clone(), None) {
        verify(&zone, &[], &Default::default(), 0);
        let authority = Authority::new(zone);
        let names = records
            .iter()
            .flat_map(|it| [Some(it.owner.clone()), it.owner.name().child(b"x")])
            .flatten();
        for name in names.filter(|it| it.name().is_within(authority.zone().origin())) {
            authority.answer(name.name(), Type::A, Style { dnssec: true, minimal: false });
        }
    }
}

/// The first byte chooses the reader.
pub fn log(data: &[u8]) {
    let Some((choice, data)) = data.split_first() else { return };
    let text = String::from_utf8_lossy(data);
    match choice % 6 {
        0 => _ = QueryLog::default().read(data),
        1 => _ = read_signer_log(data),
        2 => _ = read_counts(&text, None),
        3 => _ = read_series(&text),
        4 => _ = read_tlds(&text),
        _ => campaign(&text),
    }
}

fn campaign(text: &str) {
    let (mut networks, mut trials) = (Networks::default(), Trials::default());
    _ = networks.add_table(text);
    // The search cannot find checksums.
    for line in text.lines().map(|line| format!("{line} {:08x}", crc32fast::hash(line.as_bytes())))
    {
        _ = Event::parse(&line).map(|event| trials.add(&event));
    }
    trials.summary(&networks, &PublicResolvers::default());
}
