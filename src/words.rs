//! Phrases that reports and warnings share.

/// What a sentence calls the Host with this name.
pub fn machine(host: &str) -> String {
    if host == "here" { "this machine".into() } else { format!("the machine \"{host}\"") }
}
