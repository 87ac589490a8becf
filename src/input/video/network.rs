//! What FFmpeg has to be told about URLs and cameras, and what its errors mean there.

use std::error::Error as _;
use std::io;
use std::path::Path;
use std::time::Duration;

use ffmpeg_next::Dictionary;

use crate::Error;
use crate::choice::named_choices;
use crate::ffmpeg::AvError;
use crate::input::Source;

const SCHEMES: [&str; 10] = [
    "rtsp", "rtsps", "rtmp", "rtmps", "srt", "udp", "rtp", "tcp", "http", "https",
];
/// What a stream may go on to open. Local files are not among them.
const PROTOCOLS: &str = "rtmp,rtmps,srt,udp,rtp,srtp,tcp,tls,http,https,httpproxy,crypto,data";
/// A keyframe comes as one burst, which a socket's usual buffer cannot hold.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;
/// A source that sends nothing for this long counts as lost.
pub(super) const TIMEOUT: Duration = Duration::from_secs(5);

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
pub(super) fn set_options(options: &mut Dictionary<'_>, scheme: &str, transport: RtspTransport) {
    if scheme == "sdp" {
        // The description of the stream is itself a local file.
        options.set("protocol_whitelist", &format!("file,{PROTOCOLS}"));
    } else {
        options.set("protocol_whitelist", PROTOCOLS);
    }

    match scheme {
        "rtsp" | "rtsps" => {
            match transport {
                RtspTransport::Auto => options.set("rtsp_flags", "prefer_tcp"),
                RtspTransport::Tcp => options.set("rtsp_transport", "tcp"),
                RtspTransport::Udp => options.set("rtsp_transport", "udp"),
            }
            // With other tracks, FFmpeg would move the video's timestamps at the first sender
            // report.
            options.set("allowed_media_types", "video");
        }
        // Falling behind loses packets, and does not end the stream.
        "udp" => options.set("overrun_nonfatal", "1"),
        // FFmpeg checks no certificate unless it is told to.
        "https" => options.set("tls_verify", "1"),
        _ => {}
    }

    let may_use_udp = matches!(scheme, "rtsp" | "rtsps" | "udp" | "rtp" | "sdp");
    if may_use_udp {
        options.set("buffer_size", &SOCKET_BUFFER_BYTES.to_string());
    }
}

/// The error for a URL or a camera that cannot be opened or read.
pub(crate) fn error(source: &Source, cause: AvError) -> Error {
    source.error(explain(cause)).with_source(cause)
}

/// Whether an error that [`error`] has made is a server's refusal of the user name or password.
pub(crate) fn is_login_refusal(error: &Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref());
    matches!(
        cause,
        Some(AvError::HttpUnauthorized | AvError::HttpForbidden)
    )
}

/// What an error means for a URL or a camera, in few enough words to be shown in its tile.
fn explain(error: AvError) -> String {
    let explanation = match error {
        AvError::HttpUnauthorized | AvError::HttpForbidden => {
            "the user name or password was refused"
        }
        AvError::HttpNotFound => "the server has no such stream; check the path",
        AvError::Exit => return format!("nothing came for {} seconds", TIMEOUT.as_secs()),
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
            _ => return format!("the connection failed ({error}); check the address"),
        },
        _ => return error.to_string(),
    };
    explanation.to_owned()
}
