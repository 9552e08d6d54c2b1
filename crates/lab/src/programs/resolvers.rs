//! How each resolver is started: one thread, the lab's root, no telemetry, no zones of its own, and
//! else its defaults.

use std::fs;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use dnsgauge_net::resolver::Settings;
use dnsgauge_wire::Record;
use dnsgauge_zone::text::record_without_ttl;
use serde::{Deserialize, Serialize};

use super::certificate::AUTHORITY;
use super::version::Version;
use super::{find, knot_resolver, pdns_recursor};
use crate::network::{KEY_SERVER, PROBE_SERVER, RESOLVER};
use crate::{Doing, LabError, Sandbox, Setup};

/// Where the built-in resolver shows its counters.
pub const METRICS: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 9153);

/// The software of a lab's resolver.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ResolverKind {
    /// `dnsgauge resolve`
    #[default]
    Builtin,
    /// An installed Unbound.
    Unbound,
    /// An installed BIND.
    Bind,
    /// An installed Knot Resolver.
    Knot,
    /// An installed PowerDNS Recursor.
    Pdns,
}

/// How a resolver differs from its defaults.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    /// It has no trust anchor.
    pub skips_validation: bool,
    /// Unbound uses no TCP.
    pub lacks_tcp: bool,
    /// BIND does not know this algorithm number.
    pub disabled_algorithm: Option<u8>,
    /// Ours takes only a post-quantum path where there is one.
    pub requires_post_quantum: bool,
}

impl FromStr for ResolverKind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let all = [Self::Builtin, Self::Unbound, Self::Bind, Self::Knot, Self::Pdns];
        let found = all.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text));
        found.ok_or("the choices are builtin, unbound, bind, knot and pdns")
    }
}

