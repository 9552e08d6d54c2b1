//! What the name of a file says about it, by the habits of servers, signers and editors.
//!
//! Many files are called after their zone alone, so an ending that is also a top-level domain, such
//! as `.md`, `.new` or `.sh`, says nothing. Nor does `.conf`, which some panels give to zones. Their
//! content decides.

use std::path::Path;

use dnsgauge_wire::NameBuf;

const COMPRESSED: [&str; 5] = [".gz", ".xz", ".zst", ".bz2", ".lz4"];

const ZONE_STARTS: [&str; 3] = ["db.", "pri.", "zone."];
const ZONE_ENDS: [&str; 8] =
    [".zone", ".db", ".hosts", ".dns", ".rev", ".zonefile", ".axfr", ".bind"];

/// Where each zone has a folder of its own, its file is called by one of these.
const GENERIC: [&str; 12] = [
    "db", "zone", "zonefile", "records", "data", "master", "primary", "main", "forward", "hosts",
    "dns", "signed",
];

const COMPANION_STARTS: [&str; 4] = ["dsset-", "keyset-", "named.conf", "managed-keys."];
const COMPANION_ENDS: [&str; 17] = [
    ".key", ".keys", ".private", ".state", ".ds", ".pem", ".jnl", ".jnw", ".jbk", ".mkeys", ".nzf",
    ".nzd", ".mdb", ".log", ".html", ".json", ".csv",
];
const ROOT_HINTS: [&str; 6] =
    ["db.root", "named.ca", "named.root", "named.cache", "root.hint", "root.hints"];

const FRAGMENT_ENDS: [&str; 7] =
    [".inc", ".include", ".soa", ".common", ".part", ".template", ".tpl"];

const BACKUP_ENDS: [&str; 14] = [
    "~",
    "#",
    ",v",
    ".bak",
    ".backup",
    ".old",
    ".orig",
    ".swp",
    ".tmp",
    ".dpkg-old",
    ".dpkg-dist",
    ".dpkg-new",
    ".rpmsave",
    ".rpmnew",
];

/// The last part of a path, in lower case and without the ending of a compression.
pub(super) struct FileName(String);

impl FileName {
    pub fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        Self(without_end(&name, &COMPRESSED).unwrap_or(&name).into())
    }

    /// Whether it is a key, a journal, BIND's configuration, a report or the root hints.
    pub fn is_companion(&self) -> bool {
        COMPANION_STARTS.iter().any(|start| self.0.starts_with(start))
            || without_end(&self.0, &COMPANION_ENDS).is_some()
            || ROOT_HINTS.contains(&&*self.0)
    }

    /// Whether it ends as an editor's or a package's copy does, or in a date.
    pub fn is_backup(&self) -> bool {
        let last = self.0.rsplit_once('.').map_or("", |parts| parts.1);
        let has_date = last.bytes().filter(u8::is_ascii_digit).count() >= 6;
        without_end(&self.0, &BACKUP_ENDS).is_some() || has_date && !last.starts_with("xn--")
    }

    /// Whether it starts or ends as only the files of zones do.
    pub fn is_of_zone(&self) -> bool {
        self.0.ends_with(".signed")
            || ZONE_STARTS.iter().any(|start| self.0.starts_with(start)) && !self.may_configure()
            || without_end(&self.0, &ZONE_ENDS).is_some()
    }

    /// Whether it may be the configuration of the zone that it is called after, and not its records.
    pub fn may_configure(&self) -> bool {
        self.0.ends_with(".conf")
    }

    /// Whether it ends as files do that are only meant to be included.
    pub fn is_of_fragment(&self) -> bool {
        without_end(without_end(&self.0, &ZONE_ENDS).unwrap_or(&self.0), &FRAGMENT_ENDS).is_some()
    }

    /// The zone that the file is called after.
    pub fn origin(&self) -> Option<NameBuf> {
        let endings = [[".txt", ".conf"], [".signed", ".unsigned"], [".txt", ".conf"]];
        let name = endings.iter().fold(&*self.0, |it, ends| without_end(it, ends).unwrap_or(it));
        // What follows `.zone` marks a variant, as in `example.com.zone.new`.
        let variant = name.rsplit_once(".zone.").map(|it| it.0).filter(|it| it.contains('.'));
        let stem = without_end(name, &ZONE_ENDS).or(variant);
        let inner = ZONE_STARTS.iter().find_map(|start| stem.unwrap_or(name).strip_prefix(start));
        // `db.com.zone` is the zone db.com.
        let inner = inner.filter(|inner| stem.is_none() || inner.contains('.'));
        let name = inner.or(stem).unwrap_or(name).trim_end_matches('.');
        let labels = Vec::from_iter(name.split('.'));
        if labels.iter().all(|label| label.parse::<u8>().is_ok()) {
            // `db.192.0.2` is the reverse zone of that network.
            let reversed = labels.into_iter().rev().chain(["in-addr.arpa"]);
            return Vec::from_iter(reversed).join(".").parse().ok();
        }
        if !name.is_ascii() {
            return dnsgauge_survey::read_name(name).ok();
        }
        let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it));
        name.parse().ok().filter(|_| is_plain)
    }
}

/// The zone that a file is called after, or its folder if the file's own name says nothing.
pub(super) fn origin_of(path: &Path) -> Option<NameBuf> {
    let own = FileName::of(path).origin()?;
    let is_generic = |word: &&str| word.as_bytes() == own.name().first_label();
    if own.name().labels() > 1 || !GENERIC.iter().any(is_generic) {
        return Some(own);
    }
    FileName::of(path.parent()?).origin().filter(|it| it.name().labels() > 1)
}

fn without_end<'a>(name: &'a str, ends: &[&str]) -> Option<&'a str> {
    ends.iter().find_map(|end| name.strip_suffix(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_called_after_its_zone() {
        for (file, origin) in [
            ("db.Example.com", Some("example.com.")),
            ("example.com.zone.signed.gz", Some("example.com.")),
            ("example.com.zone.new", Some("example.com.")),
            ("db.example.com.signed", Some("example.com.")),
            ("example.com..txt", Some("example.com.")),
            ("example.com.txt.signed", Some("example.com.")),
            ("example.com.signed.conf", Some("example.com.")),
            ("example.new", Some("example.new.")),
            ("example.zone.zone", Some("example.zone.")),
            ("db.com.zone", Some("db.com.")),
            ("db.192.0.2", Some("2.0.192.in-addr.arpa.")),
            ("2.0.192.in-addr.arpa.db", Some("2.0.192.in-addr.arpa.")),
            ("copy of a.zone", None),
            ("db.", None),
            ("münchen.de.zone", Some("xn--mnchen-3ya.de.")),
            ("zones/a.com/db.zone", Some("a.com.")),
            ("zones.d/nl.zone", Some("nl.")),
            ("zones/records.txt", None),
        ] {
            let found = origin_of(file.as_ref()).map(|it| it.to_string());
            assert_eq!(found.as_deref(), origin, "{file}");
        }
    }

    #[test]
    fn a_number_is_not_always_a_date() {
        let is_backup = |file: &str| FileName::of(file.as_ref()).is_backup();
        assert_eq!(["a.zone.2026-01-31", "db.a.20260131.gz", "#a#"].map(is_backup), [true; 3]);
        assert_eq!(["db.192.0.200", "12345678.com", "12345678"].map(is_backup), [false; 3]);
    }
}
