//! How the server of out-of-band keys is started.

use std::path::Path;
use std::process::Command;

use dnsgauge_web::Scheme;

use super::certificate::{TLS_FLAGS, write_certificate};
use crate::names::{KEY_FOLDER, KEY_HOST, KEY_SERVER};
use crate::{KeySetup, LabError, Sandbox};

impl KeySetup {
    /// Writes a certificate. The command runs in the folder of the zones.
    pub(crate) fn command(self, sandbox: &Sandbox, folder: &Path) -> Result<Command, LabError> {
        write_certificate(folder)?;
        let url = match self.transport.scheme() {
            Scheme::Dns => format!("dns://{KEY_HOST}"),
            scheme => format!("{}://{KEY_SERVER}", scheme.name()),
        };
        let mut command = Command::new(&sandbox.program);
        command.args(["serve", "--minimal-responses", "--key-listen", &url]);
        command.args(TLS_FLAGS).arg(format!("--listen={KEY_SERVER}:53"));
        command.args(["--key-files", KEY_FOLDER].iter().filter(|_| !self.is_withheld));
        Ok(command)
    }
}
