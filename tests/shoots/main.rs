//! A shoot, from the cards to the editor: sound alone, cameras of several files, projects, exports,
//! trimming and timelines.

#![cfg(all(unix, feature = "cli"))]

mod aligning;
mod clips;
mod editors;
mod exports;
mod projects;
mod sound_alone;
#[path = "../support/mod.rs"]
mod support;
mod trimming;

use std::ops::Range;

use support::{Folder, H264};

/// The frames a second of every clip that [`film`] makes.
const RATE: u32 = 25;
/// The samples a second of the scene's sound.
const SAMPLE_RATE: usize = 16_000;

/// A folder with `scene.wav`, which is so many seconds of noise.
fn with_scene(seconds: u32) -> Folder {
    let folder = Folder::new();
    noise(&folder, 1, seconds, "scene.wav");
    folder
}

fn noise(folder: &Folder, seed: u32, seconds: u32, name: &str) {
    folder.ffmpeg(&format!(
        "-f lavfi -i anoisesrc=seed={seed}:r={SAMPLE_RATE}:d={seconds}:a=0.3 {name}"
    ));
}

/// Films some frames of the scene. Each shows its number in that, and the sound is the scene's.
fn film(folder: &Folder, frames: Range<u32>, name: &str) {
    let [start, end] = [frames.start, frames.end].map(|frame| f64::from(frame) / f64::from(RATE));
    std::fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
    let sound = format!("-ss {start} -to {end} -i scene.wav -c:a pcm_s16le");
    folder.clip(frames, "25", &format!("{sound} {H264} {name}"));
}

/// The numbers that a file of one tile shows.
fn shown(folder: &Folder, name: &str) -> Vec<Option<u32>> {
    folder.numbers(name, 1).concat()
}

/// A file's sound in mono, at the scene's rate.
fn samples(folder: &Folder, name: &str) -> Vec<i16> {
    let bytes = folder.ffmpeg(&format!("-i {name} -ac 1 -ar {SAMPLE_RATE} -f s16le -"));
    let pairs = bytes.as_chunks().0.iter().copied();
    pairs.map(i16::from_le_bytes).collect()
}

/// Asserts that a file has the scene's sound during these `seconds`, if it is `late` by so many.
#[track_caller]
fn assert_has_scene(folder: &Folder, name: &str, seconds: Range<f64>, late: f64) {
    let index = |seconds: f64| (seconds * SAMPLE_RATE as f64).round() as usize;
    let heard = &samples(folder, name)[index(seconds.start)..index(seconds.end)];
    let scene = &samples(folder, "scene.wav")[index(seconds.start - late)..];
    let dot = |first: &[i16], second: &[i16]| -> f64 {
        let pairs = first.iter().zip(second).take(heard.len());
        pairs.map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
    };
    // Noise that is out by a single sample has nothing in common with itself.
    let likeness = dot(heard, scene) / (dot(heard, heard) * dot(scene, scene)).sqrt();
    assert!(
        likeness > 0.8,
        "{name} has a likeness of {likeness} in {seconds:?}"
    );
}

/// An input's frame in each line of `sets`, unless it is missing or has ended.
fn frames_in_sets(folder: &Folder, arguments: &str, input: usize) -> Vec<Option<u64>> {
    let frame_of = |set: serde_json::Value| {
        let slot = &set["inputs"][input];
        slot["frame"].as_u64().filter(|_| slot["state"] != "ended")
    };
    let sets = folder.json(&format!("sets {arguments}"));
    sets.into_iter().map(frame_of).collect()
}

/// Runs of numbers, with so many gaps after each.
fn runs<T>(parts: &[(Range<T>, usize)]) -> Vec<Option<T>>
where
    T: Clone,
    Range<T>: Iterator<Item = T>,
{
    let run =
        |(numbers, gap): &(Range<T>, usize)| numbers.clone().map(Some).chain(vec![None; *gap]);
    parts.iter().flat_map(run).collect()
}
