//! `syncview probe`: each input as it will be read.

mod json;
mod text;

use syncview::frame::{ColorModel, Matrix, Orientation, VideoFormat};
use syncview::{Extent, InputInfo, Link, Result, Session};

use crate::args::Probe;
use crate::console;

pub fn run(args: &Probe) -> Result<()> {
    let session = args.inputs.builder(args.inputs.list()?).open()?;
    let inputs = ProbedInput::all(&session)?;

    if args.json {
        console::print(format!("{}\n", json::report(&inputs)))
    } else {
        console::print(text::report(&inputs))
    }
}

/// All that is reported of one input.
struct ProbedInput<'a> {
    info: &'a InputInfo,
    /// `None` if the input can be read only once.
    extent: Option<Extent>,
    /// `None` unless the input is live.
    link: Option<Link>,
}

impl<'a> ProbedInput<'a> {
    fn all(session: &'a Session) -> Result<Vec<Self>> {
        // Links come first, because counting a file's frames takes long, and the report is to show
        // live inputs as they were when their other details were taken.
        let mut inputs = Vec::new();
        for (number, info) in session.inputs().enumerate() {
            inputs.push(Self {
                info,
                extent: None,
                link: session.link(number),
            });
        }
        for (number, input) in inputs.iter_mut().enumerate() {
            if let Some(index) = session.index(number) {
                log::debug!("input {number}: counting its frames");
                input.extent = Some(index.extent()?);
            }
        }
        Ok(inputs)
    }

    /// Why a live input gives no frames. Its other details are then only guesses.
    fn problem(&self) -> Option<&str> {
        self.link.as_ref()?.problem.as_deref()
    }
}

/// What stands a picture upright: a turn, and perhaps a swap of left and right after it.
struct Rotation {
    clockwise_degrees: u32,
    mirrored: bool,
}

impl Rotation {
    fn of(orientation: Orientation) -> Self {
        use Orientation::{
            FlipHorizontal, FlipVertical, Rotate90, Rotate180, Rotate270, Transpose, Transverse,
            Upright,
        };
        let clockwise_degrees = match orientation {
            Upright | FlipHorizontal => 0,
            Rotate90 | Transpose => 90,
            Rotate180 | FlipVertical => 180,
            Rotate270 | Transverse => 270,
        };
        let mirrored = matches!(
            orientation,
            FlipHorizontal | Transpose | FlipVertical | Transverse
        );
        Self {
            clockwise_degrees,
            mirrored,
        }
    }
}

/// A format's matrix, which has a meaning only for YUV.
fn yuv_matrix(format: &VideoFormat) -> Option<Matrix> {
    (format.pixels.model() == ColorModel::Yuv).then_some(format.color.matrix)
}
