//! FCPXML 1.8. It has no tracks: each input is a *lane* of clips, connected to one long gap.

use num_integer::Integer;

use super::edit::{Clip, Edit, Track, frames_in, standard_rate};
use super::media::Media;
use super::xml::Element;
use crate::{Rate, Size, Time};

const TIMELINE_FORMAT: &str = "r0";

pub(super) fn text(edit: &Edit) -> String {
    let mut resources = vec![format(TIMELINE_FORMAT, edit.size, edit.rate)];
    for (number, media) in edit.media.iter().enumerate() {
        let mut asset = asset(number, media);
        // OpenTimelineIO misplaces a clip whose format has another rate than the timeline's. The
        // format is optional, since an editor reads it from the file.
        if let Some(size) = media
            .size
            .filter(|_| standard_rate(media.rate) == edit.rate)
        {
            resources.push(format(&format_id(number), size, edit.rate));
            asset = asset.attribute("format", format_id(number));
        }
        resources.push(asset);
    }

    // Pictures go above the gap, and sound alone below it.
    let mut clips = Vec::new();
    let mut above = 0;
    let mut below = 0;
    for track in edit.tracks.iter().filter(|track| !track.clips.is_empty()) {
        let lane = if edit.media[track.clips[0].media].size.is_some() {
            above += 1;
            above
        } else {
            below -= 1;
            below
        };
        clips.extend(track.clips.iter().map(|it| clip(edit, track, lane, it)));
    }

    let length = frames(edit.frames, edit.rate);
    let gap = Element::new("gap")
        .attribute("name", "Gap")
        .attribute("offset", "0s")
        .attribute("start", "0s")
        .attribute("duration", &length)
        .children(clips);
    let sequence = Element::new("sequence")
        .attribute("format", TIMELINE_FORMAT)
        .attribute("duration", &length)
        .attribute("tcStart", "0s")
        .attribute("tcFormat", "NDF")
        .child(Element::new("spine").child(gap));
    let named = |name| Element::new(name).attribute("name", &edit.title);
    let event = named("event").child(named("project").child(sequence));
    Element::new("fcpxml")
        .attribute("version", "1.8")
        .child(Element::new("resources").children(resources))
        .child(Element::new("library").child(event))
        .document()
}

fn format_id(media: usize) -> String {
    format!("r{}", 2 * media + 1)
}

fn asset_id(media: usize) -> String {
    format!("r{}", 2 * media + 2)
}

fn format(id: &str, size: Size, rate: Rate) -> Element {
    // Readers expect a fraction here, even of whole seconds.
    let interval = format!("{}/{}s", rate.denominator(), rate.numerator());
    Element::new("format")
        .attribute("id", id)
        .attribute("frameDuration", interval)
        .attribute("width", size.width)
        .attribute("height", size.height)
}

fn asset(number: usize, media: &Media) -> Element {
    let mut asset = Element::new("asset")
        .attribute("id", asset_id(number))
        .attribute("name", &media.name)
        .attribute("src", &media.url)
        .attribute("start", own_time(media, media.timecode))
        .attribute("duration", own_time(media, media.duration))
        .attribute("hasVideo", u8::from(media.size.is_some()))
        .attribute("hasAudio", u8::from(media.sound.is_some()));
    if let Some(sound) = media.sound {
        asset = asset
            .attribute("audioSources", 1)
            .attribute("audioChannels", sound.channels)
            .attribute("audioRate", sound.sample_rate);
    }
    // OpenTimelineIO takes an asset that has no child for one with pictures.
    asset.child(Element::new("metadata"))
}

fn clip(edit: &Edit, track: &Track, lane: i32, clip: &Clip) -> Element {
    let media = &edit.media[clip.media];
    let length = clip.frames.end - clip.frames.start;
    // A lane has no name, so its clips carry that of their camera.
    let name = if track.is_heard {
        &track.name
    } else {
        &media.name
    };
    let mut element = Element::new("asset-clip")
        .attribute("ref", asset_id(clip.media))
        .attribute("lane", lane)
        .attribute("name", name)
        .attribute("offset", frames(clip.frames.start, edit.rate))
        .attribute("start", own_time(media, media.timecode + clip.skipped))
        .attribute("duration", frames(length, edit.rate));
    if !track.is_heard {
        element = element.attribute("srcEnable", "video");
    }
    if media.is_drop_frame {
        element = element.attribute("tcFormat", "DF");
    }
    // Unless it is told not to, Final Cut plays 30 frames a second as 29.97, and 25 as 24.
    if standard_rate(media.rate) != edit.rate {
        element = element.child(Element::new("conform-rate").attribute("scaleEnabled", 0));
    }
    element
}

/// A time in a file, to its nearest frame or sample.
fn own_time(media: &Media, time: Time) -> String {
    match (media.size, media.sound) {
        (None, Some(sound)) => {
            let samples = time.as_secs_f64() * f64::from(sound.sample_rate);
            seconds(samples.round() as i64, sound.sample_rate.into())
        }
        _ => frames(frames_in(time, media.rate), media.rate),
    }
}

fn frames(count: i64, rate: Rate) -> String {
    seconds(
        count * i64::from(rate.denominator()),
        rate.numerator().into(),
    )
}

fn seconds(numerator: i64, denominator: i64) -> String {
    let common = numerator.gcd(&denominator);
    match denominator / common {
        1 => format!("{}s", numerator / common),
        below => format!("{}/{below}s", numerator / common),
    }
}
