//! Opening a URL or a camera, so that no TLS connection goes unchecked.

use std::ffi::CString;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use ffmpeg_next::Dictionary;

use super::{demuxer_setup, network};
use crate::Result;
use crate::error::shown;
use crate::ffmpeg::demuxer::Demuxer;
use crate::ffmpeg::gate::Gate;
use crate::ffmpeg::interrupter::{Failure, Interrupter};
use crate::ffmpeg::relay::{self, Destination, Relay};
use crate::ffmpeg::tls::Refusal;
use crate::input::Source;
use crate::input::location::Location;

const CERTIFICATE_MARK: &str = "-----BEGIN CERTIFICATE-----";
/// The first certificate is looked for in this much of a file.
const MAX_SEARCHED_BYTES: u64 = 1 << 20;

/// A protocol over TLS.
struct SecureScheme {
    name: &'static str,
    /// The same protocol without TLS.
    plain: &'static str,
    default_port: u16,
    /// Whether FFmpeg's own connections to it can go unchecked, whatever is at the address.
    always_needs_relay: bool,
}

const SECURE_SCHEMES: [SecureScheme; 3] = [
    // Before version 8, FFmpeg gives this connection no options.
    SecureScheme {
        name: "rtsps",
        plain: "rtsp",
        default_port: 322,
        always_needs_relay: true,
    },
    // FFmpeg connects a second time to log in, and by then the options are used up.
    SecureScheme {
        name: "rtmps",
        plain: "rtmp",
        default_port: 443,
        always_needs_relay: true,
    },
    SecureScheme {
        name: "https",
        plain: "http",
        default_port: 443,
        always_needs_relay: false,
    },
];

/// Opens it, and leaves in `options` those that FFmpeg did not know.
pub(super) fn open(
    source: &Source,
    location: Location,
    options: &mut Dictionary<'static>,
) -> Result<Demuxer> {
    check_trust(source)?;
    let mut schemes = SECURE_SCHEMES.iter();
    let checked_scheme = schemes
        .find(|scheme| location == Location::Url(scheme.name))
        .filter(|_| !source.trust.accepts_any);
    if let Some(scheme) = checked_scheme.filter(|scheme| scheme.always_needs_relay) {
        return open_relayed(source, scheme, options);
    }

    let format = demuxer_setup::required_format(source, location)?;
    let interrupter = new_interrupter(source);
    let gate = new_gate(source, &interrupter, None);
    let outcome = demuxer_setup::url(source, location)
        .and_then(|url| Demuxer::open(&url, format, options, interrupter.clone(), Some(gate)));

    let is_uncheckable = interrupter.failure() == Some(Failure::Tls(Refusal::Uncheckable));
    if let Some(scheme) = checked_scheme.filter(|_| is_uncheckable) {
        // DASH and ffconcat do. Their parts have relative names, which then lead to the relay too.
        log::debug!("{}: its demuxer makes its own connections", source.name());
        *options = demuxer_setup::options(source, location);
        return open_relayed(source, scheme, options);
    }
    outcome.map_err(|error| network::error(source, &interrupter, error))
}

fn open_relayed(
    source: &Source,
    scheme: &SecureScheme,
    options: &mut Dictionary<'static>,
) -> Result<Demuxer> {
    let url = source.path.to_string_lossy();
    let address = Address::parse(&url);
    let server = address.host_with_port(scheme.default_port);
    let to_c_string =
        |url: String| CString::new(url).map_err(|_| source.usage_error("is not an address"));

    let interrupter = new_interrupter(source);
    let destination = Destination {
        url: to_c_string(format!("tls://{server}"))?,
        trust: source.trust.clone(),
        timeout: network::TIMEOUT,
        stop: source.stop.clone(),
        interrupter: interrupter.clone(),
    };
    let relay = Relay::start(destination)
        .map_err(|error| source.error_from("no port on loopback can be opened for TLS", error))?;
    log::debug!("{}: relayed through {}", source.name(), relay.address());

    // The server is told its own name wherever FFmpeg allows that.
    let Address { login, host, path } = address;
    match scheme.plain {
        // Over UDP, the video would pass outside the TLS connection.
        "rtsp" => options.set("rtsp_transport", "tcp"),
        "rtmp" => {
            let application = rtmp_application(path);
            options.set("rtmp_tcurl", &format!("rtmps://{server}/{application}"));
        }
        _ => {
            options.set("headers", &format!("Host: {host}\r\n"));
            options.set("http_proxy", relay::NO_PROXY);
        }
    }

    let url = to_c_string(format!(
        "{}://{login}{}{path}",
        scheme.plain,
        relay.address()
    ))?;
    let gate = new_gate(source, &interrupter, Some(relay));
    Demuxer::open(&url, None, options, interrupter.clone(), Some(gate))
        .map_err(|error| network::error(source, &interrupter, error))
}

