//! Web servers and TLS on loopback.

use std::process::Stdio;

use crate::support::{Folder, Running, tools};

/// It is killed when this is dropped.
pub struct Server {
    pub port: u16,
    _process: Running,
}

impl Server {
    /// Serves the folder. See `tests/python/web_server.py`.
    pub fn web(folder: &Folder) -> Self {
        Self::start(folder, "web_server.py", "")
    }

    /// Leads to another server through TLS. See `tests/python/tls_front.py`.
    pub fn tls(folder: &Folder, certificate: &str, server_port: u16) -> Self {
        Self::tls_on(0, folder, certificate, server_port)
    }

    /// The same on a given port, or with 0 on a free one.
    pub fn tls_on(port: u16, folder: &Folder, certificate: &str, server_port: u16) -> Self {
        let arguments = format!("{port} {certificate} {server_port}");
        Self::start(folder, "tls_front.py", &arguments)
    }

    fn start(folder: &Folder, script: &str, arguments: &str) -> Self {
        let mut command = folder.command("/usr/bin/python3", "");
        command
            .arg(tools::source(&format!("tests/python/{script}")))
            .args(arguments.split_whitespace());
        let mut process = Running::start(command.stdout(Stdio::piped()).stderr(Stdio::null()));
        Self {
            port: process.printed_port(),
            _process: process,
        }
    }

    pub fn url(&self, scheme: &str, path: &str) -> String {
        format!("{scheme}://127.0.0.1:{}/{path}", self.port)
    }
}
