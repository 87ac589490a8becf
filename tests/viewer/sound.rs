//! Sound, heard through a real sound server.
//!
//! Each sample of the clips' sound says which input it is of and where in that input it is. So the
//! tests need not time anything to tell what is being played.

use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::desktop::Viewer;
use crate::support::{Folder, H264, Running, eventually};

const CLIP_SECONDS: u32 = 300;
const FRAMES_PER_SECOND: u32 = 2;
/// The sound is a level that grows by this much a second, out of 32,768. It is positive in the
/// first clip and negative in the second.
const LEVEL_PER_SECOND: f64 = 100.0;
/// How far a time that is read from a level can be out.
const READING_ERROR_SECONDS: f64 = 0.05;
/// How far ahead of the clock the viewer can hand sound to a device, at the most.
const MAX_LEAD_SECONDS: f64 = 4.5;

fn clip_with_ramp(folder: &Folder, sign: f64, name: &str) {
    let slope = sign * LEVEL_PER_SECOND / 32768.0;
    let sound = format!("aevalsrc={slope}*t|{slope}*t:s=8000:d={CLIP_SECONDS}");
    folder.clip(
        0..CLIP_SECONDS * FRAMES_PER_SECOND,
        &FRAMES_PER_SECOND.to_string(),
        &format!("-f lavfi -i {sound} {H264} -g 10 -c:a pcm_s16le {name}"),
    );
}

/// A folder with `a.mkv` and `b.mkv`.
fn two_clips() -> Folder {
    let folder = Folder::new();
    clip_with_ramp(&folder, 1.0, "a.mkv");
    clip_with_ramp(&folder, -1.0, "b.mkv");
    folder
}

/// A moment of one input's sound.
#[derive(Debug, Clone, Copy)]
struct HeardSound {
    input: usize,
    seconds: f64,
}

/// A private PulseAudio server whose only device plays to nowhere.
struct SoundServer<'a> {
    folder: &'a Folder,
    address: String,
    _server: Running,
}

impl<'a> SoundServer<'a> {
    /// Also writes `alsa.conf`, which makes the server ALSA's default device.
    fn start(folder: &'a Folder) -> Self {
        let socket = folder.path("socket").display().to_string();
        let address = format!("unix:{socket}");
        // Without rewinds the device renders each sample once, and only a moment ahead.
        let modules = format!(
            "load-module module-native-protocol-unix auth-anonymous=1 socket={socket}\n\
             load-module module-null-sink rate=48000 norewinds=1"
        );
        folder.write("pulse.pa", modules);
        let alsa_config = format!("pcm.default {{ type pulse server \"{address}\" }}");
        folder.write("alsa.conf", alsa_config);

        let options = "-n -F pulse.pa --exit-idle-time=-1 --use-pid-file=no --disable-shm";
        let server = Running::start(&mut pulse_command(folder, "pulseaudio", options));
        eventually("the sound server", || {
            UnixStream::connect(&socket).map_err(|error| error.to_string())
        });
        Self {
            folder,
            address,
            _server: server,
        }
    }

    /// Whether any program has the device open.
    fn is_in_use(&self) -> bool {
        let words = format!("-s {} list short sink-inputs", self.address);
        let output = pulse_command(self.folder, "pactl", &words)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        !output.stdout.is_empty()
    }

    fn wait_until_unused(&self) {
        eventually("the device to be closed", || match self.is_in_use() {
            true => Err("it is open".to_owned()),
            false => Ok(()),
        });
    }

    /// Starts to record what is played from now on.
    fn record(&self) -> SoundRecording<'a> {
        let words = format!(
            "-s {} -d null.monitor --latency-msec=20 --format=s16le --rate=48000 --channels=1",
            self.address
        );
        let mut command = pulse_command(self.folder, "parec", &words);
        let recorder = Running::start(command.stdout(self.folder.create("recording")));
        eventually("the recording to begin", || {
            let has_begun = !self.folder.read("recording").is_empty();
            has_begun.then_some(()).ok_or("it is empty".to_owned())
        });
        SoundRecording {
            folder: self.folder,
            _recorder: recorder,
        }
    }
}

/// A PulseAudio program that keeps its files in the test's folder.
fn pulse_command(folder: &Folder, program: &str, words: &str) -> Command {
    let mut command = folder.command(program, words);
    command
        .env("HOME", folder.path(""))
        .env("XDG_RUNTIME_DIR", folder.path(""))
        .stderr(Stdio::null());
    command
}

struct SoundRecording<'a> {
    folder: &'a Folder,
    _recorder: Running,
}

impl SoundRecording<'_> {
    /// Waits for a sound that `is_wanted`, and returns the first such.
    fn wait_for(&self, is_wanted: impl Fn(&HeardSound) -> bool) -> HeardSound {
        const BLOCK_BYTES: usize = 200;

        eventually("a sound", || {
            let bytes = self.folder.read("recording");
            let (blocks, _) = bytes.as_chunks::<BLOCK_BYTES>();
            let sounds = || blocks.iter().filter_map(|block| read_block(block));
            sounds().find(&is_wanted).ok_or_else(|| {
                let stderr = self.folder.text("stderr");
                format!("the last was {:?}\n{stderr}", sounds().next_back())
            })
        })
    }

    fn first_sound(&self) -> HeardSound {
        self.wait_for(|_| true)
    }
}

