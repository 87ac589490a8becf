//! What `compare` gives for a ladder of encodes: VMAF, sizes, statistics, limits, the plot, and the
//! picture that an encode shares with its reference.

use serde_json::{Value, json};

use crate::support::tools::{ffmpeg_with_vmaf, footage};
use crate::support::{Folder, H264, SYNCVIEW};

/// A folder with `a.y4m`: this many frames of real footage at 176x144, after these filters.
fn with_reference(frames: u32, filters: &str) -> Folder {
    let folder = Folder::new();
    let footage = footage("carphone_pristine.mp4");
    folder.ffmpeg(&format!(
        "-stream_loop -1 -i {} -frames {frames} -vf setsar=1,{filters} -strict -1 a.y4m",
        footage.display()
    ));
    folder
}

fn reports(folder: &Folder, words: &str) -> Vec<Value> {
    let lines = folder.json(&format!("compare {words} --json"));
    lines[0]["inputs"].as_array().unwrap().clone()
}

fn assert_near(measured: &Value, expected: f64, tolerance: f64, case: &str) {
    let measured = measured.as_f64().unwrap();
    let is_near = (measured - expected).abs() <= tolerance;
    assert!(is_near, "{case}: {measured} against {expected}");
}

/// The log of FFmpeg's libvmaf filter on `encode`, after `filters`, against `a.y4m`.
fn libvmaf_log(folder: &Folder, encode: &str, filters: &str, model: &str) -> Value {
    // FFmpeg pairs by time, so the frames are stamped with their numbers.
    let by_number = "settb=1,setpts=N";
    let graph =
        format!("[0]{by_number},{filters}[b];[1]{by_number}[a];[b][a]libvmaf=model='{model}'");
    log_of(folder, &format!("-i {encode} -i a.y4m"), &graph)
}

/// The log of a graph that ends in options of the libvmaf filter.
fn log_of(folder: &Folder, inputs: &str, graph: &str) -> Value {
    let words = format!("{inputs} -lavfi {graph}:log_fmt=json:log_path=log.json -f null -");
    folder.run(&ffmpeg_with_vmaf(), &words);
    serde_json::from_str(&folder.text("log.json")).unwrap()
}

const DEFAULT_MODEL: &str = "version=vmaf_v0.6.1";

fn mean_vmaf(log: &Value) -> f64 {
    log["pooled_metrics"]["vmaf"]["mean"].as_f64().unwrap()
}

#[test]
fn each_model_gives_ffmpegs_vmaf() {
    let folder = with_reference(6, "null");
    folder.ffmpeg(&format!("-i a.y4m -vf unsharp {H264} -crf 38 b.mp4"));
    for (name, model) in [
        ("", DEFAULT_MODEL),
        ("=4k", "version=vmaf_4k_v0.6.1"),
        ("=neg", "version=vmaf_v0.6.1neg"),
        ("=vmaf_4k_v0.6.1neg", "version=vmaf_4k_v0.6.1neg"),
        ("=phone", "version=vmaf_v0.6.1\\:enable_transform=true"),
    ] {
        let report = &reports(&folder, &format!("--vmaf{name} a.y4m b.mp4"))[0];
        let expected = mean_vmaf(&libvmaf_log(&folder, "b.mp4", "null", model));
        assert_near(&report["vmaf"], expected, 0.01, name);
    }
}

#[test]
fn other_sizes_and_depths_give_ffmpegs_vmaf() {
    for (reference, encode, deeper) in [
        ("yuv420p", "yuv420p -s 118x96", "yuv420p"),
        ("yuv420p10le", "yuv420p10le", "yuv420p10le"),
        ("yuv422p10le", "yuv420p -s 88x72", "yuv422p10le"),
        ("yuv420p", "yuv420p10le -s 118x96", "yuv420p10le"),
    ] {
        let folder = with_reference(4, &format!("format={reference}"));
        folder.ffmpeg(&format!("-i a.y4m -c:v libx264 -pix_fmt {encode} b.mkv"));
        let report = &reports(&folder, "a.y4m b.mkv --vmaf")[0];

        let filters = format!("scale=176:144:flags=bicubic,format={deeper}");
        let expected = mean_vmaf(&libvmaf_log(&folder, "b.mkv", &filters, DEFAULT_MODEL));
        assert_near(&report["vmaf"], expected, 0.01, encode);
    }
}

