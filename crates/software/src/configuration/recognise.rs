//! Tells from a file's contents which syntax it has, and which program it is for.

use std::collections::HashMap;
use std::path::Path;

use super::settings::{self, is_same_name};
use super::syntax;
use crate::program::Program;

/// The ways in which the programs write their files.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Syntax {
    /// `name: value` under clauses such as `server:`.
    Clauses,
    /// `name value;` in braces.
    Named,
    /// `name=value`.
    Assignments,
    Yaml,
    Lua,
}

/// Top-level keys that only the YAML of the two resolvers has.
const YAML_SECTIONS: &str = "incoming outgoing recursor recordcache packetcache webservice nod ecs \
    carbon snmp dnssec logging workers network cache forward views options management monitoring \
    lua rate-limiting defer fallback";

/// What a line of Knot Resolver's Lua commonly starts with.
const LUA_NAMES: &str = "net cache modules policy trust_anchors hints view worker log_level \
    log_target user dofile require";

impl Syntax {
    pub fn of(text: &str) -> Option<Self> {
        let is_comment = |line: &str| line.trim_start().starts_with(['#', '%']);
        let mut lines = text.lines().filter(|line| !line.trim().is_empty() && !is_comment(line));
        let first = lines.clone().next()?;
        let (word, rest) = first_word(first);
        if syntax::named::starts_like_it(text) {
            Some(Self::Named)
        } else if first.trim_end() == "---" && lines.clone().any(is_yaml)
            || first.starts_with('{') && text.trim_end().ends_with('}')
        {
            Some(Self::Yaml)
        } else if !word.is_empty() && rest.starts_with(':') {
            let has_server = lines.clone().any(|line| is_same_name(first_word(line).0, "server"));
            Some(if !has_server && lines.any(is_yaml) { Self::Yaml } else { Self::Clauses })
        } else if lines.any(is_lua) {
            Some(Self::Lua)
        } else {
            let is_assignment = rest.is_empty() || rest.starts_with(['=', '+']);
            (!word.is_empty() && is_assignment).then_some(Self::Assignments)
        }
    }

    fn programs(self) -> &'static [Program] {
        match self {
            Self::Clauses => &[Program::Unbound, Program::Nsd, Program::KnotDns],
            Self::Named => &[Program::Bind],
            Self::Assignments => &[Program::PdnsRecursor, Program::Pdns],
            Self::Yaml => &[Program::KnotResolver, Program::PdnsRecursor],
            Self::Lua => &[Program::KnotResolver],
        }
    }

    /// Common words of a program's files, beside the settings that are read.
    ///
    /// A word must be listed for every program of this syntax that has it.
    fn words(self, program: Program) -> &'static str {
        match (self, program) {
            (Self::Clauses, Program::Unbound) => {
                "server include remote-control interface ip-address username include-toplevel \
                 forward-zone stub-zone auth-zone rpz view access-control directory root-hints \
                 auto-trust-anchor-file trust-anchor trust-anchor-file module-config do-udp do-tcp \
                 prefetch use-syslog local-zone local-data private-address harden-glue so-rcvbuf \
                 so-reuseport qname-minimisation outgoing-range cache-min-ttl cache-max-ttl \
                 serve-expired aggressive-nsec num-queries-per-thread do-daemonize"
            }
            (Self::Clauses, Program::Nsd) => {
                "server include remote-control interface ip-address username zone key database \
                 pattern include-pattern zonesdir zonelistfile xfrdfile xfrdir request-xfr \
                 provide-xfr log-only-syslog rrl-ratelimit rrl-size reuseport refuse-any \
                 tcp-query-count tcp-reject-overflow round-robin"
            }
            (Self::Clauses, _) => {
                "server include zone key database listen rundir user log template acl remote policy \
                 id domain storage automatic-acl background-workers xdp control tcp-reuseport"
            }
            (Self::Assignments, Program::PdnsRecursor) => {
                "include-dir local-address local-port config-dir setuid socket-dir daemon loglevel \
                 security-poll-suffix webserver distributor-threads allow-from allow-from-file \
                 dnssec hint-file lua-config-file lua-dns-script forward-zones forward-zones-file \
                 forward-zones-recurse auth-zones dont-query quiet max-mthreads max-cache-ttl \
                 pdns-distributes-queries"
            }
            (Self::Assignments, _) => {
                "include-dir local-address local-port config-dir setuid socket-dir daemon loglevel \
                 security-poll-suffix webserver max-cache-entries launch bind-config primary \
                 secondary master slave allow-axfr-ips disable-axfr api guardian cache-ttl \
                 query-cache-ttl default-soa-content signing-threads gmysql-host gpgsql-host \
                 gsqlite3-database lmdb-filename"
            }
            (Self::Yaml, Program::PdnsRecursor) => {
                "dnssec logging incoming outgoing recursor recordcache packetcache webservice nod \
                 ecs carbon snmp"
            }
            (Self::Yaml, _) => {
                "dnssec logging network cache forward views options management monitoring lua \
                 rate-limiting defer fallback rundir local-data"
            }
            (Self::Named | Self::Lua, _) => "",
        }
    }
}

