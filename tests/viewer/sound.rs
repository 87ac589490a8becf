//! Sound against picture, heard through a real sound server.

use std::io::Read;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::desktop::Viewer;
use crate::support::{Folder, H264, Running, eventually};

/// A minute that flashes and beeps at the start of each half second. The beep's loudness tells clips apart.
fn flashing(folder: &Folder, loudness: f64, name: &str) {
    let picture = "color=s=128x72:r=10:d=60,geq=lum=if(mod(N\\,5)\\,16\\,235):cb=128:cr=128";
    let sound = format!("aevalsrc={loudness}*cos(2*PI*1000*t)*lt(mod(t\\,0.5)\\,0.1):s=48000:d=60");
    folder.ffmpeg(&format!(
        "-f lavfi -i {picture} -f lavfi -i {sound} {H264} -c:a pcm_s16le {name}"
    ));
}

/// A sound server with one null sink. Each beep's start and peak come through the channel.
fn listen(folder: &Folder) -> ([Running; 2], mpsc::Receiver<(Instant, i16)>) {
    let socket = folder.path("socket").display().to_string();
    let modules = format!(
        "load-module module-native-protocol-unix auth-anonymous=1 socket={socket}\nload-module module-null-sink rate=48000"
    );
    folder.write("pulse.pa", modules);
    folder.write(
        "alsa.conf",
        format!("pcm.default {{ type pulse server \"unix:{socket}\" }}"),
    );
    let start = |program: &str, words: &str, out: Stdio| {
        let mut command = folder.command(program, words);
        Running::start(
            command
                .env("HOME", folder.path(""))
                .env("XDG_RUNTIME_DIR", folder.path(""))
                .stdout(out)
                .stderr(Stdio::null()),
        )
    };
    let server = start(
        "pulseaudio",
        "-n -F pulse.pa --exit-idle-time=-1 --use-pid-file=no --disable-shm",
        Stdio::null(),
    );
    eventually("the sound server", || {
        std::os::unix::net::UnixStream::connect(&socket).map_err(|error| error.to_string())
    });
    let words = format!(
        "-s unix:{socket} -d null.monitor --latency-msec=5 --format=s16le --rate=48000 --channels=1"
    );
    let mut recorder = start("parec", &words, Stdio::piped());
    let (mut pipe, (sender, beeps)) = (recorder.0.stdout.take().unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        let (mut block, mut beep) = ([0; 2 * 96], None);
        while pipe.read_exact(&mut block).is_ok() {
            let peak = block
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| i16::from_le_bytes(bytes))
                .max()
                .unwrap_or(0);
            if peak > 2000 {
                let (_, loudest) = beep.get_or_insert((Instant::now(), 0));
                *loudest = peak.max(*loudest);
            } else if let Some(beep) = beep.take() {
                let _ = sender.send(beep);
            }
        }
    });
    ([recorder, server], beeps)
}

/// The median milliseconds by which beeps follow flashes, and the beeps' median peak. `None` if nothing is heard.
fn observe(
    viewer: &Viewer<'_>,
    beeps: &mpsc::Receiver<(Instant, i16)>,
    count: usize,
) -> Option<(f64, i16)> {
    let (mut flashes, mut lit) = (Vec::new(), true);
    let began = Instant::now();
    while flashes.len() < count + 2 {
        assert!(
            began.elapsed() < Duration::from_secs(60),
            "the picture does not flash"
        );
        let now_lit = viewer.capture(48).green(40.0, 47.0) > 128;
        flashes.extend((now_lit && !lit).then(Instant::now));
        lit = now_lit;
        std::thread::sleep(Duration::from_millis(2));
    }
    let millis = |at: Instant| at.saturating_duration_since(began).as_secs_f64() * 1e3;
    let lag = |beep: Instant| {
        flashes
            .iter()
            .map(|&flash| millis(beep) - millis(flash))
            .min_by(|a, b| a.abs().total_cmp(&b.abs()))
    };
    let heard = beeps.try_iter().filter(|&(at, _)| at > flashes[1]);
    let (mut lags, mut peaks): (Vec<_>, Vec<_>) = heard
        .filter_map(|(at, peak)| Some((lag(at)?, peak)))
        .unzip();
    lags.sort_by(f64::total_cmp);
    peaks.sort_unstable();
    lags.get(lags.len() / 2)
        .copied()
        .zip(peaks.get(peaks.len() / 2).copied())
}

#[test]
fn sound_is_within_40_ms_of_the_picture_and_follows_seeks_source_and_mute() {
    let folder = Folder::new();
    flashing(&folder, 0.8, "loud.mkv");
    flashing(&folder, 0.2, "soft.mkv");
    let (_server, beeps) = listen(&folder);
    let config = folder.path("alsa.conf");
    let viewer = Viewer::open(
        &folder,
        "loud.mkv soft.mkv",
        "--no-labels --offset 1=0.2",
        &[("ALSA_CONFIG_PATH", config.to_str().unwrap())],
    );
    viewer.xdotool("windowsize --sync WINDOW 320 200");
    for (keys, delay, loud) in [
        ("Home", 0.0, true),
        ("Up period period space", 0.0, true),
        ("numbersign", 200.0, false),
    ] {
        viewer.keys(keys);
        let (lag, peak) = observe(&viewer, &beeps, 9)
            .unwrap_or_else(|| panic!("no sound: {}", folder.text("stderr")));
        println!(
            "after {keys}, sound follows the picture by {:.0} ms",
            lag - delay
        );
        assert!(
            (lag - delay).abs() < 40.0 && (peak > 10_000) == loud,
            "after {keys}: {lag} ms behind, peak {peak}"
        );
    }
    viewer.keys("m");
    assert_eq!(observe(&viewer, &beeps, 2), None);
}

#[test]
fn with_no_sound_device_it_plays_silently_and_says_so_once() {
    let folder = Folder::new();
    folder.clip(0..300, "30", &format!("-f lavfi -i sine=d=10 {H264} a.mp4"));
    folder.write("alsa.conf", "");
    let config = folder.path("alsa.conf");
    let viewer = Viewer::open(
        &folder,
        "a.mp4",
        "--no-labels",
        &[("ALSA_CONFIG_PATH", config.to_str().unwrap())],
    );
    viewer.says("playing without sound");
    viewer.keys("space space Up End");
    viewer.shows(&[299]);
    viewer.quit();
    let log = folder.text("stderr");
    assert_eq!(
        (log.matches("sound").count(), log.lines().count()),
        (2, 2),
        "{log}"
    );
}