#[test]
fn grey_and_rgb_have_about_the_vmaf_of_ffmpegs_luma() {
    let folder = with_reference(3, "null");
    for format in ["gray", "rgb24"] {
        let lossless = format!("-pix_fmt {format} -c:v png");
        folder.ffmpeg(&format!(
            "-i a.y4m {lossless} sharp.mkv -vf boxblur=1 {lossless} soft.mkv"
        ));
        let report = &reports(&folder, "sharp.mkv soft.mkv --vmaf")[0];

        let graph = "[0]format=yuv444p[b];[1]format=yuv444p[a];[b][a]libvmaf";
        let log = log_of(
            &folder,
            "-i soft.mkv -i sharp.mkv",
            &format!("{graph}=n_threads=1"),
        );
        assert_near(&report["vmaf"], mean_vmaf(&log), 0.1, format);
    }
}

#[test]
fn every_frame_of_a_long_video_has_ffmpegs_vmaf() {
    // libvmaf is given a video in stretches, and this has three.
    let folder = with_reference(520, "scale=64:48");
    folder.ffmpeg(&format!("-i a.y4m {H264} -crf 32 b.mp4"));
    let report = &reports(&folder, "a.y4m b.mp4 --vmaf --csv pairs.csv")[0];
    let log = libvmaf_log(&folder, "b.mp4", "null", DEFAULT_MODEL);

    let csv = folder.text("pairs.csv");
    let mut cells = csv.lines().map(|row| row.rsplit(',').next().unwrap());
    assert_eq!(cells.next(), Some("vmaf"));
    let scores: Vec<f64> = cells.map(|cell| cell.parse().unwrap()).collect();
    assert_eq!(scores.len(), 520);
    for (number, score) in scores.into_iter().enumerate() {
        let expected = &log["frames"][number]["metrics"]["vmaf"];
        assert_near(expected, score, 0.01, &format!("frame {number}"));
    }
    for name in ["min", "harmonic_mean"] {
        let expected = log["pooled_metrics"]["vmaf"][name].as_f64().unwrap();
        assert_near(&report["statistics"]["vmaf"][name], expected, 0.01, name);
    }
}

/// A model with one feature, whose score is 42 whatever that is.
fn constant_model(feature: &str) -> String {
    let machine = "svm_type nu_svr\nkernel_type rbf\ngamma 0\nnr_class 2\ntotal_sv 1\nrho -40\n\
                   SV\n2 1:1 \n";
    let model = json!({"model_dict": {
        "model": machine,
        "model_type": "LIBSVMNUSVR",
        "norm_type": "linear_rescale",
        "feature_names": [feature],
        "slopes": [1, 1],
        "intercepts": [0, 0],
    }});
    model.to_string()
}

