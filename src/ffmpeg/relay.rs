//! Checked TLS for the protocols that FFmpeg gives no way to check.
//!
//! FFmpeg speaks the plain protocol to a port on loopback. For each of its connections, the relay
//! makes a TLS connection to the server, and passes bytes on only once the certificate is accepted.

use std::ffi::{CStr, CString, c_int};
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{ptr, thread};

use ffmpeg_next::Dictionary;

use super::interrupter::{Failure, Interrupter};
use super::tls::Trust;
use super::{AGAIN, AvError, check, ffi};

/// FFmpeg does not give out the server's socket to wait on, so it is asked this often.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// Less than a TLS record, since a write that does not block sends only one.
const REQUEST_BYTES: usize = 4 << 10;
const ANSWER_BYTES: usize = 16 << 10;
/// A value of `http_proxy` that keeps FFmpeg from using the environment's.
pub(crate) const NO_PROXY: &str = "none";

/// Where a relay leads.
pub(crate) struct Destination {
    /// As in `tls://camera:322`.
    pub url: CString,
    pub trust: Trust,
    /// How long connecting may take.
    pub timeout: Duration,
    pub stop: Arc<AtomicBool>,
    /// The demuxer's, which is told why a connection could not be made.
    pub interrupter: Arc<Interrupter>,
}

/// It takes connections until it is dropped. Each lasts until either side closes it.
pub(crate) struct Relay {
    address: SocketAddr,
    is_closed: Arc<AtomicBool>,
}

impl Relay {
    pub fn start(destination: Destination) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let is_closed = Arc::new(AtomicBool::new(false));

        let destination = Arc::new(destination);
        let has_been_closed = is_closed.clone();
        start_thread(move || {
            while let Ok((client, _)) = listener.accept() {
                if has_been_closed.load(Ordering::Acquire) {
                    return;
                }
                let destination = destination.clone();
                if let Err(error) = start_thread(move || serve(client, &destination)) {
                    log::debug!("a connection cannot be relayed: {error}");
                }
            }
        })?;
        Ok(Self { address, is_closed })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Release);
        // This wakes the thread that waits for connections. If it fails, that has ended already.
        let _ = TcpStream::connect(self.address);
    }
}

fn start_thread(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let builder = thread::Builder::new().name("tls relay".to_owned());
    builder.spawn(work).map(drop)
}

fn serve(mut client: TcpStream, destination: &Destination) {
    let url = &destination.url;
    let interrupter = Interrupter::new(destination.stop.clone());
    interrupter.set_timeout(destination.timeout);

    match Server::connect(url, &destination.trust, &interrupter) {
        Ok(mut server) => {
            log::debug!("{url:?}: its certificate is accepted");
            let ending = pass_bytes(&mut client, &mut server);
            log::debug!("{url:?}: the relayed connection has ended: {ending:?}");
        }
        Err(error) => {
            let failure = interrupter.failure().unwrap_or(Failure::Connection(error));
            log::debug!("{url:?}: no connection is relayed: {failure:?}");
            destination.interrupter.fail(failure);
        }
    }
}

/// Passes bytes both ways until one side closes.
fn pass_bytes(client: &mut TcpStream, server: &mut Server<'_>) -> io::Result<()> {
    client.set_nodelay(true)?;
    client.set_read_timeout(Some(POLL_INTERVAL))?;
    let mut request = [0; REQUEST_BYTES];
    let mut answer = [0; ANSWER_BYTES];
    loop {
        while let Some(length) = server.read(&mut answer)? {
            client.write_all(&answer[..length])?;
        }
        match client.read(&mut request) {
            Ok(0) => return Ok(()),
            Ok(length) => server.write(&request[..length])?,
            Err(error) => match error.kind() {
                ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted => {}
                _ => return Err(error),
            },
        }
    }
}

/// A TLS connection whose reads and writes never wait.
struct Server<'a> {
    connection: *mut ffi::AVIOContext,
    interrupter: &'a Interrupter,
}

impl<'a> Server<'a> {
    /// Returns once the certificate has been accepted.
    fn connect(url: &CStr, trust: &Trust, interrupter: &'a Interrupter) -> Result<Self, AvError> {
        let mut options = Dictionary::new();
        trust.set_options(&mut options);
        // Through a proxy, FFmpeg's reads always wait.
        options.set("http_proxy", NO_PROXY);
        let flags = ffi::AVIO_FLAG_READ_WRITE | ffi::AVIO_FLAG_NONBLOCK;
        let callback = interrupter.callback();

        let mut connection = ptr::null_mut();
        // SAFETY: the URL is a C string, and the dictionary is handed over and then freed. The
        // interrupter is borrowed for as long as the connection is open.
        check(unsafe {
            let mut options = options.disown();
            let code = ffi::avio_open2(
                &mut connection,
                url.as_ptr(),
                flags,
                &callback,
                &mut options,
            );
            ffi::av_dict_free(&mut options);
            code
        })?;
        Ok(Self {
            connection,
            interrupter,
        })
    }

    /// How many bytes were put in `buffer`, or `None` if none have come.
    fn read(&mut self, buffer: &mut [u8]) -> Result<Option<usize>, AvError> {
        // Silence is for the demuxer to judge.
        self.interrupter.restart_timeout();
        let room = buffer.len() as c_int;
        // SAFETY: the connection is open, and the buffer has that much room.
        let length = unsafe { ffi::avio_read_partial(self.connection, buffer.as_mut_ptr(), room) };
        match check(length) {
            Ok(()) => Ok((length > 0).then_some(length as usize)),
            Err(AGAIN) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Requests are small, so this fails only if the server has long stopped taking them.
    fn write(&mut self, bytes: &[u8]) -> Result<(), AvError> {
        self.interrupter.restart_timeout();
        // SAFETY: the connection is open, and the bytes are copied.
        check(unsafe {
            ffi::avio_write(self.connection, bytes.as_ptr(), bytes.len() as c_int);
            ffi::avio_flush(self.connection);
            (*self.connection).error
        })
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        // SAFETY: the connection is open, and is not used again.
        unsafe { ffi::avio_close(self.connection) };
    }
}
