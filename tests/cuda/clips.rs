//! Clips for the stand-in for NVDEC, and what its log says of the bus.

use crate::support::Folder;

/// Neither side is a multiple of 16, so the decoder's surfaces are larger than the picture.
pub const WIDTH: usize = 202;
pub const HEIGHT: usize = 118;
pub const FRAMES: usize = 12;

/// The bytes that tell the kernel about one camera.
pub const DESCRIPTION_BYTES: usize = 264;

/// What the product says, once, when it has to copy.
pub const THROUGH_HOST: &str = "through host memory";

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

/// The bytes that have crossed the bus.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub to_device: usize,
    pub to_host: usize,
}

impl Traffic {
    pub fn in_log(lines: &[String]) -> Self {
        let mut traffic = Self::default();
        for line in lines {
            match line.rsplit_once(' ') {
                Some(("upload" | "pageable", bytes)) => {
                    traffic.to_device += bytes.parse::<usize>().unwrap();
                }
                Some(("cost: read", bytes)) => traffic.to_host += bytes.parse::<usize>().unwrap(),
                _ => {}
            }
        }
        traffic
    }
}

/// Checks that two results differ by no more than rounding.
#[track_caller]
pub fn assert_close(first: &[u8], second: &[u8]) {
    assert_eq!(first.len(), second.len());
    let differences = first.iter().zip(second).map(|(a, b)| a.abs_diff(*b));
    let largest = differences.max().unwrap();
    assert!(largest <= 1, "they differ by {largest}");
}
