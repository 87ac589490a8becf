//! The options that say how a video is encoded.

use clap::Args;
use syncview::output::{Exporter, ExporterBuilder};

// The doc comments of the fields are the text of `--help`.
#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Encoding")]
pub struct Encoding {
    /// FFmpeg's encoder for the output's video, such as libx265, libsvtav1, prores_ks, dnxhd,
    /// ffv1 or h264_nvenc
    #[arg(long, value_name = "NAME")]
    pub encoder: Option<String>,

    /// The output's pixel format, as FFmpeg names it; with 10 bits, as in yuv420p10le, HDR is kept
    /// [default: yuv420p, or what suits the encoder]
    #[arg(long, value_name = "FORMAT")]
    pub pix_fmt: Option<String>,

    /// The output's quality on its encoder's scale; lower is better [default: 18 for H.264]
    #[arg(long, value_name = "N")]
    pub crf: Option<f32>,

    /// The encoder's profile, such as proxy, hq or 4444 for ProRes, or dnxhr_sq for DNxHR
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,

    /// Tone-maps HDR even where the output could keep it
    #[arg(long)]
    pub sdr: bool,
}

impl Encoding {
    pub fn exporter(&self) -> ExporterBuilder {
        let mut builder = Exporter::builder().sdr(self.sdr);
        if let Some(encoder) = &self.encoder {
            builder = builder.encoder(encoder);
        }
        if let Some(format) = &self.pix_fmt {
            builder = builder.pixel_format(format);
        }
        if let Some(crf) = self.crf {
            builder = builder.crf(crf);
        }
        if let Some(profile) = &self.profile {
            builder = builder.profile(profile);
        }
        builder
    }
}
