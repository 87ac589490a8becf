//! One input's frames in order, from any point.

use std::collections::VecDeque;

use ffmpeg_next::{codec, frame, media};

use super::container::Container;
use super::decoder::{self, Decoded, Decoder, Scheme};
use super::packets::Packets;
use crate::ffmpeg::ffi;
use crate::input::DamageCount;
use crate::input::Hardware;
use crate::input::Hwaccel;
use crate::input::Index;
use crate::input::InputInfo;
use crate::input::Source;
use crate::input::TimeBase;
use crate::input::VideoInfo;
use crate::input::info;
use crate::input::location::Location;
use crate::input::timing::{self, Stamping};
use crate::{Rate, Result, Time};

/// The packets, and at most the bytes, read at the start to learn a track's ways.
const LOOK_AHEAD: (usize, usize) = (120, 8 << 20);
/// A target up to this many frames ahead is decoded to, without asking the index for a better way.
const NEAR: i64 = 4;

pub(crate) struct Reader {
    decoder: Decoder,
    /// `None` for an input that can be read only once.
    pub index: Option<Index>,
    step: i64,
    /// The latest frames decoded, without a gap.
    history: VecDeque<Decoded>,
    /// The place in `history` of the next frame to hand out.
    cursor: usize,
    /// The bytes that `history` may take beyond the two frames that seeking needs.
    budget: usize,
    /// Whether a frame has once failed to come of the keyframe before it.
    keys_mislead: bool,
}

impl Reader {
    pub fn open(source: &Source, threads: usize, budget: usize) -> Result<(Self, InputInfo)> {
        let mut choices = source.hwaccel.choices()?;
        if !Location::of(source)?.can_reopen() {
            // There is one try, in which FFmpeg itself falls back to software.
            choices.truncate(1);
        }
        let open = |hardware: Option<Hardware>| {
            Self::open_as(source, threads, budget, false, hardware.as_ref())
        };
        let last = choices.pop().flatten();
        let opened = choices
            .into_iter()
            .find_map(|hardware| open(hardware).ok())
            .map_or_else(|| open(last), Ok)?;
        if source.hwaccel == Hwaccel::Auto {
            let used = opened
                .1
                .video
                .as_ref()
                .and_then(|video| video.hardware.as_deref());
            let how = used.map_or(
                "in software, since no hardware here can decode it".into(),
                |it| format!("by {it}"),
            );
            log::info!("{} is decoded {how}", crate::error::shown(&source.path));
        }
        Ok(opened)
    }

    fn open_as(
        source: &Source,
        threads: usize,
        budget: usize,
        interlaced: bool,
        hardware: Option<&Hardware>,
    ) -> Result<(Self, InputInfo)> {
        let container = Container::open(source)?;
        let track = container.video_track()?;
        let mut packets = Packets::new(container, track)?;
        let whole = packets.look_ahead(LOOK_AHEAD.0, LOOK_AHEAD.1)?;
        let empty =
            || source.error("holds no frame that can be decoded; it may be damaged or cut short");
        let start = packets.ahead.front().ok_or_else(empty)?.mark;
        let still = whole && packets.ahead.len() == 1;
        let (scheme, rate, variable_rate) = study(&packets, whole, interlaced, threads)?;

        let mut decoder = Decoder::new(packets, scheme, threads, hardware)?;
        let first = decoder.next()?.ok_or_else(empty)?;
        let opening = decoder.opening.take().ok_or_else(empty)?;
        let can_reopen = decoder.packets.container.location.can_reopen();
        if opening.interlaced
            && !scheme.counted
            && decoder.packets.codec == codec::Id::H264
            && can_reopen
        {
            return Self::open_as(source, threads, budget, true, hardware);
        }
        source.check_hardware(
            hardware.filter(|_| can_reopen || source.hwaccel != Hwaccel::Auto),
            opening.on_device,
        )?;
        let (before, keyless) = opening.before;
        let lag = if scheme.stamping == Stamping::Presentation {
            0
        } else {
            before - keyless
        };
        if before > lag {
            log::warn!(
                "{}: the first {} frames cannot be decoded and are skipped",
                crate::error::shown(&source.path),
                before - lag
            );
        }
        let Packets {
            container, base, ..
        } = &decoder.packets;
        let stated = Some(base.time(decoder.packets.stream().duration()))
            .filter(|&duration| duration > Time::ZERO);
        let video = VideoInfo {
            container: container.input.format().name().to_owned(),
            tracks: info::tracks(container),
            track,
            format: *first.frame.format(),
            pixel_format: opening.pixel_format,
            interlaced: opening.interlaced,
            hardware: hardware
                .filter(|_| opening.on_device)
                .map(|hardware| hardware.name.clone()),
            first_pts: base.time(first.stamp),
        };
        let info = InputInfo {
            path: source
                .path
                .to_str()
                .map_or(source.path.clone(), |path| crate::redact(path).into()),
            video: Some(video),
            table: None,
            sound: container
                .default_track(media::Type::Audio)
                .filter(|_| can_reopen),
            rate,
            variable_rate,
            still,
            live: false,
            first_pts: base.time(first.stamp),
            stated_duration: stated.or(container.duration()),
        };
        let index =
            can_reopen.then(|| Index::new(&decoder.packets, scheme, start, first.stamp, lag));
        Ok((
            Self {
                decoder,
                index,
                step: scheme.step,
                history: [first].into(),
                cursor: 0,
                budget,
                keys_mislead: false,
            },
            info,
        ))
    }

