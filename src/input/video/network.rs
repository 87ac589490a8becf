//! What FFmpeg has to be told about URLs and cameras, and what its errors mean there.

use std::error::Error as _;
use std::io;
use std::path::Path;
use std::time::Duration;

use ffmpeg_next::Dictionary;

use crate::choice::named_choices;
use crate::ffmpeg::interrupter::{Failure, Interrupter};
use crate::ffmpeg::tls::Refusal;
use crate::ffmpeg::{self, AvError};
use crate::input::Source;
use crate::{Error, Setting};

const SCHEMES: [&str; 10] = [
    "rtsp", "rtsps", "rtmp", "rtmps", "srt", "udp", "rtp", "tcp", "http", "https",
];
/// What a stream may go on to open. Local files are not among them.
const PROTOCOLS: &str = "rtmp,rtmps,srt,udp,rtp,srtp,tcp,tls,http,https,httpproxy,crypto,data";
/// A keyframe comes as one burst, which a socket's usual buffer cannot hold.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;
/// A source that sends nothing for this long counts as lost.
pub(super) const TIMEOUT: Duration = Duration::from_secs(5);
/// A playlist is silent from one segment to the next, so it has longer.
pub(super) const PLAYLIST_TIMEOUT: Duration = Duration::from_secs(30);

/// How RTSP's packets travel.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RtspTransport {
    /// TCP if the camera offers it, else UDP.
    #[default]
    Auto,
    /// Over the connection itself, so that none is lost.
    Tcp,
    /// Each on its own, so that none waits for a lost one.
    Udp,
}

named_choices!(RtspTransport, "transport", {
    "auto" => RtspTransport::Auto,
    "tcp" => RtspTransport::Tcp,
    "udp" => RtspTransport::Udp,
});

/// The scheme of a name that is a URL, in lower case.
pub(crate) fn scheme(path: &Path) -> Option<&'static str> {
    let (scheme, _) = path.to_str()?.split_once("://")?;
    SCHEMES
        .into_iter()
        .find(|known| known.eq_ignore_ascii_case(scheme))
}

/// Whether a URL seems to have a password with a `/`, `?` or `#` in it.
///
/// FFmpeg would end the host at that character. It would take `rtsp://admin:pass/word@camera` for
/// the host `admin`, and send the rest there.
pub(super) fn has_unclear_host(url: &str) -> bool {
    let Some((_, after_scheme)) = url.split_once("://") else {
        return false;
    };
    let Some((authority, path)) = after_scheme.split_once(['/', '?', '#']) else {
        return false;
    };
    let is_ipv6_address = authority.starts_with('[');
    if !path.contains('@') || is_ipv6_address {
        return false;
    }
    match authority.split_once(':') {
        Some((_, port)) => port.parse::<u16>().is_err(),
        None => false,
    }
}

/// Adds the options that FFmpeg needs for a URL with this scheme.
pub(super) fn set_options(options: &mut Dictionary<'_>, scheme: &str, source: &Source) {
    if scheme == "sdp" {
        // The description of the stream is itself a local file.
        options.set("protocol_whitelist", &format!("file,{PROTOCOLS}"));
    } else {
        options.set("protocol_whitelist", PROTOCOLS);
    }

    match scheme {
        "rtsp" | "rtsps" => {
            match source.transport {
                RtspTransport::Auto => options.set("rtsp_flags", "prefer_tcp"),
                RtspTransport::Tcp => options.set("rtsp_transport", "tcp"),
                RtspTransport::Udp => options.set("rtsp_transport", "udp"),
            }
            // With other tracks, FFmpeg may move the video's timestamps at the first sender report.
            // So sound is asked for only if it is wanted.
            let types = match source.live_sound {
                Some(_) => "video+audio",
                None => "video",
            };
            options.set("allowed_media_types", types);
        }
        // Falling behind loses packets, and does not end the stream.
        "udp" => options.set("overrun_nonfatal", "1"),
        _ => {}
    }

    let may_use_udp = matches!(scheme, "rtsp" | "rtsps" | "udp" | "rtp" | "sdp");
    if may_use_udp {
        options.set("buffer_size", &SOCKET_BUFFER_BYTES.to_string());
    }
}

