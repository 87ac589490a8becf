//! Encodes measured against a reference, over aligned frames.
