//! The same 90 numbered frames at 30 a second, saved in every awkward way.

use crate::support::{CLOCKWISE, Folder, H264};

pub const FRAMES: u32 = 90;

/// Each file's name, and FFmpeg's options for encoding it. `{h264}` stands for H.264 with a
/// keyframe every 12 frames.
const ENCODED: &[(&str, &str)] = &[
    ("plain.mp4", "{h264}"),
    ("open-gop.mp4", "{h264} -x264-params open-gop=1:b-adapt=0"),
    ("open-gop.ts", "{h264} -x264-params open-gop=1:b-adapt=0"),
    ("refresh.mkv", "{h264} -bf 0 -x264-params intra-refresh=1"),
    ("interlaced.mp4", "{h264} -flags +ildct+ilme"),
    (
        "hevc.mp4",
        "-c:v libx265 -preset ultrafast -pix_fmt yuv420p10le -x265-params keyint=12:log-level=none",
    ),
    ("b-frames.avi", "{h264} -x264-params b-adapt=0"),
    ("mpeg4.avi", "-c:v mpeg4 -q:v 3 -bf 2 -g 12"),
    // With dozens of frames in one pack, FFmpeg puts some timestamps on the wrong frames.
    (
        "program.mpg",
        "-s 640x360 -c:v mpeg2video -q:v 3 -bf 2 -g 12 -packetsize 1024",
    ),
    ("raw.h264", "{h264} -x264-params b-adapt=0"),
    (
        "odd.webm",
        "-s 131x75 -c:v libvpx-vp9 -deadline realtime -g 12 -pix_fmt yuv420p",
    ),
    ("intra.mov", "-c:v mjpeg -pix_fmt yuvj422p"),
    ("uncompressed.y4m", "-pix_fmt yuv420p"),
    (
        "bottom-up.avi",
        "-c:v rawvideo -pix_fmt bgr24 -vf vflip -flipped_raw_rgb 1",
    ),
    ("anamorphic.mp4", "-vf scale=64:72,setsar=2 {h264}"),
    (
        "fragmented.mp4",
        "{h264} -movflags frag_keyframe+empty_moov",
    ),
];

/// Files whose packets are copied from those, with FFmpeg's options for that.
const COPIED: &[(&str, &str)] = &[
    ("rounded.mkv", "-i plain.mp4 -c copy"),
    ("flash.flv", "-i plain.mp4 -c copy"),
    ("late.ts", "-i plain.mp4 -c copy -output_ts_offset 1000"),
    // A transport stream's clock wraps after 95443.7 seconds.
    ("wraps.ts", "-i plain.mp4 -c copy -output_ts_offset 95441"),
    ("delayed.mp4", "-itsoffset 2 -i plain.mp4 -c copy"),
    ("from-raw.mp4", "-r 30 -i raw.h264 -c copy"),
    // In these two, a red picture comes first, and is not the track to read.
    (
        "cover.mp4",
        "-i red.png -i plain.mp4 -map 0 -map 1 -c copy -disposition:0 attached_pic",
    ),
    (
        "tracks.mkv",
        "-i red.mp4 -i plain.mp4 -map 0 -map 1 -c copy -disposition:0 0 -disposition:1 default",
    ),
];

/// Makes the files, and returns their names.
pub fn files(folder: &Folder) -> Vec<&'static str> {
    let h264 = format!("{H264} -g 12 -sc_threshold 0");
    let encode = |frames, name: &str, options: &str| {
        let options = options.replace("{h264}", &h264);
        folder.clip(frames, "30", &format!("{options} {name}"));
    };
    let mut names = Vec::new();

    for (name, options) in ENCODED {
        encode(0..FRAMES, name, options);
        names.push(*name);
    }

    folder.ffmpeg("-f lavfi -i color=red:s=64x64 -frames:v 1 red.png");
    folder.ffmpeg(&format!("-f lavfi -i color=red:s=64x64:d=1 {H264} red.mp4"));
    for (name, options) in COPIED {
        folder.ffmpeg(&format!("{options} {name}"));
        names.push(*name);
    }

    // These are stored turned or mirrored, with a matrix that undoes it.
    encode(0..FRAMES, "sideways.mp4", "-vf transpose=cclock {h264}");
    folder.orient("sideways.mp4", CLOCKWISE, "turned.mp4");
    encode(0..FRAMES, "mirror.mp4", "-vf hflip {h264}");
    folder.orient("mirror.mp4", [-1, 0, 0, 1], "mirrored.mp4");
    names.extend(["turned.mp4", "mirrored.mp4"]);

    // Two recordings end to end: the clock starts again, and size and format change.
    encode(0..40, "first.ts", "{h264}");
    encode(
        40..FRAMES,
        "second.ts",
        "-s 256x144 {h264} -pix_fmt yuv422p",
    );
    let joined = [folder.read("first.ts"), folder.read("second.ts")].concat();
    folder.write("joined.ts", joined);
    names.push("joined.ts");
    names
}
