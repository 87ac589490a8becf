//! What stands for libvmaf in a build without it. No model can be loaded, so nothing else is run.

use std::ops::Range;

use super::VmafModel;
use crate::metrics::plane::PlanePair;
use crate::{Error, Result};

pub(super) enum Model {}

impl Model {
    pub fn load(_: &VmafModel) -> Result<Self> {
        let message = "this build has no VMAF; build syncview with its feature \"vmaf\"";
        Err(Error::usage(message))
    }

    pub fn min_side(&self) -> u32 {
        match *self {}
    }
}

pub(super) enum Pass {}

impl Pass {
    pub fn new(model: &Model) -> Result<Self> {
        match *model {}
    }

    pub fn read(&mut self, _: &[PlanePair<'_>], _: u32) -> Result<()> {
        match *self {}
    }

    pub fn scores(self, _: &Model, _: Range<u32>) -> Result<Vec<f64>> {
        match self {}
    }
}
