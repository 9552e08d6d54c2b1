//! The configuration of Knot Resolver: Lua up to version 5, and YAML from version 6.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::ResolverSetting;
use super::process::{find, output_of};
use super::version::Version;
use crate::LabError;
use crate::error::Doing;
use crate::names::RESOLVER;

const FIRST_WITH_YAML: Version = Version([6, 0, 0]);

/// Returns the Lua that `kresd` runs. `anchors` holds the data of the root's DS records.
pub fn config(
    version: Option<Version>,
    anchors: &[String],
    settings: &[ResolverSetting],
    port: u16,
    folder: &Path,
) -> Result<String, LabError> {
    // Its cache is a file, which the next start would find.
    _ = fs::remove_file(folder.join("data.mdb"));
    _ = fs::remove_file(folder.join("lock.mdb"));
    let (here, mut script) = (folder.display(), script(anchors));
    script.extend(settings.iter().map(ResolverSetting::for_knot));
    if version.is_some_and(|it| it < FIRST_WITH_YAML) {
        return Ok(format!(
            "log_target('stderr')\nnet.ipv6 = false\nnet.listen('{RESOLVER}', {port})\n\
             cache.open(64 * MB, 'lmdb://{here}')\n{}\n",
            script.join("\n")
        ));
    }
    let yaml = format!(
        "rundir: {here}\nworkers: 1\nlogging:\n  target: stderr\n\
         network:\n  do-ipv6: false\n  listen:\n    - interface: {RESOLVER}\n      port: {port}\n\
         cache:\n  storage: {here}\n  size-max: 64M\nlua:\n  script: |\n    {}\n",
        script.join("\n    ")
    );
    fs::write(folder.join("knot-resolver.yaml"), yaml).doing("write its files")?;
    // Knot's manager would generate this Lua for each worker. Starting one worker directly leaves a
    // single process, whose CPU time is the resolver's.
    let mut convert = Command::new(find("kresctl", "knot-resolver6")?);
    output_of("kresctl", convert.current_dir(folder).args(["convert", "knot-resolver.yaml"]))
}

/// The lab's own root. The YAML can neither give root hints nor replace the built-in trust anchor.
fn script(anchors: &[String]) -> Vec<String> {
    let mut lines = Vec::from(
        [
            "trust_anchors.remove('.')",
            "modules.unload('ta_update')",
            "modules.unload('ta_signal_query')",
            "modules.load('hints')",
            "hints.root_file('root.hints')",
            "policy.add(policy.all(policy.PASS))",
        ]
        .map(String::from),
    );
    lines.extend(anchors.iter().map(|ds| format!("trust_anchors.add('. DS {ds}')")));
    lines
}