#[test]
fn a_model_can_be_a_file_and_libvmaf_prints_nothing() {
    let folder = with_reference(2, "null");
    folder.write(
        "own.json",
        constant_model("VMAF_integer_feature_adm2_score"),
    );
    let report = &reports(&folder, "a.y4m a.y4m --vmaf=own.json")[0];
    assert_eq!(report["vmaf"], 42.0);

    folder.write("empty.json", r#"{"model_dict": {}}"#);
    folder.write("odd.json", constant_model("sharpness"));
    folder.ffmpeg("-i a.y4m -s 32x26 tiny.y4m");
    for (words, status, cause) in [
        ("a.y4m --vmaf=absent.json", 1, "absent.json: cannot be read"),
        ("a.y4m --vmaf=empty.json", 1, "is not a VMAF model"),
        (
            "a.y4m --vmaf=odd.json",
            2,
            "features that this libvmaf lacks",
        ),
        ("a.y4m --vmaf=vmaf_v9", 2, "write one of default, 4k"),
        ("tiny.y4m --vmaf", 1, "at least 40 pixels"),
        ("a.y4m --vmaf=vmaf_v1.0.16_3d0h", 1, "at least 320 pixels"),
    ] {
        let message = folder.failure(&format!("compare {words} a.y4m"), status);
        assert!(message.contains(cause), "{message}");
        assert_eq!(message.lines().count(), 1, "{message}");
    }
}

#[test]
fn the_size_is_that_of_the_video_track() {
    let folder = with_reference(20, "fps=25");
    folder.ffmpeg(&format!("-i a.y4m -f lavfi -i sine=d=2 {H264} b.mp4"));
    folder.ffmpeg("-i b.mp4 -c copy b.mkv -c copy b.ts");

    for name in ["b.mp4", "b.mkv", "b.ts"] {
        let words = format!("-v error -select_streams v -show_packets -of json {name}");
        let listing: Value = serde_json::from_slice(&folder.run("ffprobe", &words).stdout).unwrap();
        let packets = listing["packets"].as_array().unwrap().iter();
        let sizes = packets.map(|packet| packet["size"].as_str().unwrap().parse::<u64>().unwrap());
        let bytes: u64 = sizes.sum();

        // The whole track counts, however little of it is measured.
        let report = &reports(&folder, &format!("a.y4m {name} --duration 2f"))[0];
        assert_eq!(report["bytes"], bytes, "{name}");
        assert_near(&report["bitrate"], bytes as f64 * 8.0 / 0.8, 1.0, name);
    }
}

#[test]
fn the_statistics_are_numpys_and_limits_set_the_status() {
    let folder = with_reference(30, "null");
    folder.ffmpeg(&format!(
        "-i a.y4m {H264} -crf 10 good.mp4 {H264} -crf 45 bad.mp4"
    ));
    let report = &reports(&folder, "a.y4m bad.mp4 --csv pairs.csv")[0];
    folder.write("report.json", report.to_string());
    folder.numpy(
        "rows = np.genfromtxt('pairs.csv', delimiter=',', names=True)
         found = json.load(open('report.json'))['statistics']
         assert sorted(found) == ['psnr', 'psnr_y', 'ssim', 'ssim_y']
         figures = lambda v: [*np.percentile(v, [0, 1, 5]), 1 / np.mean(1 / (v + 1)) - 1]
         ours = [[found[k][s] for s in ['min', 'p1', 'p5', 'harmonic_mean']] for k in found]
         np.testing.assert_allclose(ours, [figures(rows[k]) for k in found], rtol=5e-5)",
    );

    let ladder = "compare a.y4m good.mp4 bad.mp4";
    let table = folder.syncview(&format!(
        "{ladder} --fail-under psnr=15 --fail-under ssim.min=0"
    ));
    assert!(
        table.contains("kbit/s") && table.contains("1st percentile"),
        "{table}"
    );

    // A limit on VMAF has that measured.
    let words = format!("{ladder} --fail-under vmaf.p5=85 --fail-under psnr=15 --json");
    let output = folder.command(SYNCVIEW, &words).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(message.contains("bad.mp4: vmaf.p5 is "), "{message}");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["inputs"][0]["shortfalls"], json!([]));
    let bad = &report["inputs"][1];
    let value = &bad["statistics"]["vmaf"]["p5"];
    assert_eq!(
        bad["shortfalls"],
        json!([{"name": "vmaf.p5", "limit": 85.0, "value": value}])
    );

    for limit in ["psnr", "psnr=high", "psnr=nan", "sharpness=3", "psnr.max=3"] {
        folder.failure(&format!("{ladder} --fail-under {limit}"), 2);
    }
}

#[test]
fn the_plot_dips_at_the_bad_frame() {
    let folder = with_reference(21, "null");
    folder.ffmpeg("-i a.y4m -vf noise=alls=3,boxblur=4:enable=eq(n\\,15) b.y4m");
    folder.syncview("compare a.y4m b.y4m --plot quality.png");

    // The lowest pixel of the first input's blue in the first panel is three quarters along.
    let pixels =
        folder.ffmpeg("-i quality.png -vf crop=1170:300:80:0 -pix_fmt rgb24 -f rawvideo -");
    let is_blue = |pixel: &[u8]| pixel[0] < 120 && pixel[2] > 230;
    let lowest = pixels.chunks(3).rposition(is_blue).unwrap();
    assert!((lowest % 1170).abs_diff(1170 * 3 / 4) < 4, "{lowest}");

    let message = folder.failure("compare a.y4m b.y4m --plot quality.png", 1);
    assert!(message.contains("already exists"), "{message}");
    let message = folder.failure("compare a.y4m b.y4m --plot quality.jpg", 2);
    assert!(message.contains("must end in .png"), "{message}");
}

