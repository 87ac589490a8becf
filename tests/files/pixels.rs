//! Pixels and times arrive as they were, or something says that they do not.

use crate::support::{CLOCKWISE, Folder, H264, SYNCVIEW};

/// The red, green and blue of a picture's first pixel, as FFmpeg reads it with these options.
fn first_pixel(folder: &Folder, input: &str) -> [u8; 3] {
    let pixels = folder.ffmpeg(&format!("{input} -frames 1 -pix_fmt rgb24 -f rawvideo -"));
    *pixels.first_chunk().unwrap()
}

#[track_caller]
fn assert_near(found: [u8; 3], wanted: [u8; 3]) {
    let is_near = found.iter().zip(wanted).all(|(a, b)| a.abs_diff(b) <= 3);
    assert!(is_near, "{found:?} is not {wanted:?}");
}

/// Encodes one flat 4:4:4 frame of these values without loss.
fn flat_clip(folder: &Folder, values: [u8; 3], tags: &str) {
    folder.write("planes", values.map(|value| [value; 32 * 32]).concat());
    let raw = "-f rawvideo -pix_fmt yuv444p -s 32x32";
    folder.ffmpeg(&format!(
        "{raw} {tags} -i planes {tags} -c:v libx264 -qp 0 a.mkv"
    ));
}

#[test]
fn ycgco_has_its_true_colours_in_both_ranges() {
    // By H.273, Y = G/2 + (R + B)/4, Cg = G/2 - (R + B)/4 + 128 and Co = (R - B)/2 + 128. In the
    // limited range, the colour (200, 60, 40) is (188, 68, 50) first.
    let folder = Folder::new();
    for (range, values) in [("pc", [90, 98, 208]), ("tv", [93, 102, 197])] {
        flat_clip(
            &folder,
            values,
            &format!("-colorspace ycgco -color_range {range}"),
        );
        for output in [
            "--backend cpu -o a.png",
            "--backend gpu -o a.png",
            "-o a.y4m",
        ] {
            let report = folder.report(&format!("a.mkv -y {output}"));
            assert!(!report.contains("warning"), "{report}");
            let name = output.rsplit(' ').next().unwrap();
            assert_near(first_pixel(&folder, &format!("-i {name}")), [200, 60, 40]);
        }
    }
}

#[test]
fn what_cannot_be_read_exactly_is_warned_of_once() {
    let folder = Folder::new();
    let pattern = "-f lavfi -i testsrc2=s=32x32:d=0.2";
    folder.ffmpeg(&format!("{pattern} {H264} -colorspace ictcp a.mkv"));
    folder.ffmpeg(&format!("{pattern} -pix_fmt gbrpf32le %d.pfm"));

    for (input, words) in [("a.mkv", "matrix ictcp"), ("%d.pfm", "floating-point")] {
        let report = folder.report(&format!("{input} --discard"));
        assert_eq!(report.matches(words).count(), 1, "{report}");
    }
}

#[test]
fn every_16_bit_value_can_be_recovered_from_a_batch() {
    let folder = Folder::new();
    let values: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
    folder.write("values", values);
    folder.ffmpeg("-f rawvideo -pix_fmt gray16le -s 512x128 -i values -c:v png depth.mov");
    folder.orient("depth.mov", CLOCKWISE, "turned.mov");
    folder.orient("depth.mov", [-1, 0, 0, -1], "inverted.mov");

    for (words, expected) in [
        ("depth.mov", "stored"),
        ("turned.mov", "np.rot90(stored, -1)"),
        ("inverted.mov", "np.rot90(stored, 2)"),
        ("depth.mov --fit crop --size 100x128", "stored[:, 206:306]"),
    ] {
        folder.syncview(&format!("tensors {words} -y -o out"));
        let check = format!(
            "stored = np.arange(65536).reshape(128, 512)
            found = np.rint(out('video')[0, 0].astype(float) * 65535)
            assert (found == {expected}).all(), found"
        );
        folder.numpy(&check);
    }
}

#[test]
fn an_aspect_that_comes_of_rounding_a_size_causes_no_resampling() {
    let folder = Folder::new();
    let scaled = |size: &str| {
        let source = "-f lavfi -i testsrc2=s=640x360 -frames 1";
        folder.ffmpeg(&format!(
            "{source} -vf scale={size} -c:v libx264 -qp 0 a.mp4"
        ));
        assert_ne!(folder.ffprobe("a.mp4", "stream=sample_aspect_ratio"), "1:1");
        folder.syncview("a.mp4 -y -o out.y4m");
    };
    for size in ["854:480", "426:240", "500:-2"] {
        scaled(size);
        let pixels_of = |name: &str| folder.ffmpeg(&format!("-i {name} -f rawvideo -"));
        assert!(pixels_of("out.y4m") == pixels_of("a.mp4"), "{size}");
    }

    // Pixels that are meant to be wide still are.
    scaled("480:360");
    assert_eq!(folder.ffprobe("out.y4m", "stream=width"), "640");
}

