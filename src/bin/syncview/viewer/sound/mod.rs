//! Plays the inputs' sound, following the same clock as the pictures.
//!
//! The window says what should be heard. A thread decodes that into a buffer, from which the
//! device's own thread takes the samples that are due.

mod buffer;
mod device;

use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};
pub use device::device_name;
use device::{DeviceError, SoundOutput};
use syncview::{ClockMap, Result, SoundReader, SoundTrack, Time};

use super::WallClock;
use super::player::PlaybackAnchor;
use crate::names;

/// How often the buffer is refilled while sound plays.
const REFILL_INTERVAL: Duration = Duration::from_millis(20);

/// Which sound is heard, and when.
#[derive(Debug, Clone, PartialEq)]
pub struct SoundCue {
    /// The number and the clock of some inputs. Each is heard where none before it has sound.
    pub inputs: Vec<(usize, ClockMap)>,
    pub anchor: PlaybackAnchor,
    /// Whether the sound is still arriving, so that little can be read ahead.
    pub is_live: bool,
}

#[derive(Debug, Clone, PartialEq)]
enum SoundState {
    Playing(SoundCue),
    Paused,
    Closed,
}

enum SoundCommand {
    Play(SoundCue, Box<SoundTrack>),
    Pause,
    Close,
}

/// The window's end of the sound thread. Asking again for the same does nothing, so its methods
/// can be called on every tick.
pub struct SoundPlayer {
    commands: Sender<SoundCommand>,
    state: SoundState,
}

impl SoundPlayer {
    /// `clock` is the one that anchors' wall times are read from.
    pub fn new(clock: WallClock) -> Result<Self> {
        let (commands, receiver) = unbounded();
        super::spawn("sound", move || {
            let thread = SoundThread {
                clock,
                output: None,
                playback: None,
            };
            if let Err(error) = thread.run(&receiver) {
                log::warn!("playing without sound: {error}");
            }
        })?;

        Ok(Self {
            commands,
            state: SoundState::Closed,
        })
    }

    /// `track_of` gives an input's sound.
    pub fn play(&mut self, cue: &SoundCue, track_of: impl Fn(usize) -> Option<SoundTrack>) {
        self.change_to(SoundState::Playing(cue.clone()), || {
            let placed = |&(input, clock)| Some(track_of(input)?.with_clock(clock));
            let tracks = cue.inputs.iter().filter_map(placed);
            match tracks.reduce(SoundTrack::with_fallback) {
                Some(track) => SoundCommand::Play(cue.clone(), Box::new(track)),
                None => SoundCommand::Pause,
            }
        });
    }

    /// Falls silent but keeps the device open, for a gap as short as a seek.
    pub fn pause(&mut self) {
        self.change_to(SoundState::Paused, || SoundCommand::Pause);
    }

    /// Falls silent and closes the device, so that it takes no CPU.
    pub fn close(&mut self) {
        self.change_to(SoundState::Closed, || SoundCommand::Close);
    }

    fn change_to(&mut self, state: SoundState, command: impl FnOnce() -> SoundCommand) {
        if state == self.state {
            return;
        }
        log::debug!("the sound changes to {state:?}");
        self.state = state;
        // If the thread has ended, it has already warned of why.
        let _ = self.commands.send(command());
    }
}

/// The track that is being heard.
struct SoundPlayback {
    anchor: PlaybackAnchor,
    reader: SoundReader,
}

struct SoundThread {
    clock: WallClock,
    output: Option<SoundOutput>,
    playback: Option<SoundPlayback>,
}

impl SoundThread {
    /// Runs until the [`SoundPlayer`] is dropped or the device cannot be opened.
    fn run(mut self, commands: &Receiver<SoundCommand>) -> Result<(), DeviceError> {
        loop {
            // In silence there is nothing to refill, so the thread does not wake at all.
            let received = if self.playback.is_some() {
                commands.recv_timeout(REFILL_INTERVAL)
            } else {
                commands.recv().map_err(RecvTimeoutError::from)
            };
            match received {
                Ok(oldest) => {
                    // Each command replaces all those before it.
                    let latest = commands.try_iter().last().unwrap_or(oldest);
                    self.execute(latest)?;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            self.refill();
        }
    }

    fn execute(&mut self, command: SoundCommand) -> Result<(), DeviceError> {
        self.playback = None;
        match command {
            SoundCommand::Play(cue, track) => self.play(&cue, &track)?,
            SoundCommand::Pause => {
                if let Some(output) = &self.output {
                    output.buffer().stop();
                }
            }
            SoundCommand::Close => self.output = None,
        }
        Ok(())
    }

    fn play(&mut self, cue: &SoundCue, track: &SoundTrack) -> Result<(), DeviceError> {
        let anchor = cue.anchor;
        let output = match &mut self.output {
            Some(output) => output,
            None => self.output.insert(SoundOutput::open(self.clock)?),
        };

        // Opening the device takes time, during which the pictures have moved on.
        let position = anchor.position_at(self.clock.now());
        output.buffer().restart(anchor, position);
        output.buffer().is_live = cue.is_live;

        match open_reader(track, output, position) {
            Ok(reader) => self.playback = Some(SoundPlayback { anchor, reader }),
            Err(error) => warn_of_bad_track(&error),
        }
        Ok(())
    }

    fn refill(&mut self) {
        if let Some(output) = &self.output
            && let Some(playback) = &mut self.playback
        {
            let position = playback.anchor.position_at(self.clock.now());
            if let Err(error) = output.refill(&mut playback.reader, position) {
                warn_of_bad_track(&error);
                self.playback = None;
            }
        }
    }
}

/// A reader of `track` from `position` on, in the device's format.
fn open_reader(track: &SoundTrack, output: &SoundOutput, position: Time) -> Result<SoundReader> {
    let mut reader = track.open()?;
    reader.convert_to(output.sample_rate, output.channel_count)?;
    reader.seek(position)?;
    Ok(reader)
}

fn warn_of_bad_track(error: &syncview::Error) {
    log::warn!("{}; its sound is left out", names::worded(error));
}
