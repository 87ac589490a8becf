//! Real RTSP servers on loopback.

use std::io::{BufRead, BufReader};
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
        let mut command = Command::new("/usr/bin/python3");
        command
            .arg(tools::source("tests/python/camera.py"))
            .arg(port.to_string())
            .args(options.split_whitespace());
        let (mut server, mut line) = (
            Running::start(command.stdout(Stdio::piped())),
            String::new(),
        );
        BufReader::new(server.0.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        Self {
            port: line
                .trim()
                .parse()
                .expect("the camera did not start; try `make setup`"),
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

/// A port that nothing listens on, below those that the system hands out.
pub fn free_port() -> u16 {
    let ports = std::iter::repeat_with(|| 2 * fastrand::u16(6000..15_000));
    let is_free = |&port: &u16| {
        std::net::TcpListener::bind(("127.0.0.1", port)).is_ok()
            && std::net::UdpSocket::bind(("127.0.0.1", port)).is_ok()
    };
    ports.into_iter().find(is_free).unwrap()
}