#[test]
fn bars_and_crops_are_left_out() {
    // It begins in black, where nothing can be found.
    let folder = with_reference(6, "fade=in:1:3");
    for (filter, conversion) in [
        ("pad=176:200:0:28", "cropped to 176:144:0:28"),
        ("pad=256:144:10:0", "cropped to 176:144:10:0"),
        ("pad=220:180:22:18", "cropped to 176:144:22:18"),
        ("crop=176:100", "the reference cropped to 176:100:0:22"),
        ("crop=120:100:40:6", "the reference cropped to 120:100:40:6"),
    ] {
        folder.ffmpeg(&format!("-i a.y4m -vf {filter} b.y4m"));
        let report = &reports(&folder, "a.y4m b.y4m")[0];
        assert_eq!(report["conversions"], json!([conversion]), "{filter}");
        assert_eq!(report["identical"], true, "{filter}");
    }
}

#[test]
fn bars_that_cover_the_picture_are_left_out_of_both() {
    let folder = with_reference(30, "null");
    let matte = "crop=176:104,pad=176:144:0:20";
    let without_frame_20 = "select=n-20,setpts=N/FRAME_RATE/TB";
    folder.ffmpeg(&format!("-i a.y4m -vf {matte},{without_frame_20} b.y4m"));
    let report = &reports(&folder, "a.y4m b.y4m --by content")[0];
    let expected = json!([
        "cropped to 176:104:0:20",
        "the reference cropped to 176:104:0:20"
    ]);
    assert_eq!(report["conversions"], expected);
    assert_eq!(report["slips"][0]["reference_frame"], 20);
    assert_eq!(report["identical"], true);

    // Black over one edge is damage, and bars that the reference has too are its picture.
    folder.ffmpeg("-i a.y4m -vf crop=176:124:0:0,pad=176:144:0:0 damaged.y4m");
    folder.ffmpeg(&format!("-i b.y4m {H264} -crf 30 c.mp4"));
    for inputs in ["a.y4m damaged.y4m", "b.y4m c.mp4"] {
        assert_eq!(reports(&folder, inputs)[0]["conversions"], json!([]));
    }
}

#[test]
fn a_dim_first_picture_does_not_move_a_crop() {
    let folder = with_reference(40, "fade=in:0:25");
    for crf in [28, 30, 33, 38] {
        let encode = format!("-vf crop=132:144:30:0 -c:v libx264 -crf {crf}");
        folder.ffmpeg(&format!("-y -i a.y4m {encode} b.mp4"));
        let conversions = &reports(&folder, "a.y4m b.mp4")[0]["conversions"];
        assert_eq!(conversions[0], "the reference cropped to 132:144:30:0");
    }
}

#[test]
fn slips_are_found_in_a_shared_picture_that_is_not_the_middle() {
    let folder = with_reference(40, "fade=in:0:5");
    let without_frame_20 = "select=n-20,setpts=N/FRAME_RATE/TB";
    for part in ["crop=176:120:0:0", "crop=120:100:56:44", "pad=256:144:0:0"] {
        folder.ffmpeg(&format!("-y -i a.y4m -vf {part},{without_frame_20} b.y4m"));
        for options in ["--by time", "--by frame", "--by content", "--start 10f"] {
            let report = &reports(&folder, &format!("a.y4m b.y4m {options}"))[0];
            let slips = report["slips"].as_array().unwrap();
            assert_eq!(slips.len(), 1, "{part} {options}: {slips:?}");
            assert_eq!(slips[0]["reference_frame"], 20, "{part} {options}");
        }

        let report = &reports(&folder, "a.y4m b.y4m --by content --start 10f")[0];
        assert_eq!(report["identical"], true, "{part}");
    }
}

#[test]
fn slips_are_found_in_the_corner_of_a_reference_that_is_stored_turned() {
    let folder = with_reference(30, "null");
    let turned = "a.y4m b.y4m --rotate 0=90";
    let filters = "transpose=clock,crop=100:120:0:0,select=n-20,setpts=N/FRAME_RATE/TB";
    folder.ffmpeg(&format!("-i a.y4m -vf {filters} b.y4m"));
    let report = &reports(&folder, &format!("{turned} --by content"))[0];
    assert_eq!(report["slips"][0]["reference_frame"], 20);
    assert_eq!(report["identical"], true);
}

