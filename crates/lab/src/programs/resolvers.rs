//! How each resolver is started.
//!
//! Each has one thread, the lab's root, no telemetry and no built-in local zones. All other
//! settings keep their defaults, unless the user gives them.

use std::fs;
use std::net::SocketAddrV4;
use std::path::{Path, PathBuf};
use std::process::Command;

use dnsgauge_net::resolver::Settings;
use dnsgauge_wire::Record;
use dnsgauge_zone::text::record_without_ttl;

use super::certificate::AUTHORITY;
use super::process::find;
use super::version::Version;
use super::{ResolverSetting, knot_resolver, pdns_recursor};
use crate::error::Doing;
use crate::names::{KEY_SERVER, METRICS, PROBE_SERVER, RESOLVER};
use crate::{LabError, ResolverKind, Sandbox, Setup};

impl ResolverKind {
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

    /// Its name in settings, with its version if that is known, as in `bind:9.18.49`.
    pub fn release(self, sandbox: &Sandbox) -> Result<String, LabError> {
        let name = self.name();
        Ok(self.version(sandbox)?.map_or(name.into(), |version| format!("{name}:{version}")))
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
        settings: &[ResolverSetting],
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
                // Unbound drops responses that took over 1.9 s, as they do on a long path. Older
                // versions do not, and reject the option.
                let discards =
                    Command::new(self.program(sandbox)?.with_file_name("unbound-checkconf"))
                        .args(["-o", "discard-timeout", "/dev/null"])
                        .output()
                        .is_ok_and(|it| it.status.success());
                let no_discard = if discards { "discard-timeout: 0\n" } else { "" };
                let tcp = if tuning.lacks_tcp { "no" } else { "yes" };
                let given = String::from_iter(settings.iter().map(ResolverSetting::for_unbound));
                let config = format!(
                    "server:\nport: {port}\ndo-tcp: {tcp}\ninterface: {RESOLVER}\naccess-control: {RESOLVER} allow\ndo-ip6: no\n\
                     username: \"\"\nchroot: \"\"\ndirectory: \"{here}\"\npidfile: \"\"\nuse-syslog: no\n\
                     root-hints: root.hints\n{anchors}trust-anchor-signaling: no\n\
                     unblock-lan-zones: yes\n{special}{no_discard}\
                     module-config: \"validator iterator\"\n{given}remote-control:\ncontrol-enable: no\n"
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
                let given = String::from_iter(settings.iter().map(ResolverSetting::for_bind));
                let config = format!(
                    "options {{ {given}{disabled} directory \"{here}\"; pid-file none; session-keyfile none;\n\
                     listen-on port {port} {{ {RESOLVER}; }}; listen-on-v6 {{ none; }}; allow-recursion {{ any; }};\n\
                     dnssec-validation {validates}; trust-anchor-telemetry no; empty-zones-enable no; }};\n\
                     controls {{ }};\n{anchors}zone \".\" {{ type hint; file \"root.hints\"; }};\n"
                );
                (config, "-g -4 -n 1 -c recursor.conf".into())
            }
            Self::Knot => (
                knot_resolver::config(self.version(sandbox)?, &anchors, settings, port, folder)?,
                "-n -c recursor.conf .".into(),
            ),
            Self::Pdns => (
                pdns_recursor::config(self.version(sandbox)?, &anchors, port, folder)?,
                // The command line takes the old-style names, whatever the file's syntax.
                settings.iter().fold("--config-dir=.".into(), |all, it| format!("{all} --{it}")),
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
                return Err(LabError::NoDnstap);
            }
        };
        fs::write(folder.join("recursor.conf"), config).doing("write its files")?;
        let mut command = Command::new(self.program(sandbox)?);
        command.args(arguments.split(' '));
        Ok(command)
    }
}