    /// The time base and the first frame's stamp. Call it before reading.
    pub fn clock(&self) -> (TimeBase, i64) {
        (
            self.decoder.packets.base,
            self.history.front().map_or(0, |first| first.stamp),
        )
    }

    pub fn damage(&self) -> DamageCount {
        self.decoder.damage.count.clone()
    }

    pub fn next(&mut self) -> Result<Option<Decoded>> {
        if self.cursor == self.history.len() && !self.decode()? {
            return Ok(None);
        }
        self.cursor += 1;
        Ok(self.history.get(self.cursor - 1).cloned())
    }

    /// The stamp at which the last frame stops showing, once it has been read.
    pub fn end(&self) -> i64 {
        self.history
            .back()
            .map_or(i64::MIN, |last| self.decoder.end_after(last.stamp))
    }

    /// Adds a frame to the history, and points the cursor at it.
    fn decode(&mut self) -> Result<bool> {
        let Some(decoded) = self.decoder.next()? else {
            return Ok(false);
        };
        let format = decoded.frame.format();
        let planes =
            (0..format.pixels.planes()).map(|plane| format.pixels.plane_shape(plane, format.size));
        let room = 2 + self.budget
            / planes
                .map(|(bytes, rows)| bytes * rows)
                .sum::<usize>()
                .max(1 << 16);
        self.history.push_back(decoded);
        self.history
            .drain(..self.history.len().saturating_sub(room));
        self.cursor = self.history.len() - 1;
        Ok(true)
    }

    fn reaches_back_to(&self, stamp: i64) -> bool {
        self.history
            .front()
            .is_some_and(|first| first.stamp <= stamp || first.number == 0)
    }

    fn is_far(&self, stamp: i64) -> bool {
        let latest = self.history.back().map_or(i64::MIN, |last| last.stamp);
        stamp.saturating_sub(latest) > self.step.saturating_mul(NEAR)
    }

    /// Passes over the frames before the last one at or before `stamp`, if that may save decoding. Returns whether
    /// there were any.
    pub fn skip_to(&mut self, stamp: i64, superseded: impl Fn() -> bool) -> Result<bool> {
        // The index reads the input a second time, which is cheap only on a disk.
        let is_local = matches!(
            self.decoder.packets.container.location,
            Location::File { .. } | Location::Sequence { .. }
        );
        let handed_out = self
            .history
            .range(..self.cursor)
            .next_back()
            .map(|last| last.number);
        if !is_local || !self.is_far(stamp) {
            return Ok(false);
        }
        self.go_to(stamp, !self.keys_mislead, superseded)?;
        let is_new = self
            .history
            .get(self.cursor)
            .is_none_or(|found| Some(found.number) > handed_out);
        self.cursor += usize::from(!is_new);
        Ok(is_new)
    }

    /// Makes the last frame at or before `stamp` the next, or the first frame if there is none. Gives up, leaving the
    /// position undefined, as soon as `superseded` is true.
    pub fn seek(&mut self, stamp: i64, superseded: impl Fn() -> bool) -> Result<()> {
        self.go_to(stamp, true, superseded)
    }

    fn go_to(&mut self, stamp: i64, leap: bool, superseded: impl Fn() -> bool) -> Result<()> {
        let mut jump = !self.reaches_back_to(stamp);
        if let Some(index) = self.index.as_ref().filter(|_| jump || self.is_far(stamp)) {
            jump |= leap && self.decoder.packets.is_before(index.key(stamp, 0)?.mark);
            // With a budget, the frames on the way are kept for steps back.
            self.decoder.wanted_from = index
                .at_or_before(stamp)?
                .filter(|_| self.budget == 0)
                .unwrap_or(i64::MIN);
        }
        let reached = self.decode_to(stamp, jump, superseded);
        let wanted_from = std::mem::replace(&mut self.decoder.wanted_from, i64::MIN);
        // The frames before that may have gaps between them.
        if self
            .history
            .iter()
            .any(|decoded| decoded.stamp == wanted_from)
        {
            self.history.retain(|decoded| decoded.stamp >= wanted_from);
        } else if wanted_from > i64::MIN && !matches!(reached, Ok(true)) {
            self.history.clear();
        }
        self.cursor = self
            .history
            .partition_point(|decoded| decoded.stamp <= stamp)
            .saturating_sub(1);
        reached.map(drop)
    }