/// What a failure says of the next try.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outlook {
    /// It may well work.
    Passing,
    /// The server has answered, and will answer the same until something is changed there.
    Refused,
    LoginRefused,
    CertificateRefused,
}

/// The error for a URL or a camera that cannot be opened or read.
pub(super) fn error(source: &Source, interrupter: &Interrupter, reported: AvError) -> Error {
    let cause = match interrupter.failure() {
        Some(Failure::Tls(refusal)) => return tls_error(source, refusal),
        Some(Failure::Silence(length)) => {
            let cause = format!("nothing came for {} seconds", length.as_secs());
            return source.error(cause).with_source(AvError::Exit);
        }
        Some(Failure::Connection(cause)) => cause,
        None => reported,
    };
    source.error(explain(cause)).with_source(cause)
}

fn tls_error(source: &Source, refusal: Refusal) -> Error {
    let (cause, cure, settings): (_, _, &[Setting]) = match refusal {
        Refusal::Untrusted => (
            "the server's TLS certificate is not signed by a trusted authority, or has expired",
            "trust one that is still valid with {}, or accept any with {}",
            &[Setting::TlsCa, Setting::TlsVerify],
        ),
        Refusal::WrongName => (
            "the server's TLS certificate is for another host name",
            "give the name that it is for with {}, or accept any with {}",
            &[Setting::TlsName, Setting::TlsVerify],
        ),
        Refusal::Uncheckable => (
            "it leads on to a TLS connection whose certificate FFmpeg gives no way to check",
            "give the address that it leads to, or accept any certificate with {}",
            &[Setting::TlsVerify],
        ),
    };
    source.error(cause).with_cure(cure, settings)
}

/// Judges an error in opening or reading an input, which may be at a web address.
pub(crate) fn outlook(error: &Error, is_web: bool) -> Outlook {
    if error.settings().contains(&Setting::TlsVerify) {
        return Outlook::CertificateRefused;
    }
    match error.source().and_then(|cause| cause.downcast_ref()) {
        Some(AvError::HttpUnauthorized | AvError::HttpForbidden) => Outlook::LoginRefused,
        Some(
            AvError::HttpBadRequest
            | AvError::HttpNotFound
            | AvError::HttpOther4xx
            | AvError::ProtocolNotFound,
        ) => Outlook::Refused,
        // It is a page, or has no video. Other streams are joined in the middle, and may improve.
        Some(AvError::InvalidData) | None if is_web => Outlook::Refused,
        _ => Outlook::Passing,
    }
}

/// What an error means for a URL or a camera, in few enough words to be shown in its tile.
fn explain(error: AvError) -> String {
    let explanation = match error {
        AvError::HttpUnauthorized | AvError::HttpForbidden => {
            "the user name or password was refused"
        }
        AvError::HttpNotFound => "the server has no such stream; check the path",
        AvError::HttpBadRequest | AvError::HttpOther4xx => {
            "the server refused the request with a 4XX reply; check the address"
        }
        AvError::HttpServerError => "the server failed with a 5XX reply; try again later",
        AvError::Eof => "the stream ended",
        AvError::InvalidData => "what it sent is not video that FFmpeg can read",
        AvError::ProtocolNotFound => "this FFmpeg lacks the protocol; install a build that has it",
        AvError::Other { errno } => match io::Error::from_raw_os_error(errno).kind() {
            io::ErrorKind::ConnectionRefused => {
                "the connection was refused; check the address and port"
            }
            io::ErrorKind::NotFound => "no such device; check that it is plugged in",
            io::ErrorKind::PermissionDenied => {
                "permission denied; a camera may need the video group"
            }
            _ => {
                let cause = ffmpeg::describe(error);
                return format!("the connection failed ({cause}); check the address");
            }
        },
        _ => return ffmpeg::describe(error),
    };
    explanation.to_owned()
}
