//! A change to one limit, and the line of configuration that makes it.

use std::time::Duration;

use super::{Limit, Limits};
use crate::configuration::{Key, name_of, ticks_of, yaml_name_of};
use crate::{Program, Version};

/// A new value for one of the [`Limits`]. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each is a field of `Limits`")]
pub enum Change {
    Threads(u32),
    Incoming(u32),
    IncomingIdle(Duration),
    Outgoing(u32),
    CacheBytes(u64),
    LargestCacheEntry(u32),
    BytesPerLookup(u32),
    /// The buffer size in a resolver's own queries.
    EdnsSize(u32),
    /// The largest response that a server sends over UDP.
    UdpLimit(u32),
    MinimalResponses,
}

/// A change in a program's own words.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Line {
    /// The name of the setting.
    pub setting: &'static str,
    /// Its value, in the program's unit.
    pub value: String,
    /// Both, in the syntax of the file.
    pub text: String,
    /// The file, and the part of it that the line belongs in.
    pub place: &'static str,
}

impl Limits {
    /// Takes a change as if the operator had stated it.
    pub fn change(&mut self, change: Change) {
        fn state<T>(limit: &mut Limit<T>, value: T) {
            (limit.value, limit.is_stated) = (value, true);
        }
        match change {
            Change::Threads(count) => state(&mut self.threads, Some(count)),
            Change::Incoming(count) => state(&mut self.incoming.count, Some(count)),
            Change::IncomingIdle(time) => state(&mut self.incoming_idle, time),
            Change::Outgoing(count) => state(&mut self.outgoing.count, Some(count)),
            Change::CacheBytes(size) => state(&mut self.cache_bytes, Some(size)),
            Change::LargestCacheEntry(size) => state(&mut self.largest_cache_entry, Some(size)),
            Change::BytesPerLookup(size) => state(&mut self.bytes_per_lookup, Some(size)),
            Change::EdnsSize(size) => state(&mut self.udp_limit, Some(size)),
            Change::UdpLimit(size) => state(&mut self.response_udp_limit, Some(size)),
            Change::MinimalResponses => state(&mut self.minimal_responses, true),
        }
    }

    /// The lines for a change. There are none if the program's file has no such setting.
    pub fn lines(&self, change: Change, version: Option<Version>) -> Vec<Line> {
        // NSD alone has no one setting for both IPv4 and IPv6.
        let has_twin = self.program == Program::Nsd && matches!(change, Change::UdpLimit(_));
        let keys = [change.key()].into_iter().chain(has_twin.then_some(Key::ResponseUdpLimitIpv6));
        keys.filter_map(|key| self.line(key, change, version)).collect()
    }

    fn line(&self, key: Key, change: Change, version: Option<Version>) -> Option<Line> {
        let program = self.program;
        let is_yaml = self.takes_yaml(key, version);
        let setting = if is_yaml { yaml_name_of(program, key) } else { name_of(program, key) }?;
        let value = match change {
            // These are started with their number of threads or processes.
            Change::Threads(_) if program == Program::Bind => return None,
            Change::Threads(_) if program == Program::KnotResolver && !is_yaml => return None,
            Change::IncomingIdle(_) if program == Program::KnotResolver && is_yaml => return None,
            Change::Threads(count)
            | Change::Incoming(count)
            | Change::Outgoing(count)
            | Change::LargestCacheEntry(count)
            | Change::BytesPerLookup(count)
            | Change::EdnsSize(count)
            | Change::UdpLimit(count) => count.to_string(),
            Change::IncomingIdle(time) => ticks_of(program, key, time).to_string(),
            Change::CacheBytes(size) => sized(size, program, is_yaml),
            Change::MinimalResponses => "yes".into(),
        };
        let (text, place) = match program {
            Program::KnotResolver if is_yaml => (nested(setting, &value), "config.yaml"),
            Program::PdnsRecursor if is_yaml => {
                (nested(setting, &value), "recursor.yml, from version 5.2")
            }
            Program::KnotResolver if key == Key::CacheBytes => {
                (format!("{setting} = {value}"), "kresd.conf")
            }
            Program::KnotResolver => (format!("{setting}({value})"), "kresd.conf"),
            Program::PdnsRecursor => {
                (format!("{setting}={value}"), "recursor.conf, before version 5.2")
            }
            Program::Pdns => (format!("{setting}={value}"), "pdns.conf"),
            Program::Bind => (format!("{setting} {value};"), "the options of named.conf"),
            Program::Unbound => {
                (format!("{setting}: {value}"), "the server clause of unbound.conf")
            }
            Program::Nsd => (format!("{setting}: {value}"), "the server clause of nsd.conf"),
            Program::KnotDns => {
                (format!("  {setting}: {value}"), "the server section of knot.conf")
            }
        };
        Some(Line { setting, value, text, place })
    }

