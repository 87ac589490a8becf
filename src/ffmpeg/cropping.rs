//! Margins that a container says are not to be shown.

use ffmpeg_next::{Stream, frame};

use super::{AvError, check, ffi, text};

/// Pixels to leave off each side of a stored picture.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Margins {
    pub top: u32,
    pub bottom: u32,
    pub left: u32,
    pub right: u32,
}

impl Margins {
    /// Those of a QuickTime clean aperture or of Matroska's cropping. FFmpeg reports them from
    /// version 7.1 on, and leaves it to its caller to apply them.
    pub fn of_stream(stream: &Stream<'_>) -> Self {
        for data in stream.side_data() {
            // The kind is known by its name, since older versions have no constant for it.
            // SAFETY: a kind's name is null or a static C string.
            let name = unsafe { text(ffi::av_packet_side_data_name(data.kind().into())) };
            if name == "Frame Cropping" {
                return Self::parse(data.data()).unwrap_or_default();
            }
        }
        Self::default()
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (numbers, _) = bytes.as_chunks();
        let [top, bottom, left, right] = numbers.first_chunk()?.map(u32::from_le_bytes);
        Some(Self {
            top,
            bottom,
            left,
            right,
        })
    }

    /// Takes them off a frame, without copying it. Fails if they would leave nothing.
    ///
    /// On a device, the left and the top are only noted, for whatever copies the frame.
    pub fn apply(self, frame: &mut frame::Video) -> Result<(), AvError> {
        if self == Self::default() {
            return Ok(());
        }
        // SAFETY: the frame is valid, and borrowed exclusively.
        let fields = unsafe { &mut *frame.as_mut_ptr() };
        fields.crop_top += self.top as usize;
        fields.crop_bottom += self.bottom as usize;
        fields.crop_left += self.left as usize;
        fields.crop_right += self.right as usize;
        apply_noted(frame)
    }
}

/// Takes off the margins that a frame itself has noted.
pub(super) fn apply_noted(frame: &mut frame::Video) -> Result<(), AvError> {
    let exactly = ffi::AV_FRAME_CROP_UNALIGNED as i32;
    // SAFETY: the frame is valid. FFmpeg checks the margins, and only moves its pointers within its
    // planes.
    check(unsafe { ffi::av_frame_apply_cropping(frame.as_mut_ptr(), exactly) })
}

#[cfg(test)]
mod tests {
    use ffmpeg_next::format::Pixel;

    use super::*;

    /// Top, bottom, left and right, as FFmpeg's `packet.h` lays them out.
    const STATED: [u8; 16] = [1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0];

    #[test]
    fn stated_margins_are_taken_off_each_side() {
        let mut frame = frame::Video::new(Pixel::GRAY8, 16, 10);
        let stride = frame.stride(0);
        frame.data_mut(0).fill(0);
        frame.data_mut(0)[stride + 3] = 99;

        Margins::parse(&STATED).unwrap().apply(&mut frame).unwrap();
        assert_eq!([frame.width(), frame.height()], [9, 7]);
        assert_eq!(frame.data(0)[0], 99);
    }

    #[test]
    fn margins_that_leave_nothing_are_refused() {
        let mut frame = frame::Video::new(Pixel::GRAY8, 7, 10);
        assert!(Margins::parse(&STATED).unwrap().apply(&mut frame).is_err());
        assert_eq!(Margins::parse(&STATED[..12]), None);
    }
}
