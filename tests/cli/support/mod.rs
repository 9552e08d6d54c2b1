//! Runs the binary, and reads its reports.

pub mod capture;
mod data;
pub mod message;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub use self::data::{AMPLE_CACHE, Recording, corpus, in_repository, table};

pub const OBSERVED_KEYS: [&str; 8] = [
    "queries",
    "responses",
    "responses_tcp",
    "responses_tc",
    "responses_with_rrsig",
    "rrsig_records",
    "dnskey_records",
    "response_bytes",
];

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Asserts exit status 2, no result, and a message with all these parts.
    #[track_caller]
    pub fn refused(self, parts: &[&str]) {
        assert!(parts.iter().any(|part| !part.is_empty()), "a refusal must be told by its message");
        assert_eq!((self.status, self.stdout.as_str()), (2, ""), "{}", self.stderr);
        for part in parts {
            assert!(self.stderr.contains(part), "{part:?} is not in {:?}", self.stderr);
        }
    }
}

/// A folder that commands run in.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Runs dnsgauge with arguments that are separated by spaces.
    pub fn run(&self, arguments: &str) -> Run {
        self.pipe(arguments, &[])
    }

    pub fn pipe(&self, arguments: &str, stdin: &[u8]) -> Run {
        self.run_with(arguments.split_whitespace(), stdin)
    }

    pub fn run_with<'a>(&self, arguments: impl IntoIterator<Item = &'a str>, stdin: &[u8]) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dnsgauge"));
        command.args(arguments).current_dir(self.0.path());
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // The command may refuse its input before it has read all of it.
            scope.spawn(move || drop(pipe.write_all(stdin)));
            child.wait_with_output().unwrap()
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            status: output.status.code().unwrap(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// The JSON of `analyze` for a capture in memory.
#[track_caller]
pub fn analyze(capture: &[u8], flags: &str) -> Value {
    Scratch::new().pipe(&format!("analyze - --format json {flags}"), capture).json()
}

#[track_caller]
pub fn analyze_file(path: &Path, flags: &str) -> Value {
    analyze(&std::fs::read(path).unwrap(), flags)
}

#[track_caller]
pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no count"))
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

pub fn warns(report: &Value, part: &str) -> bool {
    report["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .any(|warning| warning.as_str().unwrap().contains(part))
}
