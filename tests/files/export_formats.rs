//! Exports in other pixel formats and codecs, and in HDR, as FFmpeg reads them.

use crate::support::Folder;

const BACKENDS: [&str; 2] = ["cpu", "gpu"];
const COLOR_TAGS: &str = "stream=color_space,color_transfer,color_primaries";
const PQ: &str = "-colorspace bt2020nc -color_primaries bt2020 -color_trc smpte2084";
const HLG: &str = "-colorspace bt2020nc -color_primaries bt2020 -color_trc arib-std-b67";

/// Writes one frame of FFV1 whose samples have every bit in use.
fn noise(folder: &Folder, size: &str, (format, bits): (&str, u32), tags: &str) {
    let mut state = 1_u32;
    let mut bytes = Vec::new();
    for _ in 0..8192 {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let sample = (state >> (32 - bits)).to_le_bytes();
        bytes.extend(&sample[..bits.div_ceil(8) as usize]);
    }
    folder.write("noise.raw", bytes);
    folder.ffmpeg(&format!(
        "-f rawvideo -pix_fmt {format} -s {size} -i noise.raw -frames:v 1 {tags} -c:v ffv1 in.mkv"
    ));
}

/// Writes one black frame of 10 bits.
fn black(folder: &Folder, tags: &str, name: &str) {
    folder.ffmpeg(&format!(
        "-f lavfi -i color=s=256x128:d=0.04 -pix_fmt yuv420p10le {tags} -c:v ffv1 {name}"
    ));
}

fn samples(folder: &Folder, name: &str) -> Vec<u8> {
    folder.ffmpeg(&format!("-i {name} -f rawvideo -"))
}

#[test]
fn an_input_at_its_own_size_comes_out_of_ffv1_bit_for_bit() {
    let full_709 = "-color_range pc -colorspace bt709 -chroma_sample_location center";
    let folder = Folder::new();
    for (size, format, tags) in [
        ("33x19", ("yuv420p", 8), full_709),
        ("32x18", ("yuv422p", 8), "-colorspace smpte170m"),
        ("33x19", ("yuv420p10le", 10), PQ),
        ("32x19", ("yuv422p12le", 12), HLG),
        ("32x18", ("yuv444p10le", 10), "-color_primaries bt2020"),
        ("33x19", ("yuv420p16le", 16), full_709),
        ("33x18", ("gray", 8), "-color_range tv"),
        ("33x19", ("gray16le", 16), ""),
        ("33x19", ("bgr0", 8), ""),
        ("33x19", ("gbrp10le", 10), ""),
        ("32x18", ("gbrp16le", 16), ""),
    ] {
        noise(&folder, size, format, tags);
        let expected = samples(&folder, "in.mkv");
        for backend in BACKENDS {
            folder.syncview(&format!(
                "in.mkv --encoder ffv1 --backend {backend} -y -o out.mkv"
            ));
            // `assert_eq` would print every byte.
            assert!(
                samples(&folder, "out.mkv") == expected,
                "{format:?} on the {backend}"
            );
        }
        if tags == full_709 {
            let entries = "stream=color_range,color_space,chroma_location";
            assert_eq!(folder.ffprobe("out.mkv", entries), "pc,bt709,center");
        }
    }
}

#[test]
fn a_turned_input_comes_out_of_ffv1_with_its_own_samples() {
    let folder = Folder::new();
    noise(&folder, "32x18", ("yuv420p", 8), "");
    for (option, filter) in [
        ("--rotate 0=90", "transpose=clock"),
        ("--rotate 0=180", "hflip,vflip"),
        ("--flip 0=h", "hflip"),
    ] {
        let expected = folder.ffmpeg(&format!("-i in.mkv -vf {filter} -f rawvideo -"));
        for backend in BACKENDS {
            folder.syncview(&format!(
                "in.mkv {option} --encoder ffv1 --backend {backend} -y -o out.mkv"
            ));
            let is_same = samples(&folder, "out.mkv") == expected;
            assert!(is_same, "{option} on the {backend}");
        }
    }
}

