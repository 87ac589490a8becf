//! The options that correct an input's pictures.

use clap::Args;
use syncview::{Crop, Flip, Input, RawFormat, Result, Rotation};

use super::inputs::{apply, numbered};

const HEADING: &str = "Corrections, in this order";

#[derive(Debug, Clone, Args)]
pub struct Corrections {
    /// Reads input N as frames without headers, as in 1920x1080:yuv420p; see also --input-rate
    #[arg(
        long,
        value_name = "N=WxH:FORMAT",
        value_parser = numbered::<RawFormat>,
        help_heading = HEADING
    )]
    pub raw: Vec<(usize, RawFormat)>,
    /// Makes a whole picture of the first field of each of input N's frames
    #[arg(long, value_name = "N", help_heading = HEADING)]
    pub deinterlace: Vec<usize>,
    /// Keeps W by H pixels of input N's upright picture, X from the left and Y from the top
    #[arg(long, value_name = "N=W:H:X:Y", value_parser = numbered::<Crop>, help_heading = HEADING)]
    pub crop: Vec<(usize, Crop)>,
    /// Turns input N clockwise by 90, 180 or 270 degrees
    #[arg(
        long,
        value_name = "N=DEGREES",
        value_parser = numbered::<Rotation>,
        help_heading = HEADING
    )]
    pub rotate: Vec<(usize, Rotation)>,
    /// Swaps input N's left and right (h), or its top and bottom (v)
    #[arg(long, value_name = "N=h|v", value_parser = numbered::<Flip>, help_heading = HEADING)]
    pub flip: Vec<(usize, Flip)>,
    /// Passes input N through FFmpeg's filters, which must give one frame for each frame
    #[arg(long, value_name = "N=GRAPH", value_parser = numbered::<String>, help_heading = HEADING)]
    pub filter: Vec<(usize, String)>,
}

impl Corrections {
    /// Gives each input its own.
    pub(super) fn apply_to(&self, inputs: &mut [Input]) -> Result<()> {
        let deinterlace: Vec<_> = self.deinterlace.iter().map(|&it| (it, true)).collect();
        apply(inputs, "--raw", &self.raw, Input::raw)?;
        apply(inputs, "--deinterlace", &deinterlace, Input::deinterlace)?;
        apply(inputs, "--crop", &self.crop, Input::crop)?;
        apply(inputs, "--rotate", &self.rotate, Input::rotate)?;
        apply(inputs, "--flip", &self.flip, Input::flip)?;
        apply(inputs, "--filter", &self.filter, Input::filter)
    }
}
