//! What FFmpeg has to be told about URLs and cameras, and what its errors mean there.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use ffmpeg_next::Dictionary;

use crate::choice::named_choices;
use crate::ffmpeg::{AvError, ffi};

const SCHEMES: [&str; 10] = [
    "rtsp", "rtsps", "rtmp", "rtmps", "srt", "udp", "rtp", "tcp", "http", "https",
];
/// What a stream may go on to open. Local files are not among them.
pub(crate) const PROTOCOLS: &str =
    "rtmp,rtmps,srt,udp,rtp,srtp,tcp,tls,http,https,httpproxy,crypto,data";
/// A source that says nothing for this long is given up, and called again.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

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

/// Whether a URL's password may go on past a character that ends the host's name, so that a part of it would be
/// looked up as the host.
pub(crate) fn has_unclear_host(url: &str) -> bool {
    let rest = url.split_once("://").map_or("", |(_, rest)| rest);
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let is_port = |text: &str| text.parse::<u16>().is_ok();
    path.contains('@')
        && !authority.starts_with('[')
        && authority
            .split_once(':')
            .is_some_and(|(_, it)| !is_port(it))
}

pub(crate) fn set_options(options: &mut Dictionary<'_>, scheme: &str, transport: RtspTransport) {
    let own: &[_] = match (scheme, transport) {
        ("rtsp" | "rtsps", RtspTransport::Tcp) => &[("rtsp_transport", "tcp")],
        ("rtsp" | "rtsps", RtspTransport::Udp) => &[("rtsp_transport", "udp")],
        ("rtsp" | "rtsps", _) => &[("rtsp_flags", "prefer_tcp")],
        ("udp", _) => &[("overrun_nonfatal", "1")],
        ("https", _) => &[("tls_verify", "1")],
        _ => &[],
    };
    own.iter()
        .for_each(|(name, value)| options.set(name, value));
    if matches!(scheme, "rtsp" | "rtsps" | "udp" | "rtp" | "sdp") {
        // A keyframe comes as one burst, which the usual socket buffer cannot hold.
        options.set("buffer_size", "4194304");
    }
    // With other tracks, FFmpeg would move the video's timestamps at the first sender report.
    if matches!(scheme, "rtsp" | "rtsps") {
        options.set("allowed_media_types", "video");
    }
}

/// The demuxer for cameras. Its library brings dozens of others with it, so it is loaded only when it is needed.
pub(crate) fn v4l2() -> Option<*const ffi::AVInputFormat> {
    static LIBRARY: LazyLock<Option<libloading::Library>> = LazyLock::new(|| {
        // SAFETY: FFmpeg's device library has the version of its format library, and this function takes nothing.
        unsafe {
            let library = libloading::Library::new(format!(
                "libavdevice.so.{}",
                ffi::avformat_version() >> 16
            ))
            .ok()?;
            library
                .get::<unsafe extern "C" fn()>(b"avdevice_register_all")
                .ok()?();
            Some(library)
        }
    });
    // SAFETY: a lookup in a static table.
    LIBRARY
        .as_ref()
        .map(|_| unsafe { ffi::av_find_input_format(c"v4l2".as_ptr()) })
        .filter(|format| !format.is_null())
}

pub(crate) const LOGIN_REFUSED: &str = "the user name or password was refused";

/// Why a source cannot be had, in few enough words for its tile.
pub(crate) fn explain(error: AvError) -> String {
    let AvError::Other { errno } = error else {
        return match error {
            AvError::HttpUnauthorized | AvError::HttpForbidden => LOGIN_REFUSED.to_owned(),
            AvError::HttpNotFound => "the server has no such stream; check the path".to_owned(),
            AvError::Exit => format!("nothing came for {} seconds", PATIENCE.as_secs()),
            AvError::Eof => "the stream ended".to_owned(),
            AvError::InvalidData => "what it sent is not video that FFmpeg can read".to_owned(),
            AvError::ProtocolNotFound => {
                "this FFmpeg lacks the protocol; install a build that has it".to_owned()
            }
            error => error.to_string(),
        };
    };
    match std::io::Error::from_raw_os_error(errno).kind() {
        std::io::ErrorKind::ConnectionRefused => {
            "the connection was refused; check the address and port".to_owned()
        }
        std::io::ErrorKind::NotFound => "no such device; check that it is plugged in".to_owned(),
        std::io::ErrorKind::PermissionDenied => {
            "permission denied; a camera may need the video group".to_owned()
        }
        _ => format!("the connection failed ({error}); check the address"),
    }
}
