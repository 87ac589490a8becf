//! The packets that pictures become. `tests/files/messages.rs` looks at their pixels.

use ffmpeg_next::codec::Id;

use super::*;
use crate::Size;

fn standard(type_name: &str) -> Schema {
    schema(type_name, "unknown", b"", "cdr")
}

/// CDR of an empty header, and then of these fields.
fn after_header(fields: &[&[u8]]) -> Vec<u8> {
    let mut message = vec![0, 1, 0, 0];
    for field in [&[0; 12][..]].iter().chain(fields) {
        message.resize(message.len().next_multiple_of(4), 0);
        message.extend(*field);
    }
    message
}

fn image(encoding: &str, [width, height, step]: [u32; 3], data: &[u8]) -> (Schema, Vec<u8>) {
    let size = [height, width].map(u32::to_le_bytes).concat();
    let encoding_and_order = [counted(encoding.as_bytes()), vec![0]].concat();
    let fields = [
        &size,
        &encoding_and_order,
        &step.to_le_bytes()[..],
        &counted(data),
    ];
    (standard("sensor_msgs/Image"), after_header(&fields))
}

/// Foxglove's has its format after its data.
fn video(format: &str, data: &[u8]) -> (Schema, Vec<u8>) {
    let message = after_header(&[&counted(data), &counted(format.as_bytes())]);
    (standard("foxglove_msgs/msg/CompressedVideo"), message)
}

fn picture((schema, message): (Schema, Vec<u8>)) -> Result<CodedPicture> {
    let message_type = MessageType::new(&schema)?;
    assert_eq!(message_type.kind(), StreamKind::Video);
    message_type.picture(&message.into())
}

/// Something of each kind, to be damaged.
pub fn samples() -> Vec<(Schema, Vec<u8>)> {
    let rvl = [0, 0, 0, 2, 2, 0x1322_2000_u32]
        .map(u32::to_le_bytes)
        .concat();
    let in_json = br#"{"width": 1, "height": 1, "encoding": "rgb8", "data": "AAEC"}"#;
    let samples = vec![
        image("nv12", [3, 3, 6], &[1; 30]),
        image("yuyv", [3, 2, 9], &[1; 18]),
        image("bayer_rggb16", [3, 3, 6], &[1; 18]),
        video("h264", &[0, 0, 1, 0x67, 5, 0, 0, 1, 0x41, 0x88]),
        video("av1", &[0x12, 0, 0x0a, 1, 0, 0x32, 1, 0x10]),
        video("32FC1; compressedDepth rvl", &rvl),
        (
            schema("foxglove.RawImage", "", b"", "json"),
            in_json.to_vec(),
        ),
    ];
    assert!(samples.iter().all(|it| picture(it.clone()).is_ok()));
    samples
}

#[test]
fn rows_without_padding_are_not_copied() {
    let (schema, message) = image("mono8", [3, 2, 3], &[1, 2, 3, 4, 5, 6]);
    let message = Bytes::from(message);
    let picture = MessageType::new(&schema)
        .unwrap()
        .picture(&message)
        .unwrap();
    assert_eq!(picture.data.as_ptr_range().end, message.as_ptr_range().end);
    assert_eq!(picture.raw.unwrap().size, Size::new(3, 2));
}

#[test]
fn a_wrong_step_and_odd_sizes_are_put_right() {
    let data = [1, 2, 3, 4, 5, 6, 7, 8, 9];
    for (encoding, layout, expected) in [
        ("mono8", [3, 3, 0], &data[..]),
        ("mono8", [3, 3, 24], &data),
        ("mono8", [2, 2, 7], &[1, 2, 8, 9]),
        ("bayer_rggb8", [3, 3, 3], &[1, 2, 4, 5]),
    ] {
        assert_eq!(
            picture(image(encoding, layout, &data)).unwrap().data,
            expected
        );
    }
}

#[test]
fn what_is_no_picture_is_refused() {
    for (message, words) in [
        (
            image("rgb8", [640, 480, 1920], &[0; 9]),
            "9 bytes, but 640x480 in rgb8 needs 921600",
        ),
        (image("rgb8", [0, 0, 0], &[]), "wrong size"),
        (image("bayer_rggb8", [4, 1, 4], &[0; 4]), "wrong size"),
        (image("64FC4", [1, 1, 32], &[0; 32]), "\"64FC4\""),
        (video("jpeg", b"nothing"), "said to be \"jpeg\""),
    ] {
        let error = picture(message).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn keyframes_are_those_that_the_encoder_made() {
    let folder = tempfile::tempdir().unwrap();
    for (options, format, codec) in [
        ("libx264 -x264-params open-gop=1", "h264", Id::H264),
        ("libx264", "jpeg", Id::H264),
        (
            "libx265 -x265-params log-level=none",
            "hevc_nvenc",
            Id::HEVC,
        ),
        ("libx265 -x265-params log-level=none", "", Id::HEVC),
        ("libvpx", "libvpx", Id::VP8),
        ("libvpx-vp9", "libvpx-vp9", Id::VP9),
        ("libaom-av1 -cpu-used 8", "av1", Id::AV1),
    ] {
        // Each packet is a file. The muxer of pictures would make AVIF of AV1.
        let muxer = match codec {
            Id::AV1 => "segment -segment_format rawvideo -segment_time 0.01 -break_non_keyframes 1",
            _ => "image2 -start_number 0",
        };
        let words = format!(
            "-v error -y -f lavfi -i testsrc=s=64x64 -map 0 -frames:v 9 -pix_fmt yuv420p -bf 0 \
             -g 4 -keyint_min 4 -sc_threshold 0 -c:v {options} -f {muxer} %d.packet"
        );
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(words.split_whitespace()).current_dir(&folder);
        assert!(ffmpeg.status().unwrap().success());

        for number in 0..9 {
            let packet = std::fs::read(folder.path().join(format!("{number}.packet"))).unwrap();
            let picture = picture(video(format, &packet)).unwrap();
            assert_eq!(picture.codec, codec, "{options}: {number}");
            assert_eq!(picture.is_key, number % 4 == 0, "{options}: {number}");
        }
    }
}