/// Counts the words of a file that each program of its syntax has.
pub(super) struct Votes {
    programs: &'static [Program],
    counts: Vec<usize>,
    /// For each word, the places in `programs` of those that have it, and its name if it is read.
    words: HashMap<String, (Vec<usize>, Option<&'static str>)>,
}

impl Votes {
    pub fn new(syntax: Syntax) -> Self {
        let (programs, mut words) = (syntax.programs(), HashMap::<_, (Vec<_>, Option<_>)>::new());
        for (at, &program) in programs.iter().enumerate() {
            let read = settings::of(program).iter().map(|row| (row.0, Some(row.0)));
            // The Recursor's names have a section in YAML, and only there.
            let read = read.filter(|(name, _)| {
                program != Program::PdnsRecursor || name.contains('.') == (syntax == Syntax::Yaml)
            });
            let others = syntax.words(program).split_whitespace().map(|word| (word, None));
            for (word, name) in read.chain(others) {
                let known = words.entry(plain(word)).or_default();
                known.0.push(at);
                known.1 = known.1.or(name);
            }
        }
        // A syntax that only one program has is evidence enough.
        Self { programs, counts: vec![usize::from(programs.len() == 1); programs.len()], words }
    }

    /// Counts a word, and returns the name of the setting that it is, if that is read.
    pub fn see(&mut self, word: &str) -> Option<&'static str> {
        let (places, name) = self.words.get(&plain(word))?;
        places.iter().for_each(|&at| self.counts[at] += 1);
        *name
    }

    /// The programs that have most of the words. The file's name only breaks a tie.
    pub fn winners(&self, path: &Path) -> Vec<Program> {
        let most = self.counts.iter().copied().max().unwrap_or(0).max(1);
        let counts = self.programs.iter().zip(&self.counts);
        let tied = Vec::from_iter(counts.filter(|it| *it.1 == most).map(|it| *it.0));
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_named = |program: &&Program| match program {
            Program::PdnsRecursor => name.contains("recursor"),
            Program::KnotResolver => name.contains("kres") || name.contains("knot"),
            _ => name.contains(program.name()),
        };
        tied.iter().find(is_named).map(|&it| vec![it]).unwrap_or(tied)
    }
}

/// Whether a list of words that are separated by spaces has this one.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|it| is_same_name(it, word))
}

/// Whether a character can be part of a setting's name.
pub(super) fn is_in_name(it: char) -> bool {
    it.is_ascii_alphanumeric() || it == '-' || it == '_'
}

fn plain(word: &str) -> String {
    word.to_ascii_lowercase().replace('_', "-")
}

fn first_word(line: &str) -> (&str, &str) {
    let line = line.trim_start();
    let (word, rest) = line.split_at(line.find(|it| !is_in_name(it)).unwrap_or(line.len()));
    (word, rest.trim_start())
}

fn is_yaml(line: &str) -> bool {
    let (word, rest) = first_word(line);
    !line.starts_with(char::is_whitespace) && rest.starts_with(':') && is_among(word, YAML_SECTIONS)
}

fn is_lua(line: &str) -> bool {
    let (word, rest) = first_word(line);
    let is_table = rest.strip_prefix('=').is_some_and(|it| it.trim_start().starts_with('{'));
    is_among(word, LUA_NAMES) && (rest.starts_with(['.', '(']) || is_table)
        || line.contains("cache.size")
}