#[test]
fn each_numbered_image_has_its_own_orientation() {
    let folder = Folder::new();
    folder.clip(0..2, "25", "%d.jpg");
    // An EXIF block whose one entry, the orientation, says to turn the picture clockwise.
    let exif = b"\xff\xe1\0\x22Exif\0\0II*\0\x08\0\0\0\
                 \x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    let plain = folder.read("1.jpg");
    folder.write("1.jpg", [&plain[..2], exif, &plain[2..]].concat());
    let first = &folder.json("probe %d.jpg --json")[0]["inputs"][0];
    assert_eq!(first["display_width"], 72);

    folder.syncview("%d.jpg --size 128x72 -o out.y4m");
    assert_eq!(folder.numbers("out.y4m", 1)[1], [Some(1)]);
}

#[test]
fn a_float_tiff_is_read_or_called_unsupported_but_not_damaged() {
    // Tags and values: 4x4 pixels of one 32-bit float each, in one strip that begins at byte 8.
    const TAGS: [[u16; 2]; 10] = [
        [256, 4],
        [257, 4],
        [258, 32],
        [259, 1],
        [262, 1],
        [273, 8],
        [277, 1],
        [278, 4],
        [279, 64],
        [339, 3],
    ];
    let mut file = b"II*\0\x48\0\0\0".to_vec();
    file.extend([0.5_f32.to_le_bytes(); 16].concat());
    file.extend((TAGS.len() as u16).to_le_bytes());
    for [tag, value] in TAGS {
        // Each entry holds one short integer.
        file.extend([tag, 3, 1, 0, value, 0].map(u16::to_le_bytes).concat());
    }
    file.extend([0; 4]);
    let folder = Folder::new();
    folder.write("depth.tiff", file);

    let output = folder
        .command(SYNCVIEW, "depth.tiff --discard")
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    // Only newer versions of FFmpeg decode it.
    let expected = match output.status.success() {
        true => "floating-point",
        false => "does not support",
    };
    assert!(
        message.contains(expected) && !message.contains("damage"),
        "{message}"
    );
}

#[test]
fn piped_video_has_its_colours_when_ffmpeg_is_told_as_advised() {
    let folder = Folder::new();
    flat_clip(&folder, [90, 98, 208], "-colorspace ycgco -color_range pc");
    let output = folder.run(SYNCVIEW, "a.mkv --size 720x720 -o -");
    let advice = "-colorspace bt709";
    assert!(String::from_utf8_lossy(&output.stderr).contains(advice));

    folder.write("piped", output.stdout);
    assert_near(
        first_pixel(&folder, &format!("{advice} -i piped")),
        [200, 60, 40],
    );
    assert!(!folder.report("a.mkv -o -").contains(advice));
}

#[test]
fn sets_that_follow_a_steady_input_are_written_at_exactly_its_rate() {
    // That is how the viewer exports a single input.
    let folder = Folder::new();
    for rate in ["30000/1001", "24000/1001"] {
        folder.clip(0..20, rate, &format!("{H264} a.mkv"));
        folder.syncview("a.mkv --lead 0 -y -o out.mp4");
        let rates = folder.ffprobe("out.mp4", "stream=r_frame_rate,avg_frame_rate");
        assert_eq!(rates, format!("{rate},{rate}"));
    }
}

#[test]
fn an_encoder_that_lists_no_formats_is_tried() {
    let folder = Folder::new();
    folder.clip(0..3, "25", &format!("{H264} a.mp4"));
    folder.syncview("a.mp4 --encoder rawvideo -o out.mkv");
    assert_eq!(folder.ffprobe("out.mkv", "stream=codec_name"), "rawvideo");
    assert_eq!(folder.numbers("out.mkv", 1)[2], [Some(2)]);
}

#[test]
fn an_offset_in_frames_counts_the_inputs_own_frames_whatever_its_drift() {
    let folder = Folder::new();
    folder.clip(0..100, "120", &format!("{H264} a.mp4"));
    for drift in ["3000000", "-500000", "40.5"] {
        let sets = folder.json(&format!(
            "sets a.mp4 --offset 0=-70f --drift 0={drift} --lead 0"
        ));
        assert_eq!(sets[0]["inputs"][0]["frame"], 70, "{drift}");
        assert_eq!(sets[0]["time_ns"], 0, "{drift}");
        assert_eq!(sets.len(), 30, "{drift}");
    }
}