    /// Decodes up to the first frame after `stamp`. Returns false if it was superseded.
    fn decode_to(
        &mut self,
        stamp: i64,
        mut jump: bool,
        superseded: impl Fn() -> bool,
    ) -> Result<bool> {
        // A keyframe is not always what it claims, so each is judged by whether the target comes of it.
        for earlier in std::iter::successors(Some(0), |&earlier: &usize| {
            Some(earlier.saturating_mul(2).max(1))
        }) {
            let mut from_start = false;
            if jump {
                let once = || {
                    self.decoder
                        .packets
                        .container
                        .source
                        .error("cannot go back in a pipe; save it to a file")
                };
                let index = self.index.as_ref().ok_or_else(once)?;
                let key = index.key(stamp, earlier)?;
                from_start = key.mark.ordinal == 0;
                self.history.clear();
                self.cursor = 0;
                self.decoder.jump(key, index)?;
            }
            while self.history.back().is_none_or(|last| last.stamp <= stamp) && self.decode()? {
                if superseded() {
                    return Ok(false);
                }
            }
            if self.reaches_back_to(stamp) || from_start {
                break;
            }
            (jump, self.keys_mislead) = (true, true);
        }
        Ok(true)
    }
}

/// Works out from a track's first packets how to read its stamps, its usual rate, and whether that varies.
fn study(
    packets: &Packets,
    whole: bool,
    interlaced: bool,
    threads: usize,
) -> Result<(Scheme, Rate, bool)> {
    let stream = packets.stream();
    // SAFETY: the stream and its parameters are valid.
    let parameters = unsafe { &*(*stream.as_ptr()).codecpar };
    // Interlaced H.264 may take a packet for each field.
    let progressive = [
        ffi::AVFieldOrder::AV_FIELD_PROGRESSIVE,
        ffi::AVFieldOrder::AV_FIELD_UNKNOWN,
    ];
    let counted = packets.codec == codec::Id::H264
        && (interlaced || !progressive.contains(&parameters.field_order));

    let presented: Option<Vec<_>> = packets
        .ahead
        .iter()
        .map(|marked| marked.packet.pts())
        .collect();
    let suspect =
        parameters.video_delay > 0 && presented.as_ref().is_some_and(|stamps| stamps.is_sorted());
    let tried = if suspect || counted {
        try_decoding(packets, threads)?
    } else {
        Vec::new()
    };
    let stamping = match presented {
        None => Stamping::Decoding,
        Some(_) if suspect && !tried.iter().map(|stamps| stamps.0).is_sorted() => {
            Stamping::Misordered
        }
        Some(_) => Stamping::Presentation,
    };

    let shown = packets.ahead.iter().filter(|marked| marked.shown);
    let mut stamps: Vec<_> = shown
        .filter_map(|marked| stamping.stamp(&marked.packet))
        .collect();
    stamps.sort_unstable();
    // Frames between the last few may be still to come.
    if let Some(settled) = packets
        .ahead
        .back()
        .and_then(|last| last.packet.dts())
        .filter(|_| !whole && stamps.len() > 8)
    {
        stamps.retain(|&stamp| stamp <= settled);
    }
    if counted && stamping != Stamping::Misordered && tried.len() > 2 {
        stamps = tried.iter().filter_map(|stamps| stamps.1).collect();
    }
    let times: Vec<_> = stamps
        .into_iter()
        .map(|stamp| packets.base.time(stamp))
        .collect();
    let declared = [stream.rate(), stream.avg_frame_rate()].map(timing::declared);
    let (rate, variable) =
        timing::usual_rate(&times, &declared.into_iter().flatten().collect::<Vec<_>>());
    Ok((
        Scheme {
            stamping,
            step: packets.base.ticks(rate.interval()).max(1),
            counted,
        },
        rate,
        variable,
    ))
}

/// The stated and the guessed stamps of the first frames, as they come out of a decoder that is then thrown away.
fn try_decoding(packets: &Packets, threads: usize) -> Result<Vec<(Option<i64>, Option<i64>)>> {
    let mut codec = decoder::open_codec(packets, threads, None)?;
    let (mut frame, mut stamps) = (frame::Video::empty(), Vec::new());
    for marked in packets.ahead.iter().take(32).map(Some).chain([None]) {
        // Damage is reported when the track is decoded for real.
        let _ = match marked {
            Some(marked) => codec.send_packet(&marked.packet),
            None => codec.send_eof(),
        };
        while codec.receive_frame(&mut frame).is_ok() {
            stamps.push((frame.pts(), frame.timestamp()));
        }
    }
    Ok(stamps)
}
