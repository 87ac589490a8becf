//! Pictures rescaled by swscale.