    /// Whether the release, or a setting that was stated, shows that the file is YAML. Only such
    /// releases of PowerDNS Recursor have the caps.
    fn takes_yaml(&self, key: Key, version: Option<Version>) -> bool {
        let first = match self.program {
            Program::KnotResolver => [6, 0, 0],
            Program::PdnsRecursor => [5, 2, 0],
            _ => return false,
        };
        let names = [
            (Key::Threads, self.threads.setting),
            (Key::Incoming, self.incoming.count.setting),
            (Key::CacheBytes, self.cache_bytes.setting),
            (Key::CacheEntries, self.cache_entries.setting),
        ];
        let is_stated_so = names.iter().any(|&(key, name)| name != name_of(self.program, key));
        let has_caps = matches!(key, Key::LargestCacheEntry | Key::BytesPerLookup)
            || self.largest_cache_entry.is_stated
            || self.bytes_per_lookup.is_stated;
        version.map_or(is_stated_so || has_caps, |it| !it.is_before(first))
    }
}

impl Change {
    fn key(self) -> Key {
        match self {
            Self::Threads(_) => Key::Threads,
            Self::Incoming(_) => Key::Incoming,
            Self::IncomingIdle(_) => Key::IncomingIdle,
            Self::Outgoing(_) => Key::Outgoing,
            Self::CacheBytes(_) => Key::CacheBytes,
            Self::LargestCacheEntry(_) => Key::LargestCacheEntry,
            Self::BytesPerLookup(_) => Key::BytesPerLookup,
            Self::EdnsSize(_) => Key::EdnsSize,
            Self::UdpLimit(_) => Key::ResponseUdpLimit,
            Self::MinimalResponses => Key::MinimalResponses,
        }
    }
}

/// A size in mebibytes if it is a whole number of them, and otherwise in kibibytes.
fn sized(size: u64, program: Program, is_yaml: bool) -> String {
    let (count, units) = match size.is_multiple_of(1 << 20) {
        true => (size >> 20, ["m", "M", " * MB"]),
        false => (size.div_ceil(1 << 10), ["k", "K", " * kB"]),
    };
    let unit = if program == Program::KnotResolver { 2 - usize::from(is_yaml) } else { 0 };
    format!("{count}{}", units[unit])
}

/// A path of YAML keys on one line, as in `cache: {size-max: 200M}`.
fn nested(path: &str, value: &str) -> String {
    match path.split_once('.') {
        Some((section, rest)) => format!("{section}: {{{}}}", nested(rest, value)),
        None => format!("{path}: {value}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Configuration;

    #[test]
    fn stating_a_lines_setting_makes_its_change() {
        let changes = [
            Change::Threads(6),
            Change::Incoming(640),
            Change::IncomingIdle(Duration::from_secs(3)),
            Change::Outgoing(64),
            Change::CacheBytes(200 << 20),
            Change::CacheBytes(2304 << 10),
            Change::LargestCacheEntry(32_768),
            Change::BytesPerLookup(400_000),
            Change::EdnsSize(1400),
            Change::MinimalResponses,
        ];
        let values = |it: &Limits| {
            let counts = [it.threads, it.incoming.count, it.outgoing.count, it.udp_limit];
            let caps = [it.largest_cache_entry, it.bytes_per_lookup].map(|it| it.value);
            let others = (it.incoming_idle.value, it.cache_bytes.value, it.minimal_responses.value);
            (counts.map(|it| it.value), caps, others)
        };
        let mut lines = 0;
        for program in Program::RESOLVERS.into_iter().chain(Program::SERVERS) {
            for version in [None, Some(Version::new(9, 20, 27))] {
                let defaults = Limits::of(program, version, &Configuration::default());
                for (change, line) in
                    changes.iter().filter_map(|&it| Some((it, defaults.lines(it, version).pop()?)))
                {
                    let (mut changed, mut stated) = (defaults, Configuration::default());
                    changed.change(change);
                    stated.set(&format!("{}={}", line.setting, line.value)).unwrap();
                    assert_eq!(
                        values(&Limits::of(program, version, &stated)),
                        values(&changed),
                        "{line:?}"
                    );
                    lines += 1;
                }
            }
        }
        assert!(lines > 60, "{lines}");
    }

    #[test]
    fn a_servers_udp_limit_is_set_for_its_responses_over_both_families() {
        let settings = |program| {
            let limits = Limits::of(program, None, &Configuration::default());
            Vec::from_iter(limits.lines(Change::UdpLimit(1232), None).iter().map(|it| it.setting))
        };
        assert_eq!(settings(Program::Bind), ["max-udp-size"]);
        assert_eq!(settings(Program::Nsd), ["ipv4-edns-size", "ipv6-edns-size"]);
        assert_eq!(settings(Program::KnotDns), ["udp-max-payload"]);
    }

    #[test]
    fn yaml_is_written_on_one_line() {
        let version = Some(Version::new(6, 0, 0));
        let limits = Limits::of(Program::KnotResolver, version, &Configuration::default());
        let line = limits.lines(Change::CacheBytes(200 << 20), version).remove(0);
        assert_eq!(line.text, "cache: {size-max: 200M}");
    }
}