fn new_interrupter(source: &Source) -> Arc<Interrupter> {
    let interrupter = Interrupter::new(source.stop.clone());
    interrupter.set_timeout(network::TIMEOUT);
    interrupter
}

fn new_gate(source: &Source, interrupter: &Arc<Interrupter>, relay: Option<Relay>) -> Box<Gate> {
    let timeout = network::PLAYLIST_TIMEOUT;
    Gate::new(&source.trust, interrupter.clone(), timeout, relay)
}

/// Refuses settings that FFmpeg would pass over, only to blame the server's certificate.
fn check_trust(source: &Source) -> Result<()> {
    let name = source.trust.name.as_deref();
    if name.is_some_and(|name| name.is_empty() || name.contains('\0')) {
        return Err(source.usage_error("the name for its certificate is empty or is not text"));
    }
    let Some(file) = &source.trust.authorities else {
        return Ok(());
    };
    check_certificates(file).map_err(|cause| {
        let file = shown(file);
        source.usage_error(format!("the file of trusted certificates, {file}, {cause}"))
    })
}

fn check_certificates(file: &Path) -> Result<(), String> {
    // It is read anew for each connection, which a pipe cannot be.
    if !file.is_file() {
        return Err("is not a file; check the path".to_owned());
    }
    if file.to_str().is_none() {
        return Err("has a name that is not UTF-8; rename it".to_owned());
    }

    let mut start = Vec::new();
    File::open(file)
        .and_then(|file| file.take(MAX_SEARCHED_BYTES).read_to_end(&mut start))
        .map_err(|error| format!("cannot be read: {error}"))?;
    if !String::from_utf8_lossy(&start).contains(CERTIFICATE_MARK) {
        let cure = "openssl x509 -inform der -in FILE -out NEW.pem converts a binary one";
        return Err(format!("has no certificate in PEM form; {cure}"));
    }
    Ok(())
}

/// What follows a URL's scheme, split as FFmpeg splits it.
#[derive(Debug, PartialEq, Eq)]
struct Address<'a> {
    /// With its `@`, or empty.
    login: &'a str,
    /// With its port, if it has one.
    host: &'a str,
    /// With its query.
    path: &'a str,
}

impl<'a> Address<'a> {
    fn parse(url: &'a str) -> Self {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (login, host) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        Self { login, host, path }
    }

    fn host_with_port(&self, default_port: u16) -> String {
        // An IPv6 address has colons of its own, between brackets.
        let has_port = self.host.contains(':') && !self.host.ends_with(']');
        if has_port {
            self.host.to_owned()
        } else {
            format!("{}:{default_port}", self.host)
        }
    }
}

/// The part of an RTMP path that names the application: one folder, or two if more follows.
fn rtmp_application(path: &str) -> String {
    let parts: Vec<&str> = path.splitn(4, '/').skip(1).collect();
    match parts[..] {
        // A colon begins a stream's name, as in `mp4:folder/clip`.
        [first, second, _] if !second.contains(':') => format!("{first}/{second}"),
        [first, ..] => first.to_owned(),
        [] => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::{Address, rtmp_application};

    #[test]
    fn an_address_is_split_at_its_last_at_sign_before_the_path() {
        let expected = Address {
            login: "admin:p@ss@",
            host: "door:8322",
            path: "/a@b?c=d",
        };
        assert_eq!(
            Address::parse("rtsps://admin:p@ss@door:8322/a@b?c=d"),
            expected
        );
    }

    #[test]
    fn the_default_port_is_added_only_where_there_is_none() {
        for (url, expected) in [
            ("rtsps://door", "door:322"),
            ("rtsps://a:b@door?c", "door:322"),
            ("rtsps://door:1/a", "door:1"),
            ("rtsps://[::1]/a", "[::1]:322"),
            ("rtsps://[::1]:1/a", "[::1]:1"),
        ] {
            assert_eq!(Address::parse(url).host_with_port(322), expected);
        }
    }

    #[test]
    fn an_rtmp_application_is_the_path_without_the_stream() {
        for (path, expected) in [
            ("", ""),
            ("/live", "live"),
            ("/live/key", "live"),
            ("/live/room/key", "live/room"),
            ("/vod/mp4:folder/clip", "vod"),
        ] {
            assert_eq!(rtmp_application(path), expected);
        }
    }
}
