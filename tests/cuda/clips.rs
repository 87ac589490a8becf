//! Clips for the stand-in for NVDEC.

use crate::support::Folder;

/// Neither side is a multiple of 16, so the decoder's surfaces are larger than the picture.
pub const WIDTH: usize = 202;
pub const HEIGHT: usize = 118;
pub const FRAMES: usize = 12;

/// Makes `NAME.y4m` from one of FFmpeg's sources in a pixel format, and `NAME.mp4` with the same
/// pixels.
pub fn make_clip(folder: &Folder, name: &str, source: &str, format: &str) {
    let source = format!("-f lavfi -i {source}=s={WIDTH}x{HEIGHT}:r=25");
    folder.ffmpeg(&format!(
        "{source} -frames {FRAMES} -pix_fmt {format} -strict -1 {name}.y4m"
    ));
    folder.nvdec_clip(&format!("{name}.y4m"), &format!("{name}.mp4"));
}

/// A folder with `a.mp4` in 8 bits and `b.mp4` in 10, in which every frame differs from the last.
pub fn two_clips() -> Folder {
    let folder = Folder::new();
    make_clip(&folder, "a", "testsrc2", "yuv420p");
    make_clip(&folder, "b", "testsrc", "yuv420p10le");
    folder
}
