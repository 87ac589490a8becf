//! FFmpeg's encoders and muxers, behind safe types.
//!
//! To write a file, create an [`EmptyContainer`], open a [`VideoEncoder`] and perhaps an
//! [`AudioEncoder`] from an [`EncoderConfig`] each, and join them into a [`Muxer`]. Which encoders
//! and options suit which type of file is decided by the caller.

mod audio;
mod config;
mod muxer;
mod pixels;
mod sound_file;
mod video;

pub(crate) use audio::{AudioEncoder, AudioEncoding};
pub(crate) use config::EncoderConfig;
pub(crate) use muxer::{CODEC_REFUSED, EmptyContainer, Muxer};
pub(crate) use pixels::EncoderPixels;
pub(crate) use sound_file::SoundMuxer;
pub(crate) use video::{OPTIONS_REFUSED, VideoEncoder, VideoEncoding};
