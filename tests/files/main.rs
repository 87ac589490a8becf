//! The program and the library on real files, which FFmpeg makes and reads back.

#![cfg(all(unix, feature = "cli"))]

mod bad_input;
mod bags;
mod check;
mod compare;
mod containers;
mod corrections;
mod damage;
mod depth;
mod export;
mod export_formats;
mod gopro;
mod labels;
mod ladders;
mod lerobot;
mod likely_mistakes;
mod logging;
mod messages;
mod odd_topics;
mod pairing;
mod parquet;
mod pictures;
mod pixels;
mod recording;
mod reports;
mod seeking;
mod slips;
mod sound;
mod sound_windows;
mod steps;
mod streams;
#[path = "../support/mod.rs"]
mod support;
mod table_columns;
mod table_cures;
mod tables;
mod tensors;
mod times;
mod zoo;
