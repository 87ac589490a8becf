//! The sound of live inputs.

use crate::run::LiveRun;
use crate::support::rtsp::{Camera, free_port};
use crate::support::{Folder, Running, eventually};

const SAMPLE_RATE: usize = 8000;
const FRAME_RATE: usize = 25;

/// Each frame's brightness, and the loudness of the sound while it is shown.
fn light_and_sound(folder: &Folder, name: &str) -> Vec<(u8, u16)> {
    let read = |words: &str| {
        let words = format!("-v quiet -i {name} {words} -");
        folder.command("ffmpeg", &words).output().unwrap().stdout
    };
    let light = read(&format!("-r {FRAME_RATE} -s 1x1 -pix_fmt gray -f rawvideo"));
    let sound = read(&format!("-ac 1 -ar {SAMPLE_RATE} -f s16le"));
    let loudest = |samples: &[[u8; 2]]| {
        let levels = samples
            .iter()
            .map(|it| i16::from_le_bytes(*it).unsigned_abs());
        levels.max().unwrap_or(0)
    };
    let sound = sound.as_chunks().0.chunks(SAMPLE_RATE / FRAME_RATE);
    light.into_iter().zip(sound.map(loudest)).collect()
}

fn is_loud(level: u16) -> bool {
    level > 2000
}

#[test]
fn a_recording_has_the_sound_of_a_stream_in_step_with_its_pictures() {
    let folder = Folder::new();
    let url = format!("udp://127.0.0.1:{}", free_port());
    // It is bright and loud for the first half of every second.
    let picture = "color=s=64x36,geq=lum=16+200*lt(mod(T\\,1)\\,0.5):cb=128:cr=128";
    let sound = "aevalsrc=0.5*sin(4000*t)*lt(mod(t\\,1)\\,0.5)";
    let words = format!(
        "-v error -re -f lavfi -i {picture} -re -f lavfi -i {sound} -c:v libx264 -tune zerolatency \
         -g 10 -c:a aac -f mpegts {url}?pkt_size=188"
    );
    let _sender = Running::start(&mut folder.command("ffmpeg", &words));
    let _run = LiveRun::start(&folder, &format!("{url} -o out.mkv"));

    // A busy machine may lose some of either, but not for good.
    eventually("two seconds whose sound goes with the light", || {
        let frames = light_and_sound(&folder, "out.mkv");
        let is_in_step = |frames: &[(u8, u16)]| {
            let agree = frames
                .iter()
                .filter(|(light, level)| (*light > 128) == is_loud(*level));
            let loud = frames.iter().filter(|(_, level)| is_loud(*level));
            agree.count() >= 42 && (20..=30).contains(&loud.count())
        };
        let found = frames.windows(2 * FRAME_RATE).any(is_in_step);
        found
            .then_some(())
            .ok_or(format!("{frames:?} {}", folder.text("stderr")))
    });
}

#[test]
fn a_recording_has_the_sound_of_an_rtsp_camera() {
    let folder = Folder::new();
    let camera = Camera::start(0, "--sound");
    let _run = LiveRun::start(&folder, &format!("{} -o out.mkv", camera.url()));
    eventually("a second of unbroken sound", || {
        let frames = light_and_sound(&folder, "out.mkv");
        let is_unbroken = |frames: &[(u8, u16)]| frames.iter().all(|it| is_loud(it.1));
        let found = frames.windows(FRAME_RATE).any(is_unbroken);
        found
            .then_some(())
            .ok_or(format!("{frames:?} {}", folder.text("stderr")))
    });
}
