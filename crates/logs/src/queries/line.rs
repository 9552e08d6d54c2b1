//! What one line of a query log is.
//!
//! Lines are recognised by their words, never by their columns, which change between versions.

use std::net::IpAddr;

const PROGRAMS: [&str; 4] = ["dnsmasq", "pihole-FTL", "unbound", "named"];

#[derive(Clone, Copy, Debug)]
pub enum Line {
    /// With the number of words before the message.
    Query(usize, Query),
    /// dnsmasq passed a query on to this server.
    Forwarded(IpAddr),
    /// Something else that these programs log.
    Other,
    Unknown,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Program {
    Dnsmasq,
    Unbound,
    Bind,
}

/// A client's query.
#[derive(Clone, Copy, Debug)]
pub struct Query {
    pub program: Program,
    pub client: Option<IpAddr>,
    /// Whether this is Unbound's line for the answer.
    pub is_reply: bool,
}

/// A line that syslog wrote in place of several equal ones.
#[derive(Clone, Copy, Debug)]
pub struct Repeated {
    /// The number of words before the message.
    pub prefix: usize,
    /// How many lines it stands for. The first of the equal lines is not among them.
    pub count: u64,
    /// Whether it lacks their text, so that the line before it must be looked at.
    pub is_bare: bool,
}

impl Program {
    pub fn title(self) -> &'static str {
        match self {
            Self::Dnsmasq => "dnsmasq",
            Self::Unbound => "Unbound",
            Self::Bind => "BIND",
        }
    }
}

impl Line {
    pub fn of(words: &[&str]) -> Self {
        let is_class = |word: &str| {
            // rsyslog puts a repeated line in brackets.
            let word = word.trim_end_matches(']');
            matches!(word, "IN" | "CH" | "HS" | "ANY" | "NONE") || word.starts_with("CLASS")
        };
        for at in 0..words.len() {
            let query =
                |program, client, is_reply| Self::Query(at, Query { program, client, is_reply });
            match words[at..] {
                [first, _, "from", client, ..] if first.starts_with("query[") => {
                    return query(Program::Dnsmasq, address(client), false);
                }
                ["forwarded", _, "to", server, ..] => {
                    return address(server).map_or(Self::Other, Self::Forwarded);
                }
                ["query:", _, class, _, flags, ..]
                    if is_class(class) && flags.starts_with(['+', '-']) =>
                {
                    let client = words[..at].iter().rev().find(|word| word.contains('#'));
                    return query(Program::Bind, client.and_then(|it| address(it)), false);
                }
                ["info:" | "query:" | "reply:", client, name, _, class, ref rest @ ..]
                    if is_class(class) && name.ends_with('.') && address(client).is_some() =>
                {
                    let is_reply = words[at] == "reply:" || rest.len() >= 4;
                    return query(Program::Unbound, address(client), is_reply);
                }
                _ => {}
            }
        }
        let is_program = |word: &&str| {
            PROGRAMS.iter().any(|name| {
                word.strip_prefix(name)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', ':', '-']))
            })
        };
        // BIND's own files name no program, but a client or a severity.
        let is_bind =
            |word: &&str| matches!(*word, "client" | "info:" | "notice:" | "warning:" | "error:");
        if words.iter().take(8).any(|word| is_program(word) || is_bind(word)) {
            Self::Other
        } else {
            Self::Unknown
        }
    }
}

/// rsyslog's `message repeated 9 times: [ TEXT]`, or the older `last message repeated 9 times`.
pub fn repeated_lines(words: &[&str]) -> Option<Repeated> {
    (0..words.len()).find_map(|at| match words[at..] {
        ["message", "repeated", count, times, ..] if times.starts_with("time") => Some(Repeated {
            prefix: at,
            count: count.parse::<u32>().ok().filter(|&count| count > 0)?.into(),
            is_bare: !times.ends_with(':'),
        }),
        _ => None,
    })
}

/// The address in a word, without a port or an interface.
fn address(word: &str) -> Option<IpAddr> {
    let address: IpAddr = word.split(['@', '%', '#', ']']).next()?.parse().ok()?;
    Some(address.to_canonical())
}
