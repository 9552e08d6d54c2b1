//! The commands that show whether a step has taken effect.

use std::fmt::Write;

use dnsgauge_wire::Name;
use dnsgauge_zone::rollover::{Action, KeyChanges, RolledKey, Side, State, Step, Term, Timing};

use super::result::RolloverCheck;
use super::today::Today;
use super::words::{listed, the};

/// Writes the checks for one zone.
pub(super) struct Checks<'a> {
    pub origin: Name<'a>,
    pub today: &'a Today,
    pub keys: &'a KeyChanges,
    pub timing: &'a Timing,
}

impl Checks<'_> {
    /// What the schedule takes for granted.
    pub fn before(&self, needs_tcp: bool) -> Vec<RolloverCheck> {
        let tcp = RolloverCheck {
            command: self.at_each_server("+tcp +short", "SOA"),
            expect: "Every server answers over TCP, which the larger answers need.".into(),
        };
        let checks =
            [Some(self.dnskeys(State::TODAY)), self.ds(State::TODAY), needs_tcp.then_some(tcp)];
        checks.into_iter().flatten().collect()
    }

    /// What must hold once a step has reached all servers.
    pub fn after(&self, step: &Step) -> Vec<RolloverCheck> {
        let state = step.state;
        match step.action {
            Action::AddSignatures | Action::RemoveSignatures => vec![self.signatures(state)],
            Action::AddKeys if !step.wait.contains(&Term::Signing) => vec![self.dnskeys(state)],
            Action::Hold | Action::AddKeys | Action::RemoveKeys => {
                vec![self.dnskeys(state), self.signatures(state)]
            }
            Action::ChangeDs => self.ds(state).into_iter().collect(),
            Action::RevokeKeys => {
                let expect = "Every server shows the old KSK with the flags 385.".into();
                vec![RolloverCheck { expect, ..self.dnskeys(state) }]
            }
            Action::Done => vec![self.resolver()],
        }
    }

    fn dnskeys(&self, state: State) -> RolloverCheck {
        // The words are those that `dig` starts each line with.
        let start = |key: &RolledKey| {
            // A key that signs everything may lack the SEP flag.
            let own = self.today.records_of(key);
            let has_flag = own.is_empty() || own.iter().any(|it| it.is_entry_point());
            format!("{} 3 {}", if key.signs_keys() && has_flag { 257 } else { 256 }, number(key))
        };
        let keys = self.keys.of(state.published);
        let keys = listed(keys.map(|key| format!("{} ({})", the([key].into_iter()), start(key))));
        RolloverCheck {
            command: self.at_each_server("+short +nocrypto", "DNSKEY"),
            expect: match keys.is_empty() {
                true => "No server shows a key.".into(),
                false => format!("Every server shows {keys}."),
            },
        }
    }

    fn signatures(&self, state: State) -> RolloverCheck {
        let keys = self.keys.of(state.signing).filter(|key| key.signs_data());
        let keys =
            listed(keys.map(|key| format!("{} (SOA {})", the([key].into_iter()), number(key))));
        RolloverCheck {
            command: self.at_each_server("+dnssec +short +nocrypto", "SOA"),
            expect: match keys.is_empty() {
                true => "Every server shows the same serial, and no signature.".into(),
                false => format!("Every server shows the same serial, signed by {keys}."),
            },
        }
    }

    fn ds(&self, state: State) -> Option<RolloverCheck> {
        let above = self.origin.parent()?;
        // Below a TLD, the name above a zone need not be a zone. Its SOA query shows which one is.
        let parent = match above.labels() {
            0 | 1 => shell_word(above),
            _ => format!(
                "$(dig +noall +answer +authority {} SOA | awk '$4 == \"SOA\" {{ print $1 }}')",
                shell_word(above)
            ),
        };
        let keys = self.keys.of(state.trusted).filter(|key| key.signs_keys());
        let keys = listed(
            keys.map(|key| format!("{} (algorithm {})", the([key].into_iter()), number(key))),
        );
        Some(RolloverCheck {
            command: self.ask_servers_of(&parent, "+noall +answer +nocrypto", "DS"),
            expect: match keys.is_empty() {
                true => "No server of the parent shows a DS.".into(),
                false => format!(
                    "Every server of the parent shows a DS only for {keys}, with a TTL of at most {}.",
                    self.timing.ds_ttl
                ),
            },
        })
    }

    fn resolver(&self) -> RolloverCheck {
        let numbers = self.keys.of(Side::New).filter(|key| key.signs_keys()).map(number);
        let numbers = Vec::from_iter(numbers).join(" or ");
        RolloverCheck {
            command: format!("dig +dnssec +noall +comments {} SOA", shell_word(self.origin)),
            expect: match numbers.is_empty() {
                true => "Your resolver answers NOERROR, without the flag ad.".into(),
                false => format!(
                    "Your resolver answers NOERROR, with the flag ad if it validates algorithm {numbers}."
                ),
            },
        }
    }

    fn at_each_server(&self, options: &str, rtype: &str) -> String {
        self.ask_servers_of(&shell_word(self.origin), options, rtype)
    }

    /// Without `+cd`, a bogus zone would seem to have no servers, and the check would print nothing.
    fn ask_servers_of(&self, zone: &str, options: &str, rtype: &str) -> String {
        let origin = shell_word(self.origin);
        format!(
            "for ns in $(dig +cd +short {zone} NS); do echo \"$ns\"; \
             dig \"@$ns\" +norec {options} {origin} {rtype}; done"
        )
    }
}

/// A name as one word of a command. Whatever a shell or `dig` could misread is escaped as `\DDD`.
pub(super) fn shell_word(name: Name<'_>) -> String {
    let mut word = String::new();
    for label in name.ancestors().map(Name::first_label).filter(|label| !label.is_empty()) {
        for &byte in label {
            if byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-' && !word.is_empty() {
                word.push(byte.into());
            } else {
                _ = write!(word, "\\{byte:03}");
            }
        }
        word.push('.');
    }
    match word.as_str() {
        "" => ".".into(),
        _ if word.contains('\\') => format!("'{word}'"),
        _ => word,
    }
}

fn number(key: &RolledKey) -> String {
    key.algorithm.number_in_records().map_or_else(|| "?".into(), |number| number.to_string())
}
