//! Finding where an input's frames are out of step with the reference's.

mod slip;

pub use slip::{Slip, SlipKind};
