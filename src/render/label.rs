//! Text as layers: white characters on a dark, translucent plate.

#[cfg(feature = "ffmpeg")]
mod caption;

use std::collections::HashMap;

use ab_glyph::{Font, FontRef, PxScaleFont, ScaleFont};

use super::{Layer, Scene};
use crate::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};
use crate::geometry::round_down_to_even;
use crate::sync::State;
use crate::{Rect, Size, Time};

/// How much of the picture a label's plate hides, out of 255.
const PLATE_ALPHA: u8 = 160;

/// Text is sized so that this many line heights fit down its cell, and this many across it.
const LINE_HEIGHTS_DOWN: u32 = 26;
const LINE_HEIGHTS_ACROSS: u32 = 32;

/// The limits to that size, in pixels.
const MIN_LINE_HEIGHT: u32 = 12;
const MAX_LINE_HEIGHT: u32 = 96;

/// Writes labels onto scenes. Keep one between scenes: it remembers its glyphs and the last labels.
pub struct Labeller {
    font: FontRef<'static>,
    /// How much of each pixel of its box a character covers, by the character and the line height.
    glyphs: HashMap<(char, u32), Vec<u8>>,
    /// The last label that was drawn with each key.
    drawn: HashMap<usize, DrawnLabel>,
}

struct DrawnLabel {
    lines: Vec<String>,
    style: TextStyle,
    frame: VideoFrame,
}

/// The measures of a label, in pixels.
#[derive(Clone, Copy, PartialEq)]
struct TextStyle {
    line_height: u32,
    /// The gap between the cell's edge and the plate, and between the plate's edge and the text.
    margin: u32,
}

impl TextStyle {
    fn for_cell(cell: Rect) -> Self {
        let fitting = (cell.height / LINE_HEIGHTS_DOWN).min(cell.width / LINE_HEIGHTS_ACROSS);
        let line_height = round_down_to_even(fitting.clamp(MIN_LINE_HEIGHT, MAX_LINE_HEIGHT));
        Self {
            line_height,
            margin: round_down_to_even(line_height / 3),
        }
    }
}

impl Default for Labeller {
    fn default() -> Self {
        let font = FontRef::try_from_slice(epaint_default_fonts::HACK_REGULAR)
            .expect("the built-in font is valid");
        Self {
            font,
            glyphs: HashMap::new(),
            drawn: HashMap::new(),
        }
    }
}

impl std::fmt::Debug for Labeller {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Labeller").finish_non_exhaustive()
    }
}

impl Labeller {
    /// The second line of a label: a frame's own time and its number, if there is a frame, and the
    /// state unless the frame is simply new.
    pub fn describe(state: State, frame: Option<(Time, u64)>) -> String {
        match frame {
            Some((time, number)) if state == State::Fresh => format!("{time} #{number}"),
            Some((time, number)) => format!("{time} #{number} {state}"),
            None => state.to_string(),
        }
    }

    /// Adds a two-line label to a top corner of `cell`, sized to suit it.
    ///
    /// Lines that do not fit are cut short. A label that had the same `key` and text in the scene
    /// before is not drawn again.
    pub fn label(
        &mut self,
        scene: &mut Scene,
        key: usize,
        lines: [&str; 2],
        cell: Rect,
        on_the_right: bool,
    ) {
        self.label_picture(scene, key, lines, cell, cell, on_the_right);
    }

    /// The same, but in the corner of a `picture` within the cell if it fits there.
    pub(crate) fn label_picture(
        &mut self,
        scene: &mut Scene,
        key: usize,
        lines: [&str; 2],
        cell: Rect,
        picture: Rect,
        on_the_right: bool,
    ) {
        let Some(frame) = self.frame_for(key, &lines, cell) else {
            return;
        };
        let size = frame.format().size;
        let margin = TextStyle::for_cell(cell).margin;
        let fits = size.width + margin <= picture.width && size.height + margin <= picture.height;
        let area = if fits { picture } else { cell };
        let from_left = if on_the_right {
            area.width.saturating_sub(size.width + margin)
        } else {
            margin
        };

        let x = area.x.saturating_add_unsigned(from_left);
        let y = area.y.saturating_add_unsigned(margin);
        let rect = Rect::new(x, y, size.width, size.height);
        scene.layers.push(Layer::new(frame, rect).clip(cell));
    }

    /// Adds one line above `around`, or as near to that as it can be inside `cell`.
    #[cfg(feature = "ffmpeg")]
    pub(crate) fn tag(
        &mut self,
        scene: &mut Scene,
        key: usize,
        line: &str,
        around: Rect,
        cell: Rect,
    ) {
        let Some(frame) = self.frame_for(key, &[line], cell) else {
            return;
        };
        let size = frame.format().size;

        let max_x = round_down_to_even(cell.right().saturating_sub_unsigned(size.width));
        let x = around.x.min(max_x).max(cell.x);
        let y = around.y.saturating_sub_unsigned(size.height).max(cell.y);
        let rect = Rect::new(x, y, size.width, size.height);
        scene.layers.push(Layer::new(frame, rect).clip(cell));
    }