#[test]
fn ffv1_keeps_every_frame_of_a_varying_rate() {
    let folder = Folder::new();
    let uneven = "-vf settb=1/1000,setpts=N*40+gt(N\\,20)*(N-20)*(N-32) -enc_time_base 1:1000";
    let output = format!("{uneven} -fps_mode passthrough -c:v ffv1 in.mkv");
    folder.clip(0..40, "25", &output);
    folder.syncview("in.mkv --encoder ffv1 --backend cpu -o out.mkv");
    let expected = Vec::from_iter((0..40).map(|number| vec![Some(number)]));
    assert_eq!(folder.numbers("out.mkv", 1), expected);
    let times = |name| folder.ffprobe(name, "packet=pts_time");
    assert_eq!(times("out.mkv"), times("in.mkv"));
}

#[test]
fn ffv1_keeps_the_tags_of_colours_that_are_shown_alike() {
    let folder = Folder::new();
    for tags in [
        "-colorspace bt470bg -color_primaries bt470bg -color_trc gamma28",
        "-colorspace bt709 -color_primaries bt709 -color_trc linear",
    ] {
        noise(&folder, "32x18", ("yuv420p", 8), tags);
        folder.syncview("in.mkv --encoder ffv1 --backend cpu -y -o out.mkv");
        let stated = |name| folder.ffprobe(name, COLOR_TAGS);
        assert_eq!(stated("out.mkv"), stated("in.mkv"));
    }
}

#[test]
fn ffv1_keeps_the_shape_of_one_inputs_pixels() {
    let folder = Folder::new();
    noise(&folder, "36x24", ("yuv420p", 8), "-vf setsar=4/3");
    folder.syncview("in.mkv --encoder ffv1 -o out.mkv");
    assert!(samples(&folder, "out.mkv") == samples(&folder, "in.mkv"));
    let shape = folder.ffprobe("out.mkv", "stream=width,sample_aspect_ratio");
    assert_eq!(shape, "36,4:3");
}

#[test]
fn y4m_and_png_hold_deep_samples() {
    let folder = Folder::new();
    for (format, wanted, name) in [
        (("yuv422p10le", 10), "yuv422p10le", "out.y4m"),
        (("gray16le", 16), "gray16le", "out.y4m"),
        (("gray16le", 16), "gray16be", "out.png"),
        (("gbrp16le", 16), "rgb48be", "out.png"),
    ] {
        noise(&folder, "32x18", format, "");
        folder.syncview(&format!("in.mkv --pix-fmt {wanted} -y -o {name}"));
        assert_eq!(folder.ffprobe(name, "stream=pix_fmt"), wanted);
        let expected = folder.ffmpeg(&format!("-i in.mkv -pix_fmt {wanted} -f rawvideo -"));
        assert!(samples(&folder, name) == expected, "{wanted}");
    }
}

#[test]
fn each_codec_keeps_hdr_in_a_format_that_suits_it() {
    let folder = Folder::new();
    black(&folder, HLG, "in.mkv");
    for (options, name, expected) in [
        ("--pix-fmt yuv420p10le", "a.mp4", "High 10,yuv420p10le"),
        ("--encoder libx265", "b.mp4", "Main 10,yuv420p10le"),
        (
            "--encoder libaom-av1 --crf 40",
            "c.webm",
            "Main,yuv420p10le",
        ),
        ("--encoder prores_ks", "d.mov", "HQ,yuv422p10le"),
        (
            "--encoder prores_ks --profile lt",
            "e.mkv",
            "LT,yuv422p10le",
        ),
        ("--encoder dnxhd", "f.mov", "DNXHR HQX,yuv422p10le"),
        (
            "--encoder dnxhd --pix-fmt yuv444p10",
            "g.mov",
            "DNXHR 444,yuv444p10le",
        ),
    ] {
        folder.syncview(&format!("in.mkv --backend cpu {options} -o {name}"));
        assert_eq!(folder.ffprobe(name, "stream=profile,pix_fmt"), expected);
        // A decoder believes a frame's own header over the container.
        let frames = folder.ffprobe(name, "frame=color_space");
        assert!(frames.starts_with("bt2020nc"), "{options}: {frames}");
        let tags = folder.ffprobe(name, COLOR_TAGS);
        assert_eq!(tags, "bt2020nc,arib-std-b67,bt2020", "{options}");
    }
}