#[test]
fn slips_are_found_in_a_pipe_that_is_cropped_off_centre() {
    let folder = with_reference(40, "null");
    let without_frame_3 = "select=n-3,setpts=N/FRAME_RATE/TB";
    folder.ffmpeg(&format!(
        "-i a.y4m -vf crop=176:120:0:0,{without_frame_3} b.y4m"
    ));
    let encode = std::fs::File::open(folder.path("b.y4m")).unwrap();
    let mut command = folder.command(SYNCVIEW, "compare a.y4m - --json");
    let output = command.stdin(encode).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let expected = json!([{"kind": "dropped", "reference_frame": 3, "frames": 1}]);
    assert_eq!(report["inputs"][0]["slips"], expected);
}

#[test]
fn an_encode_that_lies_on_its_side_is_refused_with_the_turn_that_mends_it() {
    let folder = with_reference(3, "scale=256:144,setsar=1");
    folder.ffmpeg("-i a.y4m -vf transpose=cclock b.y4m");
    let message = folder.failure("compare a.y4m b.y4m", 1);
    assert!(message.contains("--rotate 1=90"), "{message}");
    let report = &reports(&folder, "a.y4m b.y4m --rotate 1=90")[0];
    assert_eq!(report["identical"], true);
}

#[test]
fn limits_warn_of_an_encode_that_was_cut_short() {
    let folder = with_reference(10, "null");
    folder.ffmpeg("-i a.y4m -frames 4 b.y4m");
    let report = folder.report("compare a.y4m b.y4m --fail-under psnr=30");
    assert!(report.contains("b.y4m has no pair in 6 sets"), "{report}");
}

#[test]
fn a_scaled_and_letterboxed_encode_has_the_vmaf_of_its_picture() {
    let folder = with_reference(4, "null");
    let letterbox = "scale=128:104,setsar=1,pad=128:128:0:12";
    folder.ffmpeg(&format!("-i a.y4m -vf {letterbox} {H264} -crf 33 b.mp4"));
    let report = &reports(&folder, "a.y4m b.mp4 --vmaf")[0];
    assert_eq!(report["conversions"][0], "cropped to 128:104:0:12");

    let filters = "crop=128:104:0:12,scale=176:144:flags=bicubic";
    let expected = mean_vmaf(&libvmaf_log(&folder, "b.mp4", filters, DEFAULT_MODEL));
    assert_near(&report["vmaf"], expected, 0.01, letterbox);
}

#[test]
fn bars_that_bleed_into_a_poor_encode_do_not_move_its_picture() {
    let folder = Folder::new();
    let footage = footage("bikes.mp4");
    folder.ffmpeg(&format!("-i {} -frames 1 a.y4m", footage.display()));
    let letterbox = "scale=426:182,pad=426:240:0:30";
    folder.ffmpeg(&format!("-i a.y4m -vf {letterbox} {H264} -crf 36 b.mp4"));
    let report = &reports(&folder, "a.y4m b.mp4")[0];
    assert_eq!(report["conversions"][0], "cropped to 426:182:0:30");
}

#[test]
fn a_squeezed_picture_is_measured_whole_and_an_unknown_one_is_refused() {
    let folder = with_reference(2, "null");
    // These are anamorphic, the same without its tag, and rounded.
    for filter in [
        "scale=88:144",
        "scale=88:144,setsar=1",
        "scale=118:96,setsar=1",
    ] {
        folder.ffmpeg(&format!("-i a.y4m -vf {filter} {H264} b.mp4"));
        let conversions = &reports(&folder, "a.y4m b.mp4")[0]["conversions"];
        assert_eq!(conversions.as_array().unwrap().len(), 1, "{conversions}");
        assert!(conversions[0].as_str().unwrap().starts_with("scaled from"));
    }

    folder.ffmpeg("-i a.y4m -vf crop=88:44,scale=176:88 zoomed.y4m");
    let message = folder.failure("compare a.y4m zoomed.y4m", 1);
    assert!(message.contains("--crop 1=W:H:X:Y"), "{message}");
    let report = &reports(&folder, "a.y4m zoomed.y4m --crop 0=88:44:44:50")[0];
    assert!(report["psnr"].as_f64().unwrap() > 35.0, "{report}");
}