    /// The picture of some lines at a size that suits `cell`, or `None` if no text fits.
    fn frame_for(&mut self, key: usize, lines: &[&str], cell: Rect) -> Option<VideoFrame> {
        let style = TextStyle::for_cell(cell);
        let max_chars = self.max_chars(style, cell);
        let lines = lines.iter().map(|line| shorten(line, max_chars)).collect();
        self.kept_or_drawn(key, lines, style)
    }

    /// How many characters fit across a cell.
    fn max_chars(&self, style: TextStyle, cell: Rect) -> usize {
        // Each side has a margin outside the plate, and one inside it.
        let text_width = cell.width.saturating_sub(4 * style.margin);
        (text_width / self.glyph_size(style).width) as usize
    }

    fn kept_or_drawn(
        &mut self,
        key: usize,
        lines: Vec<String>,
        style: TextStyle,
    ) -> Option<VideoFrame> {
        if let Some(drawn) = self.drawn.get(&key)
            && drawn.lines == lines
            && drawn.style == style
        {
            return Some(drawn.frame.clone());
        }

        let frame = self.draw(&lines, style)?;
        let drawn = DrawnLabel {
            lines,
            style,
            frame: frame.clone(),
        };
        self.drawn.insert(key, drawn);
        Some(frame)
    }

    /// The box that each character takes; the font is monospaced.
    fn glyph_size(&self, style: TextStyle) -> Size {
        let font = self.font.as_scaled(style.line_height as f32);
        let advance = font.h_advance(font.glyph_id('0'));
        Size::new(advance.ceil() as u32, style.line_height)
    }

    fn draw(&mut self, lines: &[String], style: TextStyle) -> Option<VideoFrame> {
        let columns = lines.iter().map(|line| line.chars().count()).max()? as u32;
        if columns == 0 {
            return None;
        }
        let glyph_size = self.glyph_size(style);
        let width = (columns * glyph_size.width + 2 * style.margin).next_multiple_of(2);
        let height = lines.len() as u32 * style.line_height + style.margin;
        let size = Size::new(width, height);

        let mut picture = Picture::new(VideoFormat::new(size, PixelFormat::GRAY_ALPHA)).ok()?;
        let (gray, alpha) = picture.data_mut().split_at_mut(size.area() as usize);
        alpha.fill(PLATE_ALPHA);
        let mut plate = Plate {
            gray,
            alpha,
            width: width as usize,
        };

        for (row, line) in (0..).zip(lines) {
            let y = style.margin / 2 + row * style.line_height;
            for (column, character) in (0..).zip(line.chars()) {
                let x = style.margin + column * glyph_size.width;
                let coverage = self.glyph(character, glyph_size);
                plate.draw_glyph(coverage, glyph_size, x as usize, y as usize);
            }
        }
        Some(picture.into())
    }

    /// How much of each pixel of its box a character covers, row by row.
    fn glyph(&mut self, character: char, size: Size) -> &[u8] {
        let font = self.font.as_scaled(size.height as f32);
        self.glyphs
            .entry((character, size.height))
            .or_insert_with(|| rasterise(font, character, size))
    }
}

/// The two planes of a label that is being drawn.
struct Plate<'a> {
    gray: &'a mut [u8],
    alpha: &'a mut [u8],
    width: usize,
}

impl Plate<'_> {
    fn draw_glyph(&mut self, coverage: &[u8], size: Size, left: usize, top: usize) {
        for (y, row) in coverage.chunks_exact(size.width as usize).enumerate() {
            let row_start = (top + y) * self.width + left;
            for (x, &ink) in row.iter().enumerate() {
                if ink == 0 {
                    continue;
                }
                // White ink over the black plate makes one pixel with straight alpha.
                let ink = u32::from(ink);
                let alpha = ink + u32::from(PLATE_ALPHA) * (255 - ink) / 255;
                self.gray[row_start + x] = (ink * 255 / alpha) as u8;
                self.alpha[row_start + x] = alpha as u8;
            }
        }
    }
}

fn rasterise(font: PxScaleFont<&FontRef<'_>>, character: char, size: Size) -> Vec<u8> {
    let mut coverage = vec![0; size.area() as usize];
    let mut glyph = font.scaled_glyph(character);
    // A baseline between two pixels would blur the glyph.
    glyph.position.y = font.ascent().round();
    // A space has no outline.
    let Some(outline) = font.outline_glyph(glyph) else {
        return coverage;
    };

    let corner = outline.px_bounds().min;
    outline.draw(|x, y, ink| {
        // What lies left of or above the box wraps round, so one test cuts off all four sides.
        let x = x.wrapping_add_signed(corner.x as i32);
        let y = y.wrapping_add_signed(corner.y as i32);
        if x < size.width && y < size.height {
            coverage[(y * size.width + x) as usize] = (ink * 255.0) as u8;
        }
    });
    coverage
}

/// The line, or its start and an ellipsis if it is too long.
fn shorten(line: &str, max_chars: usize) -> String {
    if line.chars().count() <= max_chars {
        return line.to_owned();
    }
    if max_chars == 0 {
        return String::new();
    }
    line.chars().take(max_chars - 1).chain(['…']).collect()
}