impl ResolverKind {
    /// The word that flags use.
    pub fn name(self) -> &'static str {
        ["builtin", "unbound", "bind", "knot", "pdns"][self as usize]
    }

    pub(crate) fn program(self, sandbox: &Sandbox) -> Result<PathBuf, LabError> {
        match self {
            Self::Builtin => Ok(sandbox.program.clone()),
            Self::Unbound => find("unbound", "unbound"),
            Self::Bind => find("named", "bind9"),
            Self::Knot => find("kresd", "knot-resolver"),
            Self::Pdns => find("pdns_recursor", "pdns-recursor"),
        }
    }

    fn version(self, sandbox: &Sandbox) -> Result<Option<Version>, LabError> {
        let flag = ["-V", "-V", "-v", "-V", "--version"][self as usize];
        let output =
            Command::new(self.program(sandbox)?).arg(flag).output().doing("start the resolver")?;
        Ok(Version::find(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat())))
    }

    /// Its name with its version.
    pub fn title(self, sandbox: &Sandbox) -> Result<String, LabError> {
        let name =
            ["dnsgauge", "Unbound", "BIND", "Knot Resolver", "PowerDNS Recursor"][self as usize];
        Ok(self.version(sandbox)?.map_or(name.into(), |version| format!("{name} {version}")))
    }

    /// The command, which runs in the folder of `root.hints` and `root.ds`.
    pub(crate) fn command(
        self,
        sandbox: &Sandbox,
        anchor: &[Record],
        setup: Setup,
        (port, dnstap): (u16, Option<&Path>),
        folder: &Path,
    ) -> Result<Command, LabError> {
        let (tuning, anchor) =
            (setup.tuning, if setup.tuning.skips_validation { &[] } else { anchor });
        let anchors = Vec::from_iter(anchor.iter().map(|ds| {
            let record = record_without_ttl(ds.owner.name(), ds.rtype, &ds.data);
            record.trim_start_matches(". IN DS ").to_owned()
        }));
        let each =
            |line: &dyn Fn(&str) -> String| String::from_iter(anchors.iter().map(|ds| line(ds)));
        let (here, validates) = (folder.display(), !anchor.is_empty());
        let (config, arguments) = match self {
            Self::Builtin => {
                let trust = if validates { "--trust-anchor root.ds" } else { "--no-validation" };
                let delay =
                    setup.longest_round_trip().max(Settings::default().expected_delay).as_millis();
                let keys = match folder.join(AUTHORITY).exists() {
                    true => format!(
                        " --allow-key-address {KEY_SERVER} --allow-key-address {PROBE_SERVER} --key-ca {AUTHORITY}"
                    ),
                    false => String::new(),
                };
                let metrics =
                    SocketAddrV4::new(*METRICS.ip(), if port == 53 { METRICS.port() } else { 0 });
                let strict = if tuning.requires_post_quantum { "" } else { " --accept-any-path" };
                let flags = format!(
                    "--allow {RESOLVER} --allow 127.0.0.0/8 --metrics {metrics} {trust}{strict} \
                     --udp-limit {} --expected-rtt {delay} --cache-size 1024{keys}{}",
                    setup.udp_limit,
                    if setup.sk_paper_suite { " --sk-paper-suite" } else { "" }
                );
                (
                    String::new(),
                    format!("resolve --listen {RESOLVER}:{port} --root-hints root.hints {flags}"),
                )
            }
            Self::Unbound => {
                let anchors = each(&|ds| format!("trust-anchor: \". DS {ds}\"\n"));
                let special = ["test", "invalid", "onion", "home.arpa"]
                    .map(|zone| format!("local-zone: {zone}. nodefault\n"))
                    .concat();
                // It drops replies that took over 1.9 s, as they do on a long path. Older
                // versions do not, and refuse the option.
                let discards =
                    Command::new(self.program(sandbox)?.with_file_name("unbound-checkconf"))
                        .args(["-o", "discard-timeout", "/dev/null"])
                        .output()
                        .is_ok_and(|it| it.status.success());
                let patience = if discards { "discard-timeout: 0\n" } else { "" };
                let tcp = if tuning.lacks_tcp { "no" } else { "yes" };
                let config = format!(
                    "server:\nport: {port}\ndo-tcp: {tcp}\ninterface: {RESOLVER}\naccess-control: {RESOLVER} allow\ndo-ip6: no\n\
                     username: \"\"\nchroot: \"\"\ndirectory: \"{here}\"\npidfile: \"\"\nuse-syslog: no\n\
                     root-hints: root.hints\n{anchors}trust-anchor-signaling: no\n\
                     unblock-lan-zones: yes\n{special}{patience}\
                     module-config: \"validator iterator\"\nremote-control:\ncontrol-enable: no\n"
                );
                (config, "-d -c recursor.conf".into())
            }
            Self::Bind => {
                let anchors = each(&|ds| {
                    let (fields, digest) = ds.rsplit_once(' ').unwrap_or_default();
                    format!("trust-anchors {{ . static-ds {fields} \"{digest}\"; }};\n")
                });
                let disabled = tuning
                    .disabled_algorithm
                    .map(|it| format!("disable-algorithms . {{ {it}; }};"));
                let disabled = disabled.unwrap_or_default();
                let config = format!(
                    "options {{ {disabled} directory \"{here}\"; pid-file none; session-keyfile none;\n\
                     listen-on port {port} {{ {RESOLVER}; }}; listen-on-v6 {{ none; }}; allow-recursion {{ any; }};\n\
                     dnssec-validation {validates}; trust-anchor-telemetry no; empty-zones-enable no; }};\n\
                     controls {{ }};\n{anchors}zone \".\" {{ type hint; file \"root.hints\"; }};\n"
                );
                (config, "-g -4 -n 1 -c recursor.conf".into())
            }
            Self::Knot => (
                knot_resolver::config(self.version(sandbox)?, &anchors, port, folder)?,
                "-n -c recursor.conf .".into(),
            ),
            Self::Pdns => (
                pdns_recursor::config(self.version(sandbox)?, &anchors, port, folder)?,
                "--config-dir=.".into(),
            ),
        };
        let config = match (self, dnstap.map(Path::display)) {
            (_, None) => config,
            (Self::Unbound, Some(socket)) => {
                let kinds =
                    ["client-query", "client-response", "resolver-query", "resolver-response"];
                let kinds = kinds.map(|kind| format!("dnstap-log-{kind}-messages: yes\n")).concat();
                format!(
                    "{config}dnstap:\ndnstap-enable: yes\ndnstap-socket-path: \"{socket}\"\n{kinds}"
                )
            }
            (Self::Bind, Some(socket)) => {
                let options = format!(
                    "options {{ dnstap {{ client; resolver; }}; dnstap-output unix \"{socket}\"; fstrm-set-reopen-interval 1;"
                );
                config.replacen("options {", &options, 1)
            }
            _ => {
                return Err(LabError::Unusable(
                    "only Unbound and BIND send dnstap here; choose one with --resolver".into(),
                ));
            }
        };
        fs::write(folder.join("recursor.conf"), config).doing("write its files")?;
        let mut command = Command::new(self.program(sandbox)?);
        command.args(arguments.split(' '));
        Ok(command)
    }
}
