//! Gives a video a track of GoPro's telemetry.

#[path = "gpmf_items.rs"]
pub mod items;

use super::Folder;

fn mp4_box(kind: &str, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    let size = body.len() as u32 + 8;
    [&size.to_be_bytes(), kind.as_bytes(), &body].concat()
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|it| it.to_be_bytes()).collect()
}

/// A file of only the telemetry, in which each payload lasts a second.
fn track_alone(payloads: &[Vec<u8>]) -> Vec<u8> {
    let count = payloads.len() as u32;
    let sizes = Vec::from_iter(payloads.iter().map(|payload| payload.len() as u32));
    let format = mp4_box("gpmd", &[&words(&[0, 1, 0])]);
    let tables = [
        mp4_box("stsd", &[&words(&[0, 1]), &format]),
        mp4_box("stts", &[&words(&[0, 1, count, 1000])]),
        mp4_box("stsc", &[&words(&[0, 1, 1, count, 1])]),
        mp4_box("stsz", &[&words(&[0, 0, count]), &words(&sizes)]),
        // The payloads follow the header of the file's first box.
        mp4_box("stco", &[&words(&[0, 1, 8])]),
    ];
    let media = [
        mp4_box("mdhd", &[&words(&[0, 0, 0, 1000, count * 1000, 0])]),
        mp4_box("hdlr", &[&[0; 8], b"meta", &[0; 13]]),
        mp4_box("minf", &[&mp4_box("stbl", &[&tables.concat()])]),
    ];
    let track = mp4_box("trak", &[&mp4_box("mdia", &[&media.concat()])]);
    let data = mp4_box("mdat", &[&payloads.concat()]);
    [data, mp4_box("moov", &[&track])].concat()
}

/// Writes `name`, which is `video` with these payloads of a second each.
pub fn add_telemetry(folder: &Folder, video: &str, payloads: &[Vec<u8>], name: &str) {
    folder.write("telemetry.mov", track_alone(payloads));
    folder.ffmpeg(&format!(
        "-i {video} -i telemetry.mov -map 0 -map 1 -c copy -tag:d gpmd {name}"
    ));
}
