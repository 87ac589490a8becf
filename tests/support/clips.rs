//! Clips whose frames show their own numbers, so that pairing can be read from any output's pixels.

use std::io::Write;
use std::ops::Range;
use std::process::Stdio;

use super::{Folder, Running, tools};

pub const WIDTH: usize = 128;
pub const HEIGHT: usize = 72;
/// FFmpeg's options for an ordinary H.264 file.
pub const H264: &str = "-c:v libx264 -preset veryfast -pix_fmt yuv420p";
/// A quarter turn, for [`Folder::orient`].
pub const CLOCKWISE: [i16; 4] = [0, 1, -1, 0];

/// A frame is a grid of black and white cells, which spell its number plus one in binary. So a
/// black picture is no number.
const CELLS_ACROSS: usize = 4;
const CELLS_DOWN: usize = 3;

/// The number of each tile's frame; `None` for background.
pub type Numbers = Vec<Option<u32>>;

fn numbered_frame(number: u32) -> Vec<u8> {
    let mut pixels = Vec::new();
    for y in 0..HEIGHT {
        for x in 0..WIDTH {
            let cell = y * CELLS_DOWN / HEIGHT * CELLS_ACROSS + x * CELLS_ACROSS / WIDTH;
            let is_lit = (number + 1) >> cell & 1 == 1;
            pixels.push(if is_lit { 255 } else { 0 });
        }
    }
    pixels
}

/// Reads such a frame's number from its brightness at points from 0 to 1 across and down.
pub fn read_number(brightness: impl Fn(f64, f64) -> u8) -> Option<u32> {
    let mut spelled = 0_u32;
    for cell in 0..CELLS_ACROSS * CELLS_DOWN {
        let x = ((cell % CELLS_ACROSS) as f64 + 0.5) / CELLS_ACROSS as f64;
        let y = ((cell / CELLS_ACROSS) as f64 + 0.5) / CELLS_DOWN as f64;
        if brightness(x, y) > 128 {
            spelled |= 1 << cell;
        }
    }
    spelled.checked_sub(1)
}

impl Folder {
    /// Encodes numbered frames. `output` is FFmpeg's options for them, and the file's name.
    pub fn clip(&self, numbers: Range<u32>, rate: &str, output: &str) {
        let pixels: Vec<u8> = numbers.flat_map(numbered_frame).collect();
        self.encode_grey(&pixels, &format!("-s {WIDTH}x{HEIGHT} -r {rate}"), output);
    }

    /// Encodes flat grey frames of 16x12 at 25 a second, without loss.
    pub fn levels(&self, levels: Range<u8>, name: &str) {
        let pixels: Vec<u8> = levels.flat_map(|level| [level; 16 * 12]).collect();
        self.encode_grey(&pixels, "-s 16x12", &format!("-c:v ffv1 {name}"));
    }

    fn encode_grey(&self, pixels: &[u8], input_options: &str, output: &str) {
        let words = format!("-v error -y -f rawvideo -pix_fmt gray {input_options} -i - {output}");
        let mut ffmpeg = Running::start(self.command("ffmpeg", &words).stdin(Stdio::piped()));
        let mut input = ffmpeg.0.stdin.take().unwrap();
        input.write_all(pixels).unwrap();
        drop(input);
        assert_eq!(ffmpeg.status(), Some(0), "ffmpeg {words}");
    }

    /// Makes an MP4 file that the stand-in for NVDEC can decode, with the very pixels of a Y4M
    /// file. That must be `yuv420p` or `yuv420p10le`, and of an even size.
    pub fn nvdec_clip(&self, y4m_name: &str, mp4_name: &str) {
        self.cropped_nvdec_clip(y4m_name, mp4_name, 0, 0);
    }

    /// The same, with even margins at the left and the top for a decoder to crop away. There are
    /// margins at the right and the bottom too, unless the sums are multiples of 16.
    pub fn cropped_nvdec_clip(&self, y4m_name: &str, mp4_name: &str, left: u32, top: u32) {
        let facts = self.ffprobe(y4m_name, "stream=pix_fmt,r_frame_rate");
        let (format, rate) = facts.split_once(',').unwrap();
        // FFmpeg 5.1 does not give 10-bit H.264 to NVDEC.
        let codec = if format == "yuv420p" { "h264" } else { "hevc" };

        let input = self.path(y4m_name);
        let stream_name = format!("{mp4_name}.{codec}");
        let stream = self.path(&stream_name);
        let arguments = [
            input.to_str().unwrap(),
            stream.to_str().unwrap(),
            &format!("--crop-left={left}"),
            &format!("--crop-top={top}"),
        ];
        tools::python(&format!("pcm_{codec}.py"), &arguments);
        // A bare stream has no times. The first option gives its durations, the second its stamps.
        let timing = format!("-framerate {rate} -r {rate}");
        self.ffmpeg(&format!("{timing} -i {stream_name} -c copy {mp4_name}"));
        std::fs::remove_file(stream).unwrap();
    }

    /// Copies an MP4 file, with the four numbers of its first track's display matrix that turn and
    /// mirror it. The bytes are patched because FFmpeg's options for this differ between versions.
    pub fn orient(&self, from: &str, matrix: [i16; 4], to: &str) {
        const MATRIX_IN_TRACK_HEADER: usize = 44;
        // The matrix is three rows of three 16.16 numbers. These are its upper left four.
        const PLACES_IN_MATRIX: [usize; 4] = [0, 4, 12, 16];

        let mut bytes = self.read(from);
        let header = bytes.windows(4).position(|word| word == b"tkhd").unwrap();
        let stored = &mut bytes[header + MATRIX_IN_TRACK_HEADER..];
        for (place, number) in PLACES_IN_MATRIX.into_iter().zip(matrix) {
            stored[place..][..2].copy_from_slice(&number.to_be_bytes());
        }
        self.write(to, bytes);
    }

    /// The numbers in each frame of a file that shows a row of tiles, as FFmpeg decodes it.
    pub fn numbers(&self, name: &str, tiles: usize) -> Vec<Numbers> {
        let width = tiles * WIDTH;
        let pixels = self.ffmpeg(&format!(
            "-i {name} -fps_mode passthrough -s {width}x{HEIGHT} -pix_fmt gray -f rawvideo -"
        ));
        let read_tile = |frame: &[u8], tile: usize| {
            read_number(|x, y| {
                let row = (y * HEIGHT as f64) as usize;
                let column = tile * WIDTH + (x * WIDTH as f64) as usize;
                frame[row * width + column]
            })
        };
        let read_frame = |frame| (0..tiles).map(|tile| read_tile(frame, tile)).collect();
        pixels.chunks(width * HEIGHT).map(read_frame).collect()
    }
}
