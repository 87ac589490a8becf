//! Final Cut Pro 7's XML. All its times are whole frames.

use std::collections::BTreeSet;

use super::edit::{Clip, Edit, Track, frames_in, standard_rate};
use super::media::Media;
use super::xml::Element;
use crate::{Rate, Size};

pub(super) fn text(edit: &Edit) -> String {
    let mut items = Items {
        edit,
        described: BTreeSet::new(),
    };
    let format = Element::new("format").child(picture(edit.size, edit.rate));
    let mut video = Element::new("video").child(format);
    let mut audio = Element::new("audio");
    // A file has to be described before it is referred to, and the pictures come first.
    for number in 0..edit.tracks.len() {
        video = video.children(items.track(number, Part::Picture));
    }
    for number in 0..edit.tracks.len() {
        // A track holds one channel.
        let channels = (1..).map_while(|channel| items.track(number, Part::Channel(channel)));
        audio = audio.children(channels);
    }

    let sequence = Element::new("sequence")
        .attribute("id", "sequence-1")
        .field("name", &edit.title)
        .field("duration", edit.frames)
        .child(rate(edit.rate))
        .child(timecode(0, edit.rate, false))
        .child(Element::new("media").child(video).child(audio));
    let root = Element::new("xmeml").attribute("version", 4);
    root.child(sequence).document()
}

/// What of a clip one item stands for.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Picture,
    /// Counted from 1.
    Channel(usize),
}

impl Part {
    /// All that a track has of a file.
    fn all_of(media: &Media, track: &Track) -> Vec<Self> {
        let sound = media.sound.filter(|_| track.is_heard);
        let channels = (1..=sound.map_or(0, |sound| sound.channels)).map(Self::Channel);
        let picture = media.size.map(|_| Self::Picture);
        picture.into_iter().chain(channels).collect()
    }

    /// Its kind of media, and its number among the file's tracks of that kind.
    fn source(self) -> (&'static str, usize) {
        match self {
            Self::Picture => ("video", 1),
            Self::Channel(channel) => ("audio", channel),
        }
    }

    fn id(self, track: usize, clip: usize) -> String {
        let (kind, index) = self.source();
        format!("clipitem-{track}-{clip}-{kind}{index}")
    }
}

/// Spells the clips.
struct Items<'a> {
    edit: &'a Edit,
    /// A file is described where it is first used, and only referred to after that.
    described: BTreeSet<usize>,
}

impl Items<'_> {
    /// One part of the clips of a track, unless none of them has it.
    fn track(&mut self, number: usize, part: Part) -> Option<Element> {
        let track = &self.edit.tracks[number];
        let mut items = Vec::new();
        for (index, clip) in track.clips.iter().enumerate() {
            let parts = Part::all_of(&self.edit.media[clip.media], track);
            if !parts.contains(&part) {
                continue;
            }
            // Linked items move together in an editor.
            let link_to =
                |it: &Part| Element::new("link").field("linkclipref", it.id(number, index));
            let links = parts.iter().filter(|_| parts.len() > 1).map(link_to);
            let item = self
                .item(clip, part)
                .attribute("id", part.id(number, index));
            items.push(item.children(links));
        }
        if items.is_empty() {
            return None;
        }
        // The format has no name for a track. Premiere Pro reads the first of these, and
        // OpenTimelineIO the second.
        let element = Element::new("track")
            .attribute("MZ.TrackName", &track.name)
            .field("name", &track.name);
        Some(element.children(items).field("enabled", "TRUE"))
    }

    fn item(&mut self, clip: &Clip, part: Part) -> Element {
        let media = &self.edit.media[clip.media];
        let mut file = Element::new("file").attribute("id", format!("file-{}", clip.media + 1));
        if self.described.insert(clip.media) {
            file = described(file, media);
        }

        // An item may have a rate of its own to count in. These all have the timeline's.
        let timeline_rate = self.edit.rate;
        let skipped = frames_in(clip.skipped, timeline_rate);
        let (kind, index) = part.source();
        let source_track = Element::new("sourcetrack")
            .field("mediatype", kind)
            .field("trackindex", index);
        Element::new("clipitem")
            .field("name", &media.name)
            .field("enabled", "TRUE")
            .field("duration", frames_in(media.duration, timeline_rate))
            .child(rate(timeline_rate))
            .field("start", clip.frames.start)
            .field("end", clip.frames.end)
            .field("in", skipped)
            .field("out", skipped + clip.frames.end - clip.frames.start)
            .child(file)
            .child(source_track)
    }
}

fn described(file: Element, media: &Media) -> Element {
    let own_rate = standard_rate(media.rate);
    let video = media.size.map(|size| picture(size, own_rate));
    let video = video.map(|picture| Element::new("video").child(picture));
    let audio = media.sound.map(|sound| {
        let samples = Element::new("samplecharacteristics").field("samplerate", sound.sample_rate);
        let audio = Element::new("audio").child(samples);
        audio.field("channelcount", sound.channels)
    });
    let url = media.url.replacen("file://", "file://localhost", 1);
    let first_frame = frames_in(media.timecode, own_rate);
    file.field("name", &media.name)
        .field("pathurl", url)
        .child(rate(own_rate))
        .field("duration", frames_in(media.duration, own_rate))
        .child(timecode(first_frame, own_rate, media.is_drop_frame))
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
    let is_ntsc = rate.denominator() != 1;
    Element::new("rate")
        .field("timebase", time_base(rate))
        .field("ntsc", if is_ntsc { "TRUE" } else { "FALSE" })
}

/// How many numbers a drop-frame timecode has skipped before a frame. At a `base` of 30 it skips
/// two at the start of each minute, except for every tenth.
fn dropped_before(frame: i64, base: i64) -> i64 {
    let each_time = base / 15;
    let short_minute = 60 * base - each_time;
    let ten_minutes = 10 * short_minute + each_time;
    let short_minutes_begun = (frame % ten_minutes - each_time).max(0) / short_minute;
    each_time * (9 * (frame / ten_minutes) + short_minutes_begun)
}

fn timecode(frame: i64, frame_rate: Rate, is_drop_frame: bool) -> Element {
    let base = time_base(frame_rate);
    let (number, separator, format) = match is_drop_frame {
        true => (frame + dropped_before(frame, base), ';', "DF"),
        false => (frame, ':', "NDF"),
    };
    let seconds = number / base;
    let text = format!(
        "{:02}:{:02}:{:02}{separator}{:02}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60,
        number % base
    );
    Element::new("timecode")
        .child(rate(frame_rate))
        .field("string", text)
        .field("frame", frame)
        .field("displayformat", format)
}
