//! Pictures that are stored turned or mirrored.

/// What has to be done to a stored picture to stand it upright.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Orientation {
    /// Nothing.
    #[default]
    Upright,
    /// A quarter turn clockwise.
    Rotate90,
    /// A half turn.
    Rotate180,
    /// A quarter turn anticlockwise.
    Rotate270,
    /// Swapping left and right.
    FlipHorizontal,
    /// Swapping top and bottom.
    FlipVertical,
    /// Mirroring about the diagonal from the top left.
    Transpose,
    /// Mirroring about the diagonal from the top right.
    Transverse,
}

impl Orientation {
    /// The turn that stands the picture upright, if any [mirroring](Self::is_mirrored) follows it.
    pub fn clockwise_degrees(self) -> u32 {
        match self {
            Self::Upright | Self::FlipHorizontal => 0,
            Self::Rotate90 | Self::Transpose => 90,
            Self::Rotate180 | Self::FlipVertical => 180,
            Self::Rotate270 | Self::Transverse => 270,
        }
    }

    /// Whether left and right are swapped after that turn.
    pub fn is_mirrored(self) -> bool {
        matches!(
            self,
            Self::FlipHorizontal | Self::Transpose | Self::FlipVertical | Self::Transverse
        )
    }

    /// Whether the upright picture's rows are stored columns.
    pub(crate) fn transposes(self) -> bool {
        matches!(
            self,
            Self::Rotate90 | Self::Rotate270 | Self::Transpose | Self::Transverse
        )
    }

    /// Whether the upright picture's x and y run against the stored axes that they follow.
    pub(crate) fn reverses(self) -> [bool; 2] {
        match self {
            Self::Upright | Self::Transpose => [false, false],
            Self::Rotate90 | Self::FlipHorizontal => [true, false],
            Self::Rotate270 | Self::FlipVertical => [false, true],
            Self::Rotate180 | Self::Transverse => [true, true],
        }
    }

    /// Swaps a pair, such as a width and a height, if the picture is stored on its side.
    ///
    /// That takes the pair from the stored axes to the upright ones, or back.
    pub fn turn<T>(self, [x, y]: [T; 2]) -> [T; 2] {
        if self.transposes() { [y, x] } else { [x, y] }
    }

    /// The stored column and row of a sample of the upright picture, whose width and height are
    /// `sides`.
    pub(crate) fn stored(self, upright: [u32; 2], sides: [u32; 2]) -> [u32; 2] {
        let mirrored = [0, 1].map(|axis| {
            if self.reverses()[axis] {
                sides[axis] - 1 - upright[axis]
            } else {
                upright[axis]
            }
        });
        self.turn(mirrored)
    }
}
