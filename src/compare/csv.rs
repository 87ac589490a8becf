//! The CSV file of every pair's figures.

use std::fmt;
use std::io::{self, BufWriter, Write};

use super::PairScore;
use crate::{Destination, Result};

const HEADER: &str = "set,time_ns,input,reference_frame,frame,psnr_y,psnr,ssim_y,ssim";

pub(super) struct PairCsv {
    // This comes first, so that the file is closed before an unfinished destination removes it.
    file: BufWriter<Box<dyn Write + Send>>,
    destination: Destination,
}

impl PairCsv {
    pub fn create(destination: Destination, has_vmaf: bool) -> Result<Self> {
        let file = BufWriter::new(destination.writer()?);
        let mut csv = Self { file, destination };
        let vmaf = if has_vmaf { ",vmaf" } else { "" };
        csv.write_line(format_args!("{HEADER}{vmaf}"))?;
        Ok(csv)
    }

    /// Every cell is a number, so none needs quoting.
    pub fn write(&mut self, pair: &PairScore) -> Result<()> {
        let vmaf = pair.score.vmaf().map(|vmaf| format!(",{vmaf:.4}"));
        self.write_line(format_args!(
            "{},{},{},{},{},{:.3},{:.3},{:.5},{:.5}{}",
            pair.set,
            pair.time.as_nanos(),
            pair.input,
            pair.reference_frame,
            pair.frame,
            pair.score.psnr_y(),
            pair.score.psnr(),
            pair.score.ssim_y(),
            pair.score.ssim(),
            vmaf.unwrap_or_default(),
        ))
    }

    pub fn finish(self) -> Result<()> {
        drop(self.file);
        self.destination.finish()
    }

    /// Each line is flushed, so that the reader of a pipe has it as soon as it is measured.
    fn write_line(&mut self, line: fmt::Arguments<'_>) -> Result<()> {
        let failed = |error: io::Error| self.destination.failed(&error);
        writeln!(self.file, "{line}").map_err(failed)?;
        self.file.flush().map_err(failed)
    }
}

impl fmt::Debug for PairCsv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PairCsv")
            .field("destination", &self.destination)
            .finish_non_exhaustive()
    }
}