#[test]
fn hdr_is_tone_mapped_in_8_bits_when_mixed_and_on_request() {
    let folder = Folder::new();
    black(&folder, HLG, "hlg.mkv");
    black(&folder, PQ, "pq.mkv");
    for (options, said) in [
        ("pq.mkv", "yuv420p10le, keeps it"),
        (
            "pq.mkv hlg.mkv --pix-fmt yuv420p10le",
            "not all HLG or all PQ",
        ),
        ("pq.mkv --pix-fmt yuv420p10le --sdr", "wrote"),
    ] {
        let report = folder.report(&format!("{options} --backend cpu -y -o out.mp4"));
        assert!(report.contains(said), "{report}");
        let tags = folder.ffprobe("out.mp4", COLOR_TAGS);
        assert_eq!(tags, "smpte170m,bt709,bt709");
    }
}

#[test]
fn labels_on_hdr_are_at_reference_white() {
    let folder = Folder::new();
    // BT.2408 has that at 58% of PQ and 75% of HLG.
    for (tags, white) in [(PQ, 0.58), (HLG, 0.75)] {
        black(&folder, tags, "in.mkv");
        for backend in BACKENDS {
            folder.syncview(&format!(
                "in.mkv --labels --size 640x360 --encoder ffv1 --backend {backend} -y -o out.mkv"
            ));
            let bytes = samples(&folder, "out.mkv");
            let luma = bytes.as_chunks().0[..640 * 360].iter().copied();
            let brightest = luma.map(u16::from_le_bytes).max().unwrap();
            let signal = (f64::from(brightest) - 64.0) / 876.0;
            let is_white = (white - 0.03..white + 0.005).contains(&signal);
            assert!(is_white, "{signal} on the {backend}");
        }
    }
}

#[test]
fn svt_av1_ends_whether_or_not_it_gets_a_picture() {
    let folder = Folder::new();
    black(&folder, PQ, "in.mkv");
    let export = "in.mkv --backend cpu --encoder libsvtav1";
    folder.failure(&format!("{export} --start 50 -o none.mp4"), 1);
    folder.syncview(&format!("{export} -o out.mp4"));
    assert_eq!(folder.names(), ["in.mkv", "out.mp4"]);
    assert_eq!(folder.ffprobe("out.mp4", "stream=pix_fmt"), "yuv420p10le");
}

#[test]
fn a_higher_crf_gives_a_smaller_file() {
    let folder = Folder::new();
    noise(&folder, "64x64", ("yuv420p", 8), "");
    for name in ["out.mp4", "out.webm"] {
        let [fine, coarse] = [10, 50].map(|crf| {
            folder.syncview(&format!("in.mkv --crf {crf} -y -o {name}"));
            folder.read(name).len()
        });
        assert!(coarse < fine, "{name}: {coarse} and {fine} bytes");
    }
}

#[test]
fn what_cannot_work_is_refused_before_an_input_is_opened() {
    let folder = Folder::new();
    for (options, status, said) in [
        ("--encoder prores_ks -o x.mp4", 1, "these can: .mov, .mkv"),
        ("--encoder prores_ks --crf 9 -o x.mov", 2, "with --profile"),
        (
            "--encoder prores_ks --pix-fmt yuv420p -o x.mov",
            2,
            "can as yuv422p10le",
        ),
        ("--encoder dnxhd --profile best -o x.mov", 2, "has dnxhr_hq"),
        (
            "--profile high --pix-fmt yuv444p -o x.mp4",
            2,
            "can as yuv420p;",
        ),
        ("--encoder ffv1 --profile hq -o x.mkv", 2, "no profile"),
        ("--pix-fmt nonsense -o x.y4m", 2, "can as yuv420p"),
        ("--crf 0 --profile high -o x.mp4", 2, "below 1"),
        ("--crf 52 -o x.mp4", 2, "to 51"),
        ("--crf 20.5 -o x.webm", 2, "whole number"),
        ("--crf 20 -o x.png", 2, "has no CRF"),
    ] {
        let report = folder.failure(&format!("absent.mp4 {options}"), status);
        assert!(report.contains(said), "{options}: {report}");
    }
    assert!(folder.names().is_empty());
}
