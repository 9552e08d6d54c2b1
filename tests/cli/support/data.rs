//! Finds the tests' inputs: the recorded runs, and the optional corpus.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::capture::{Frame, frames_of};

/// A run of real software in `tests/data/runs`: its capture, and what was counted beside it.
pub struct Recording(PathBuf);

impl Recording {
    pub fn resolver(name: &str) -> Self {
        Self(in_repository("tests/data/runs/resolvers").join(name))
    }

    pub fn server(name: &str) -> Self {
        Self(in_repository("tests/data/runs/servers").join(name))
    }

    pub fn all_resolvers() -> impl Iterator<Item = Self> {
        let folders = in_repository("tests/data/runs/resolvers").read_dir().unwrap();
        folders.map(|entry| Self(entry.unwrap().path()))
    }

    pub fn name(&self) -> &str {
        self.0.file_name().unwrap().to_str().unwrap()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn capture(&self) -> PathBuf {
        match self.name() {
            "unbound-default-300qps-p256" => in_repository("assets/demo.pcap.zst"),
            "unbound-p256" => self.file("capture.pcap.zst"),
            _ => self.file("capture.pcap.xz"),
        }
    }

    pub fn frames(&self) -> Vec<Frame> {
        frames_of(&std::fs::read(self.capture()).unwrap())
    }

    /// The run's settings and its true figures.
    pub fn meta(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.file("meta.json")).unwrap()).unwrap()
    }
}

pub fn in_repository(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A file of the third-party corpus. Tests that call this are marked `#[ignore]`, and `make test`
/// runs them where the corpus is present.
#[track_caller]
pub fn corpus(relative: &str) -> PathBuf {
    let folder = std::env::var("DNSGAUGE_CORPUS").unwrap_or_else(|_| "../shared/corpus".into());
    let folder = in_repository(&folder);
    assert!(folder.is_dir(), "there is no corpus at {folder:?}; see docs/testing.md");
    folder.join(relative)
}

/// The rows of a table with a header line, as maps.
pub fn table(path: &Path, delimiter: u8) -> Vec<HashMap<String, String>> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).quoting(false).from_path(path).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

/// Gives Unbound room for any plan, so that it makes the captured exchanges and no more.
pub const AMPLE_CACHE: &str = "--set rrset-cache-size=1g";
