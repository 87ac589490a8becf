//! The same 90 numbered frames at 30 a second, saved in every awkward way.

use crate::support::{CLOCKWISE, Folder, H264};

pub const FRAMES: u32 = 90;

/// Makes the files, and returns their names.
pub fn files(folder: &Folder) -> Vec<&'static str> {
    let h264 = format!("{H264} -g 12 -sc_threshold 0");
    let mut names = Vec::new();
    let mut encode = |name: &'static str, options: &str| {
        folder.clip(0..FRAMES, "30", &format!("{options} {name}"));
        names.push(name);
    };
    encode("plain.mp4", &h264);
    encode(
        "open-gop.mp4",
        &format!("{h264} -x264-params open-gop=1:b-adapt=0"),
    );
    encode(
        "open-gop.ts",
        &format!("{h264} -x264-params open-gop=1:b-adapt=0"),
    );
    encode(
        "refresh.mkv",
        &format!("{h264} -bf 0 -x264-params intra-refresh=1"),
    );
    encode("interlaced.mp4", &format!("{h264} -flags +ildct+ilme"));
    encode(
        "hevc.mp4",
        "-c:v libx265 -preset ultrafast -pix_fmt yuv420p10le -x265-params keyint=12:log-level=none",
    );
    encode("b-frames.avi", &format!("{h264} -x264-params b-adapt=0"));
    encode("mpeg4.avi", "-c:v mpeg4 -q:v 3 -bf 2 -g 12");
    // With dozens of frames in one pack, FFmpeg puts some timestamps on the wrong frames.
    encode(
        "program.mpg",
        "-s 640x360 -c:v mpeg2video -q:v 3 -bf 2 -g 12 -packetsize 1024",
    );
    encode("raw.h264", &format!("{h264} -x264-params b-adapt=0"));
    encode(
        "odd.webm",
        "-s 131x75 -c:v libvpx-vp9 -deadline realtime -g 12 -pix_fmt yuv420p",
    );
    encode("intra.mov", "-c:v mjpeg -pix_fmt yuvj422p");
    encode("uncompressed.y4m", "-pix_fmt yuv420p");
    encode(
        "bottom-up.avi",
        "-c:v rawvideo -pix_fmt bgr24 -vf vflip -flipped_raw_rgb 1",
    );
    encode(
        "anamorphic.mp4",
        &format!("-vf scale=64:72,setsar=2 {h264}"),
    );
    encode(
        "fragmented.mp4",
        &format!("{h264} -movflags frag_keyframe+empty_moov"),
    );

    let mut copy = |name: &'static str, words: &str| {
        folder.ffmpeg(&format!("{words} {name}"));
        names.push(name);
    };
    copy("rounded.mkv", "-i plain.mp4 -c copy");
    copy("flash.flv", "-i plain.mp4 -c copy");
    copy("late.ts", "-i plain.mp4 -c copy -output_ts_offset 1000");
    copy("wraps.ts", "-i plain.mp4 -c copy -output_ts_offset 95441");
    copy("delayed.mp4", "-itsoffset 2 -i plain.mp4 -c copy");
    copy("from-raw.mp4", "-r 30 -i raw.h264 -c copy");
    folder.clip(
        0..FRAMES,
        "30",
        &format!("-vf transpose=cclock {h264} sideways.mp4"),
    );
    folder.orient("sideways.mp4", CLOCKWISE, "turned.mp4");
    folder.clip(0..FRAMES, "30", &format!("-vf hflip {h264} mirror.mp4"));
    folder.orient("mirror.mp4", [-1, 0, 0, 1], "mirrored.mp4");
    folder.ffmpeg("-f lavfi -i color=red:s=64x64 -frames:v 1 cover.png");
    copy(
        "cover.mp4",
        "-i cover.png -i plain.mp4 -map 0 -map 1 -c copy -disposition:0 attached_pic",
    );
    folder.ffmpeg(&format!("-f lavfi -i color=red:s=64x64:d=1 {H264} red.mp4"));
    copy(
        "tracks.mkv",
        "-i red.mp4 -i plain.mp4 -map 0 -map 1 -c copy -disposition:0 0 -disposition:1 default",
    );

    // Two recordings end to end: the clock starts again, and size and format change.
    folder.clip(0..40, "30", &format!("{h264} first.ts"));
    folder.clip(
        40..FRAMES,
        "30",
        &format!("-s 256x144 {h264} -pix_fmt yuv422p second.ts"),
    );
    folder.write(
        "joined.ts",
        [folder.read("first.ts"), folder.read("second.ts")].concat(),
    );
    names.extend(["turned.mp4", "mirrored.mp4", "joined.ts"]);
    names
}
