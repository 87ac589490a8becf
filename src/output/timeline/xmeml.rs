//! Final Cut Pro 7's XML. All its times are whole frames.

use std::collections::BTreeSet;

use super::edit::{Clip, Edit, Media, Track, frames_in};
use super::xml::Element;
use crate::{Rate, Size};

pub(super) fn text(edit: &Edit) -> String {
    let mut items = Items {
        edit,
        described: BTreeSet::new(),
        count: 0,
    };
    let format = Element::new("format").child(picture(edit.size, edit.rate));
    let mut video = Element::new("video").child(format);
    for track in edit.video_tracks() {
        video = video.child(items.track(track, "video", track.clips.iter()));
    }
    let mut audio = Element::new("audio");
    for (track, clips) in edit.sound_tracks() {
        audio = audio.child(items.track(track, "audio", clips.into_iter()));
    }

    let sequence = Element::new("sequence")
        .attribute("id", "sequence-1")
        .field("name", &edit.title)
        .field("duration", edit.frames)
        .child(rate(edit.rate))
        .child(timecode(0, edit.rate))
        .child(Element::new("media").child(video).child(audio));
    let root = Element::new("xmeml").attribute("version", 4);
    root.child(sequence).document()
}

/// Spells the clips, each with an id of its own.
struct Items<'a> {
    edit: &'a Edit,
    /// A file is described where it is first used, and only referred to after that.
    described: BTreeSet<usize>,
    count: usize,
}

impl Items<'_> {
    fn track<'a>(
        &mut self,
        track: &Track,
        kind: &str,
        clips: impl Iterator<Item = &'a Clip>,
    ) -> Element {
        // The format has no name for a track. Premiere Pro reads the first of these, and
        // OpenTimelineIO the second.
        Element::new("track")
            .attribute("MZ.TrackName", &track.name)
            .field("name", &track.name)
            .children(clips.map(|clip| self.item(clip, kind)))
            .field("enabled", "TRUE")
    }

    fn item(&mut self, clip: &Clip, kind: &str) -> Element {
        let media = &self.edit.media[clip.media];
        let mut file = Element::new("file").attribute("id", format!("file-{}", clip.media + 1));
        if self.described.insert(clip.media) {
            file = described(file, media);
        }
        self.count += 1;

        // An item counts in its own rate, which is given as the timeline's.
        let own_rate = self.edit.rate;
        let skipped = frames_in(clip.skipped, own_rate);
        let source_track = Element::new("sourcetrack")
            .field("mediatype", kind)
            .field("trackindex", 1);
        Element::new("clipitem")
            .attribute("id", format!("clipitem-{}", self.count))
            .field("name", &media.name)
            .field("enabled", "TRUE")
            .field("duration", frames_in(media.duration, own_rate))
            .child(rate(own_rate))
            .field("start", clip.frames.start)
            .field("end", clip.frames.end)
            .field("in", skipped)
            .field("out", skipped + clip.frames.end - clip.frames.start)
            .child(file)
            .child(source_track)
    }
}

fn described(file: Element, media: &Media) -> Element {
    let video = media.size.map(|size| picture(size, media.rate));
    let video = video.map(|picture| Element::new("video").child(picture));
    let audio = media.sound.map(|sound| {
        let samples = Element::new("samplecharacteristics").field("samplerate", sound.sample_rate);
        let audio = Element::new("audio").child(samples);
        audio.field("channelcount", sound.channels)
    });
    file.field("name", &media.name)
        .field(
            "pathurl",
            media.url.replacen("file://", "file://localhost", 1),
        )
        .child(rate(media.rate))
        .field("duration", frames_in(media.duration, media.rate))
        .child(timecode(frames_in(media.timecode, media.rate), media.rate))
        .child(Element::new("media").children(video).children(audio))
}

fn picture(size: Size, frame_rate: Rate) -> Element {
    Element::new("samplecharacteristics")
        .child(rate(frame_rate))
        .field("width", size.width)
        .field("height", size.height)
        .field("pixelaspectratio", "square")
}

/// The whole number that a rate's timecode counts in.
fn time_base(rate: Rate) -> i64 {
    (rate.as_f64().round() as i64).max(1)
}

fn rate(rate: Rate) -> Element {
    let is_ntsc = rate.denominator() == 1001;
    Element::new("rate")
        .field("timebase", time_base(rate))
        .field("ntsc", if is_ntsc { "TRUE" } else { "FALSE" })
}

fn timecode(frame: i64, frame_rate: Rate) -> Element {
    let base = time_base(frame_rate);
    let seconds = frame / base;
    let text = format!(
        "{:02}:{:02}:{:02}:{:02}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60,
        frame % base
    );
    Element::new("timecode")
        .child(rate(frame_rate))
        .field("string", text)
        .field("frame", frame)
        .field("displayformat", "NDF")
}
