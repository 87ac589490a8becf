//! What FFmpeg is given to open each kind of location, and what is refused before it is asked.

use std::ffi::CString;

use ffmpeg_next::Dictionary;

use super::{lists, network, raw, truncation};
use crate::ffmpeg::{self, AvError, camera, demuxer, ffi};
use crate::input::Source;
use crate::input::image_pattern::ImagePattern;
use crate::input::location::Location;
use crate::{Error, Result};

/// What a local file may go on to open. A playlist on a disk must not reach the network.
const LOCAL_PROTOCOLS: &str = "file,pipe,crypto,data";
/// The demuxers' option for the rate of an input that has no timestamps.
pub(super) const RATE_OPTION: &str = "framerate";

/// Refuses what FFmpeg would accept and then get wrong.
pub(super) fn check_before_opening(source: &Source, location: Location) -> Result<()> {
    if let Some(raw) = &source.raw {
        return raw.check(source, location);
    }
    if let Location::File { bytes } = location
        && let Some(stated) = truncation::stated_length(&source.path)
        && stated > bytes
    {
        return Err(source.error(format!(
            "the file is truncated: it has {bytes} of at least {stated} bytes; \
             copy it again (ffmpeg -i FILE -c copy may rescue a part)"
        )));
    }

    let is_url = matches!(location, Location::Url(_));
    if is_url && network::has_unclear_host(&source.path.to_string_lossy()) {
        return Err(source.usage_error(
            "it is unclear where the password ends; in a password write / as %2F, ? as %3F \
             and # as %23, and after the host write @ as %40",
        ));
    }
    Ok(())
}

/// The demuxer to use, where FFmpeg cannot detect it.
pub(super) fn required_format(
    source: &Source,
    location: Location,
) -> Result<Option<&'static ffi::AVInputFormat>> {
    if source.raw.is_some() {
        let lacking = || source.error("this FFmpeg cannot read raw video; install a full build");
        return demuxer::raw_video_format().map(Some).ok_or_else(lacking);
    }
    if location != Location::Camera {
        return Ok(None);
    }
    match camera::v4l2_format() {
        Some(format) => Ok(Some(format)),
        None => Err(source.usage_error(
            "cameras need FFmpeg's libavdevice; install it (on Debian, with the ffmpeg package)",
        )),
    }
}

/// The input's name as FFmpeg wants it.
pub(super) fn url(source: &Source, location: Location) -> Result<CString, AvError> {
    let name = source.path.as_os_str().as_encoded_bytes();
    let url = match location {
        Location::Stdin => b"pipe:0".to_vec(),
        Location::Camera => name.to_vec(),
        // FFmpeg knows its schemes only in lower case.
        Location::Url(scheme) if scheme != "sdp" => {
            [scheme.as_bytes(), &name[scheme.len()..]].concat()
        }
        Location::Sequence { .. } => {
            let pattern = ImagePattern::parse(&source.path).ok_or(AvError::InvalidData)?;
            [b"file:".to_vec(), pattern.for_ffmpeg()].concat()
        }
        _ => return ffmpeg::file_url(&source.path),
    };
    CString::new(url).map_err(|_| AvError::InvalidData)
}

pub(super) fn options(source: &Source, location: Location) -> Dictionary<'static> {
    let mut options = Dictionary::new();
    match location {
        Location::Url(scheme) => network::set_options(&mut options, scheme, source),
        Location::Sequence { first, .. } => {
            options.set("protocol_whitelist", LOCAL_PROTOCOLS);
            options.set("pattern_type", "sequence");
            options.set("start_number", &first.to_string());
        }
        _ => {
            options.set("protocol_whitelist", LOCAL_PROTOCOLS);
            // A picture that exists under this name is read as it is, even if the name has a `%`.
            options.set("pattern_type", "none");
        }
    }
    options.set(lists::TIMES_OPTION, "1");
    if let Some(raw) = &source.raw {
        raw.set_options(&mut options);
    }
    if let Some(rate) = source.rate {
        options.set(RATE_OPTION, &rate.to_string());
    }
    options
}

/// Why a file or a pipe cannot be opened. For URLs and cameras there is [`network::error`].
pub(super) fn local_open_error(source: &Source, error: AvError) -> Error {
    const INVALID_ARGUMENT: AvError = AvError::Other {
        errno: ffmpeg_next::error::EINVAL,
    };
    match error {
        AvError::InvalidData | AvError::Eof | INVALID_ARGUMENT => {
            let cause = "not a video file that FFmpeg can read, \
                         or one that is damaged or was never finished";
            let explained = raw::lacks_format(source).unwrap_or_else(|| source.error(cause));
            explained.with_source(error)
        }
        _ => source.error_from("cannot be opened", error),
    }
}
