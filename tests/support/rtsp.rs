//! Real RTSP servers on loopback.

use std::net::{TcpListener, UdpSocket};
use std::process::{Command, Stdio};

use super::{Running, tools};

/// A server that is killed when this is dropped. See `tests/python/camera.py`.
pub struct Camera {
    pub port: u16,
    _server: Running,
}

impl Camera {
    /// With port 0 it takes a free one.
    pub fn start(port: u16, options: &str) -> Self {
        // GStreamer's Python bindings belong to the system's Python.
        let mut command = Command::new("/usr/bin/python3");
        command
            .arg(tools::source("tests/python/camera.py"))
            .arg(port.to_string())
            .args(options.split_whitespace());
        let mut server = Running::start(command.stdout(Stdio::piped()));
        Self {
            port: server.printed_port(),
            _server: server,
        }
    }

    pub fn url(&self) -> String {
        url(self.port)
    }
}

pub fn url(port: u16) -> String {
    format!("rtsp://127.0.0.1:{port}/cam")
}

/// A port that nothing listens on. It is below those that the system hands out, so that it stays
/// free, and even, as RTP wants.
pub fn free_port() -> u16 {
    loop {
        let port = 2 * fastrand::u16(6000..15_000);
        let address = ("127.0.0.1", port);
        if TcpListener::bind(address).is_ok() && UdpSocket::bind(address).is_ok() {
            return port;
        }
    }
}
