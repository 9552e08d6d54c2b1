//! The configuration files of servers and resolvers, and single settings.

use std::io;
use std::path::{Path, PathBuf};

use dnsgauge_software::{Configuration, ConfigurationFiles, Limits};

const MAIN: &str = "main.conf";

/// The main file, and the one text that every other path has.
struct Files<'a>(&'a str, &'a str);

impl ConfigurationFiles for Files<'_> {
    fn read(&mut self, path: &Path) -> io::Result<String> {
        Ok(if path == Path::new(MAIN) { self.0 } else { self.1 }.into())
    }

    fn glob(&mut self, _: &Path) -> io::Result<Vec<PathBuf>> {
        Ok(vec!["a.conf".into(), "b.conf".into()])
    }
}

/// A zero byte parts the main file from the one that it includes. The first is also tried as a setting.
pub fn file(data: &[u8]) -> bool {
    let text = String::from_utf8_lossy(data);
    let (main, included) = text.split_once('\0').unwrap_or((&text, ""));
    let mut stated = Configuration::default();
    let is_read = stated.read(Path::new(MAIN), &mut Files(main, included)).is_ok()
        || stated.set(main).is_ok();
    assert_eq!(is_read, !stated.programs().is_empty());
    stated.notes();
    for program in stated.programs() {
        _ = stated.check(&[program]);
        Limits::of(program, None, &stated);
    }
    is_read
}
