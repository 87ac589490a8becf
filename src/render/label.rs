//! Text as layers.

use std::collections::HashMap;

use ab_glyph::{Font, FontRef, ScaleFont};

use super::{Layer, Scene};
use crate::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};
use crate::sync::State;
use crate::{Rect, Size, Time};

/// How much of the picture a label's plate hides, out of 255.
const PLATE: u32 = 160;

/// Writes labels onto scenes. Keep one between scenes: it remembers its glyphs and the last labels.
pub struct Labeller {
    font: FontRef<'static>,
    /// Each character's coverage of its cell, by line height.
    glyphs: HashMap<(char, u32), Vec<u8>>,
    /// By key: the lines, their height and their picture.
    drawn: HashMap<usize, (Vec<String>, u32, VideoFrame)>,
}

impl Default for Labeller {
    fn default() -> Self {
        let font = FontRef::try_from_slice(epaint_default_fonts::HACK_REGULAR)
            .expect("the built-in font is sound");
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
    /// The second line of a label: a frame's own time and its number, if there is a frame, and the state.
    pub fn describe(state: State, frame: Option<(Time, u64)>) -> String {
        frame.map_or_else(
            || state.to_string(),
            |(time, number)| format!("{time} #{number} {state}"),
        )
    }

    /// Adds a two-line label to a top corner of `cell`, sized to suit it. Lines that do not fit are cut short. A label
    /// that had the same `key` and text in the scene before is not drawn again.
    pub fn label(
        &mut self,
        scene: &mut Scene,
        key: usize,
        lines: [&str; 2],
        cell: Rect,
        on_the_right: bool,
    ) {
        let Some((frame, margin)) = self.plate(key, &lines, cell) else {
            return;
        };
        let size = frame.format().size;
        let inset = if on_the_right {
            cell.width.saturating_sub(size.width + margin)
        } else {
            margin
        };
        let (x, y) = (
            cell.x.saturating_add_unsigned(inset),
            cell.y.saturating_add_unsigned(margin),
        );
        scene
            .layers
            .push(Layer::new(frame, Rect::new(x, y, size.width, size.height)).clip(cell));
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
        let Some((frame, _)) = self.plate(key, &[line], cell) else {
            return;
        };
        let size = frame.format().size;
        let x = around
            .x
            .min(cell.right().saturating_sub_unsigned(size.width) & !1)
            .max(cell.x);
        let y = around.y.saturating_sub_unsigned(size.height).max(cell.y);
        scene
            .layers
            .push(Layer::new(frame, Rect::new(x, y, size.width, size.height)).clip(cell));
    }

    /// The picture of some lines at a size that suits `cell`, and the margin that goes with it.
    fn plate(&mut self, key: usize, lines: &[&str], cell: Rect) -> Option<(VideoFrame, u32)> {
        let height = (cell.height / 26).min(cell.width / 32).clamp(12, 96) & !1;
        let margin = (height / 3) & !1;
        let room = (cell.width.saturating_sub(4 * margin) / self.cell(height).width) as usize;
        let lines: Vec<_> = lines.iter().map(|line| shorten(line, room)).collect();
        if self
            .drawn
            .get(&key)
            .is_none_or(|drawn| (&drawn.0, drawn.1) != (&lines, height))
        {
            let frame = self.draw(&lines, height, margin)?;
            self.drawn.insert(key, (lines, height, frame));
        }
        Some((self.drawn[&key].2.clone(), margin))
    }

    /// The room that each character takes; the font is monospaced.
    fn cell(&self, height: u32) -> Size {
        let font = self.font.as_scaled(height as f32);
        Size::new(font.h_advance(font.glyph_id('0')).ceil() as u32, height)
    }

    fn draw(&mut self, lines: &[String], height: u32, margin: u32) -> Option<VideoFrame> {
        let cell = self.cell(height);
        let columns = lines
            .iter()
            .map(|line| line.chars().count())
            .max()
            .filter(|&columns| columns > 0)? as u32;
        let size = Size::new(
            (columns * cell.width + 2 * margin).next_multiple_of(2),
            lines.len() as u32 * height + margin,
        );
        let mut picture = Picture::new(VideoFormat::new(size, PixelFormat::GRAY_ALPHA)).ok()?;
        let (gray, alpha) = picture.data_mut().split_at_mut(size.area() as usize);
        alpha.fill(PLATE as u8);
        for (row, line) in (0..).zip(lines) {
            for (column, character) in (0..).zip(line.chars()) {
                let corner =
                    (margin / 2 + row * height) * size.width + margin + column * cell.width;
                for (n, &ink) in (0..)
                    .zip(self.glyph(character, cell))
                    .filter(|(_, ink)| **ink > 0)
                {
                    let at = (corner + n / cell.width * size.width + n % cell.width) as usize;
                    // White ink over a black plate, as one straight-alpha pixel.
                    let cover = u32::from(ink) + PLATE * (255 - u32::from(ink)) / 255;
                    (gray[at], alpha[at]) = ((u32::from(ink) * 255 / cover) as u8, cover as u8);
                }
            }
        }
        Some(picture.into())
    }

    fn glyph(&mut self, character: char, cell: Size) -> &[u8] {
        let font = self.font.as_scaled(cell.height as f32);
        self.glyphs
            .entry((character, cell.height))
            .or_insert_with(|| {
                let mut coverage = vec![0; cell.area() as usize];
                let mut glyph = font.scaled_glyph(character);
                glyph.position.y = font.ascent().round();
                if let Some(outline) = font.outline_glyph(glyph) {
                    let corner = outline.px_bounds().min;
                    outline.draw(|x, y, ink| {
                        let (x, y) = (
                            x.wrapping_add_signed(corner.x as i32),
                            y.wrapping_add_signed(corner.y as i32),
                        );
                        if x < cell.width && y < cell.height {
                            coverage[(y * cell.width + x) as usize] = (ink * 255.0) as u8;
                        }
                    });
                }
                coverage
            })
    }
}

fn shorten(line: &str, room: usize) -> String {
    match line.chars().count() <= room {
        true => line.to_owned(),
        false => line
            .chars()
            .take(room.saturating_sub(1))
            .chain(['…'])
            .take(room)
            .collect(),
    }
}
