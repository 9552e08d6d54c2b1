//! The configuration of PowerDNS Recursor, which takes only YAML from version 5.2.

use std::fs;
use std::path::Path;

use super::version::Version;
use crate::LabError;
use crate::error::Doing;
use crate::names::RESOLVER;

const FIRST_WITH_ONLY_YAML: Version = Version([5, 2, 0]);

/// Returns the text of `recursor.conf`. `anchors` holds the data of the root's DS records.
pub fn config(
    version: Option<Version>,
    anchors: &[String],
    port: u16,
    folder: &Path,
) -> Result<String, LabError> {
    let here = folder.display();
    let validation = if anchors.is_empty() { "process-no-validate" } else { "validate" };
    if version.is_some_and(|it| it < FIRST_WITH_ONLY_YAML) {
        let anchors = String::from_iter(anchors.iter().map(|ds| format!("addTA('.', '{ds}')\n")));
        fs::write(folder.join("anchors.lua"), format!("clearTA()\n{anchors}"))
            .doing("write its files")?;
        return Ok(format!(
            "local-address={RESOLVER}\nlocal-port={port}\nallow-from={RESOLVER},127.0.0.0/8\n\
             hint-file=root.hints\nlua-config-file=anchors.lua\ndnssec={validation}\ndont-query=\n\
             security-poll-suffix=\nthreads=1\nsocket-dir={here}\nwrite-pid=no\n\
             disable-syslog=yes\nquiet=yes\nserve-rfc1918=no\n"
        ));
    }
    // An entry for the root replaces the built-in trust anchor.
    let anchors = Vec::from_iter(anchors.iter().map(|ds| format!("'{ds}'"))).join(", ");
    let anchors = match anchors.is_empty() {
        true => String::new(),
        false => format!("  trustanchors:\n    - name: .\n      dsrecords: [{anchors}]\n"),
    };
    Ok(format!(
        "incoming:\n  listen: ['{RESOLVER}:{port}']\n  allow_from: [{RESOLVER}, 127.0.0.0/8]\n\
         outgoing:\n  dont_query: []\n\
         dnssec:\n  validation: {validation}\n{anchors}\
         recursor:\n  hint_file: root.hints\n  security_poll_suffix: ''\n  threads: 1\n  \
         socket_dir: {here}\n  write_pid: false\n  serve_rfc1918: false\n\
         logging:\n  disable_syslog: true\n  quiet: true\n"
    ))
}
