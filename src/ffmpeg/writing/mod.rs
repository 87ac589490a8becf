//! Encoders and muxers.
