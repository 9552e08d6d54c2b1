//! What can be wrong with a setting or a configuration file.
//!
//! These files hold secrets, so no message quotes anything from them but the path of an include.

use std::io;
use std::path::PathBuf;

use super::files::{MAX_BYTES, MAX_DEPTH, MAX_FILES};

/// A setting that cannot be used, or that is not of the software in question.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum SettingError {
    #[error("{0:?} is no setting; write NAME=VALUE, as in outgoing-num-tcp=100")]
    Malformed(String),
    #[error(
        "the setting {name:?} is not one that forecasts use{} The settings are {known}",
        .near.map_or(".".into(), |near| format!("; did you mean {near}?"))
    )]
    Unknown { name: String, near: Option<&'static str>, known: String },
    #[error("{value:?} is no value for {name}; write {expected}")]
    BadValue { name: &'static str, value: String, expected: String },
    #[error(
        "{what} is for {is_for}, but the software is {candidates}; \
         leave it out, or state the right software. The settings are {known}"
    )]
    OtherProgram { what: String, is_for: String, candidates: String, known: String },
    #[error(
        "{what} is for {is_for}, but {other} is for {other_is_for}; \
         state the settings of one program only"
    )]
    Mixed { what: String, is_for: String, other: String, other_is_for: String },
    #[error(
        "{}:{line}: {name} depends on Lua that is not evaluated, such as a variable, a call or a \
         condition; state it as a setting, {name}=VALUE",
        .path.display()
    )]
    NotEvaluated { name: &'static str, path: PathBuf, line: usize },
}

/// A configuration file that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {fault}", .path.display(), .line.map(|it| format!(":{it}")).unwrap_or_default())]
pub struct ConfigurationError {
    pub(super) path: PathBuf,
    pub(super) line: Option<usize>,
    pub(super) fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("cannot read it: {0}; check its name, and that you may read it")]
    Unreadable(io::Error),
    #[error(
        "cannot read the included {0:?}: {1}; make it readable, or state the limits as settings"
    )]
    UnreadableInclude(PathBuf, io::Error),
    #[error("{0:?} includes itself, here or through other files; remove this include")]
    IncludeLoop(PathBuf),
    #[error("includes are nested more than {MAX_DEPTH} deep; look for one that includes itself")]
    TooDeep,
    #[error(
        "the configuration has more than {} MiB or {MAX_FILES} includes; \
         give only the file with the limits",
        MAX_BYTES >> 20
    )]
    TooLarge,
    #[error(
        "it is no configuration of Unbound, BIND, Knot Resolver, PowerDNS Recursor, NSD, Knot DNS \
         or PowerDNS, or it has only comments; give the file that your software starts with"
    )]
    NoConfiguration,
    #[error("{name} has a value that cannot be read; write {expected}")]
    BadValue { name: &'static str, expected: String },
    /// The text says what is wrong and how to mend it.
    #[error("{0}")]
    Syntax(&'static str),
    #[error("it is not valid YAML: {0}; check the indentation and quotes up to this line")]
    Yaml(String),
}
