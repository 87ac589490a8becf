//! The subtitles in a container's track.

use ffmpeg_next::codec::Id;

use crate::ffmpeg::AvError;
use crate::input::deadline::Deadline;
use crate::input::location::Location;
use crate::input::table::labels::{Label, Labels, cues};
use crate::input::video::container::Container;
use crate::input::{Reader, Source, TimeBase, TrackKind};
use crate::{Result, Time};

/// In a packet of ASS, the text comes after this many other fields.
const ASS_FIELDS: usize = 8;

/// Takes the text, with any markup, out of a packet.
type Unpack = fn(&[u8]) -> String;

/// Reads the track that is `wanted`, or else the default one, from end to end.
pub(super) fn read(
    source: &Source,
    wanted: Option<usize>,
    deadline: Deadline<'_>,
) -> Result<Labels> {
    if !Location::of(source)?.is_local() {
        let cause = "is no file, so its subtitles cannot be read ahead; save it to one";
        return Err(source.usage_error(cause));
    }
    let mut container = Container::open(source)?;
    let track = choose_track(&container, wanted)?;
    let codec = container.stream(track).parameters().id();
    let Some(unpack) = unpacker(codec) else {
        return Err(source.error(format!(
            "has {} subtitles in track {track}, which are not read; choose a track of SubRip, \
             WebVTT, ASS or MP4 text, or save them as an .srt file",
            codec.name()
        )));
    };
    log::debug!("{}: reading the subtitles in track {track}", source.name());

    let mut labels = Labels::of_texts(cues::COLUMN, format!("the subtitles of track {track}"));
    if container.default_track(TrackKind::Video).is_some() {
        // Counting from the first picture keeps the subtitles in their place against that.
        labels.origin = Reader::open(source, 1, 0)?.1.first_pts;
    }

    let base = TimeBase::new(container.stream(track).time_base());
    container.demuxer.keep_only(track);
    loop {
        deadline.check()?;
        let packet = match container.demuxer.read() {
            Ok(packet) => packet,
            Err(AvError::Eof) => break,
            Err(error) => return Err(container.read_error(error)),
        };
        let Some(stamp) = packet.pts().filter(|_| packet.stream() == track) else {
            continue;
        };
        // MP4 fills the time between subtitles with empty ones.
        let text = cues::without_markup(&unpack(packet.data().unwrap_or_default()));
        if !text.is_empty() {
            let start = base.time(stamp);
            let end = start + base.time(packet.duration()).max(Time::ZERO);
            let pushed = labels.push(Label::of_text(start, end, text));
            pushed.map_err(|error| error.with_path(&source.path))?;
        }
    }
    match container.demuxer.io_error() {
        Some(error) => Err(container.read_error(error)),
        None => Ok(labels),
    }
}

fn choose_track(container: &Container, wanted: Option<usize>) -> Result<usize> {
    let source = &container.source;
    let Some(default) = container.default_track(TrackKind::Subtitle) else {
        return Err(source.error("has no subtitles; name a file that has"));
    };
    let track = wanted.unwrap_or(default);
    if container.tracks().get(track).map(|it| it.kind) != Some(TrackKind::Subtitle) {
        return Err(source.usage_error(format!(
            "has no subtitle track {track}; choose another, such as {default}"
        )));
    }
    Ok(track)
}

fn unpacker(codec: Id) -> Option<Unpack> {
    match codec {
        Id::SUBRIP | Id::TEXT | Id::WEBVTT => Some(plain_text),
        Id::MOV_TEXT => Some(mp4_text),
        Id::ASS | Id::SSA => Some(ass_text),
        _ => None,
    }
}

fn plain_text(packet: &[u8]) -> String {
    let text = String::from_utf8_lossy(packet);
    text.trim_end_matches('\0').to_owned()
}

/// The text comes after its length, and styles may follow it.
fn mp4_text(packet: &[u8]) -> String {
    let Some((length, rest)) = packet.split_first_chunk() else {
        return String::new();
    };
    let length = usize::from(u16::from_be_bytes(*length));
    plain_text(&rest[..length.min(rest.len())])
}

fn ass_text(packet: &[u8]) -> String {
    let fields = plain_text(packet);
    let text = fields.splitn(ASS_FIELDS + 1, ',').nth(ASS_FIELDS);
    let with_lines = text.unwrap_or_default().replace("\\N", "\n");
    with_lines.replace("\\n", " ").replace("\\h", " ")
}