/// What a short block of the recording is of. It is `None` for silence, and for the edges of
/// silence, where resampling makes levels that mean nothing.
fn read_block(bytes: &[u8]) -> Option<HeardSound> {
    const MAX_RIPPLE: u16 = 2;

    let (samples, _) = bytes.as_chunks();
    let level = i16::from_le_bytes(samples[0]);
    let is_steady = samples
        .iter()
        .all(|&sample| i16::from_le_bytes(sample).abs_diff(level) <= MAX_RIPPLE);
    if !is_steady || level.unsigned_abs() <= MAX_RIPPLE {
        return None;
    }
    Some(HeardSound {
        input: usize::from(level < 0),
        seconds: f64::from(level).abs() / LEVEL_PER_SECOND,
    })
}

/// Checks that `heard` can have come of playing from `start` since the moment `since`.
///
/// However slow the machine is, sound cannot be from before that start, and cannot have got further
/// than the time that has passed.
#[track_caller]
fn assert_played_from(start: HeardSound, since: Instant, heard: HeardSound) {
    let earliest = start.seconds - READING_ERROR_SECONDS;
    let latest = start.seconds + since.elapsed().as_secs_f64() + MAX_LEAD_SECONDS;
    assert_eq!(heard.input, start.input);
    assert!(
        (earliest..latest).contains(&heard.seconds),
        "{heard:?} is not from between {earliest} and {latest} s"
    );
}

fn open_with_alsa_config<'a>(folder: &'a Folder, inputs: &str, options: &str) -> Viewer<'a> {
    let config = folder.path("alsa.conf");
    let environment = [("ALSA_CONFIG_PATH", config.to_str().unwrap())];
    Viewer::open_with_environment(folder, inputs, options, &environment)
}

#[test]
fn sound_follows_seeks_steps_the_chosen_input_and_mute() {
    let sound_of = |input, seconds| HeardSound { input, seconds };
    let folder = two_clips();
    let server = SoundServer::start(&folder);

    // It begins with the first input's sound.
    let recording = server.record();
    let since = Instant::now();
    let viewer = open_with_alsa_config(&folder, "a.mkv b.mkv", "--offset 1=30");
    assert_played_from(sound_of(0, 0.0), since, recording.first_sound());
    drop(recording);

    // Two minutes and two frames in, the second input is 30 seconds behind the first.
    let seek_and_pause = || {
        viewer.press("period Home Page_Up Page_Up period period");
        server.wait_until_unused();
        viewer.wait_for_frames(&[242, 182]);
    };
    seek_and_pause();
    let recording = server.record();
    let since = Instant::now();
    viewer.press("space");
    assert_played_from(sound_of(0, 121.0), since, recording.first_sound());

    // A seek takes the sound along while it plays.
    let since = Instant::now();
    viewer.press("Home");
    let heard = recording.wait_for(|sound| sound.seconds < 120.0);
    assert_played_from(sound_of(0, 0.0), since, heard);
    drop(recording);

    // The second input's sound is delayed just as its pictures are.
    seek_and_pause();
    let recording = server.record();
    let since = Instant::now();
    viewer.press("numbersign space");
    assert_played_from(sound_of(1, 91.0), since, recording.first_sound());

    // Muting closes the device, and the pictures play on.
    viewer.press("m");
    server.wait_until_unused();
    let frame = viewer.wait_for_frame_other_than(None);
    viewer.wait_for_frame_other_than(Some(frame));
    assert!(!server.is_in_use());
}

#[test]
fn the_next_input_is_heard_where_the_first_has_no_sound() {
    let folder = two_clips();
    let server = SoundServer::start(&folder);

    let recording = server.record();
    let since = Instant::now();
    let _viewer = open_with_alsa_config(&folder, "a.mkv b.mkv", "--offset 0=200");

    let start = HeardSound {
        input: 1,
        seconds: 0.0,
    };
    assert_played_from(start, since, recording.first_sound());
}

#[test]
fn with_no_sound_device_it_plays_silently_and_says_so_once() {
    let folder = Folder::new();
    folder.clip(0..300, "30", &format!("-f lavfi -i sine=d=10 {H264} a.mp4"));
    folder.write("alsa.conf", "");
    let viewer = open_with_alsa_config(&folder, "a.mp4", "");
    viewer.wait_for_message("playing without sound");

    // Each of these would start the sound again.
    viewer.press("space space Up End");
    viewer.wait_for_frames(&[299]);
    viewer.quit();

    // ALSA's own complaints are kept out, which leaves the warning and the summary.
    let stderr = folder.text("stderr");
    let lines: Vec<_> = stderr.lines().collect();
    assert_eq!(lines.len(), 2, "{stderr}");
    assert!(lines[0].contains("no sound device"), "{stderr}");
    assert!(lines[1].contains("dropped, back end"), "{stderr}");
}
