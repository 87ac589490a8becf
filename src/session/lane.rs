//! One open input of either kind: its frames, and where they go on the timeline.

use std::sync::Arc;

use super::feed::{Event, Feed, Schedule};
use super::{Content, Frame};
use crate::input::deadline::Deadline;
use crate::input::placement::{FrameIndex, Placement, Scan};
use crate::input::table::stream::{MEASURED, Sampling, Stream};
use crate::input::table::{Origin, TableFile};
use crate::input::{self, InputInfo, TimeBase};
use crate::sync::{Sample, Synchronizer};
use crate::{Error, ErrorKind, Rate, Result, Time};

pub(super) enum Kind {
    /// With each frame's time in nanoseconds, if those come from a side file.
    Video(Box<Feed>, Option<Arc<[i64]>>),
    Table(Box<Stream>),
    /// Its frames are at the session's hub.
    Live,
}

pub(super) struct Lane {
    pub info: InputInfo,
    pub placement: Placement,
    pub kind: Kind,
    /// Frames before this one are passed over.
    pub first_wanted: u64,
}

/// The rate that times show. Unlike a video's, a sensor's rate is not a common one, and may be high.
fn rate_of(times: &[Time]) -> (Rate, bool) {
    let gaps = input::sorted_gaps(times);
    let fast = gaps
        .get(gaps.len() / 2)
        .map(|gap| gap.recip().round().min(100_000.0))
        .filter(|&rate| rate > 120.0);
    let (usual, variable) = input::usual_rate(times, &[]);
    (
        fast.and_then(|rate| Rate::new(rate as u32, 1).ok())
            .unwrap_or(usual),
        variable,
    )
}

impl Lane {
    pub fn video(
        feed: Feed,
        mut info: InputInfo,
        mut placement: Placement,
        timestamps: Option<TableFile>,
    ) -> Result<Self> {
        let Some(file) = timestamps else {
            return Ok(Self {
                first_wanted: 0,
                info,
                placement,
                kind: Kind::Video(Box::new(feed), None),
            });
        };
        let (mut rows, mut times) = (file.times()?.0, Vec::new());
        while let Some(row) = rows.next()? {
            times.push(row.time);
        }
        let index = feed.index.as_ref().ok_or_else(|| {
            feed.source()
                .error("a pipe cannot take timestamps; save it to a file")
        })?;
        let (frames, name) = (index.extent()?.0, crate::error::shown(&file.path));
        if frames != times.len() as u64 || frames == 0 {
            return Err(feed.source().error(format!(
                "has {frames} frames, but {name} has {} timestamps; there must be one a frame",
                times.len()
            )));
        }
        ((info.rate, info.variable_rate), info.first_pts) =
            (rate_of(&times[..times.len().min(MEASURED)]), times[0]);
        info.stated_duration = Some(times[times.len() - 1] - times[0] + info.rate.interval());
        placement = Placement::new((TimeBase::NANOSECOND, times[0].as_nanos()));
        Ok(Self {
            first_wanted: 0,
            info,
            placement,
            kind: Kind::Video(
                Box::new(feed),
                Some(times.into_iter().map(Time::as_nanos).collect()),
            ),
        })
    }

    pub fn table(
        path: std::path::PathBuf,
        origin: Origin,
        sampling: Sampling,
        plots: bool,
        deadline: Deadline<'_>,
    ) -> Result<Self> {
        let (stream, table, times) = Stream::open(origin, sampling, plots, deadline)?;
        let empty = || {
            Error::new(
                ErrorKind::Input,
                format!("{}: holds no row of data", crate::error::shown(&path)),
            )
        };
        let (&first_pts, (rate, variable_rate)) =
            (times.first().ok_or_else(empty)?, rate_of(&times));
        let (video, table, still) = (None, Some(table), times.len() == 1);
        let info = InputInfo {
            path,
            video,
            table,
            sound: None,
            rate,
            variable_rate,
            still,
            live: false,
            first_pts,
            stated_duration: None,
        };
        Ok(Self {
            first_wanted: 0,
            info,
            placement: Placement::new((TimeBase::NANOSECOND, first_pts.as_nanos())),
            kind: Kind::Table(Box::new(stream)),
        })
    }

    pub fn live(info: InputInfo) -> Self {
        Self {
            first_wanted: 0,
            placement: Placement::new((TimeBase::NANOSECOND, info.first_pts.as_nanos())),
            info,
            kind: Kind::Live,
        }
    }

    pub fn index(&self) -> Option<FrameIndex> {
        let scan = match &self.kind {
            Kind::Video(feed, None) => Scan::Packets(feed.index.clone()?),
            Kind::Video(_, Some(times)) => Scan::Listed(times.clone()),
            Kind::Live => return None,
            Kind::Table(stream) if matches!(stream.origin, Origin::Pushed(_)) => return None,
            Kind::Table(stream) => Scan::Rows(stream.origin.clone()),
        };
        Some(FrameIndex {
            scan,
            placement: self.placement,
            interval: self.info.rate.interval(),
        })
    }

    /// Goes on from the last frame placed at or before `time`. If `tell`, returns that frame's place where it is known.
    /// If sets come at a `rate`, the frames that none of them can take may be passed over.
    pub fn seek(
        &mut self,
        time: Time,
        rate: Option<Rate>,
        tell: bool,
        deadline: Deadline<'_>,
    ) -> Result<Option<Time>> {
        let stamp = self.placement.stamp_at(time);
        let found = match &mut self.kind {
            Kind::Table(stream) => Some(stream.seek(Time::from_nanos(stamp), deadline)?.as_nanos()),
            Kind::Live => None,
            Kind::Video(feed, None) => {
                let sparse = rate.filter(|rate| rate.as_f64() * 2.0 < self.info.rate.as_f64());
                feed.seek(
                    stamp,
                    sparse.map(|rate| Schedule {
                        rate,
                        placement: self.placement,
                    }),
                );
                feed.index
                    .as_ref()
                    .filter(|_| tell)
                    .map(|index| index.at_or_before(stamp))
                    .transpose()?
                    .flatten()
            }
            Kind::Video(feed, Some(times)) => {
                let number = times
                    .partition_point(|&time| time <= stamp)
                    .saturating_sub(1);
                feed.seek(
                    feed.index
                        .as_ref()
                        .map_or(i64::MIN, |index| index.stamp_of(number)),
                    None,
                );
                Some(times[number])
            }
        };
        Ok(found.map(|stamp| self.placement.place(stamp)))
    }

    /// Gives the synchronizer this input's next frame, or its end.
    pub fn deliver(
        &mut self,
        input: usize,
        sync: &mut Synchronizer<Frame>,
        deadline: Deadline<'_>,
    ) -> Result<()> {
        let (placement, interval) = (&self.placement, self.info.rate.interval().as_nanos());
        let finish = |sync: &mut Synchronizer<Frame>, end: i64| {
            sync.finish(input, placement.place(end));
            Ok(())
        };
        let (number, stamp, content) = match &mut self.kind {
            Kind::Live => return Ok(()),
            Kind::Table(stream) => match stream.next(sync.held(input), deadline)? {
                Some((number, time, tensor)) => (number, time.as_nanos(), Content::Tensor(tensor)),
                None => return finish(sync, stream.latest().as_nanos().saturating_add(interval)),
            },
            Kind::Video(feed, times) => {
                let listed = |number: u64| {
                    times
                        .as_ref()
                        .map(|times| times[(number as usize).min(times.len() - 1)])
                };
                match feed.receive(deadline)? {
                    Event::Frame(frame, passed) => {
                        sync.pass_over(input, passed);
                        (
                            frame.number,
                            listed(frame.number).unwrap_or(frame.stamp),
                            Content::Video(frame.frame),
                        )
                    }
                    Event::End(end) => {
                        return finish(
                            sync,
                            listed(u64::MAX).map_or(end, |last| last.saturating_add(interval)),
                        );
                    }
                }
            }
        };
        if number >= self.first_wanted {
            let frame = Frame {
                pts: placement.pts(stamp),
                elapsed: placement.elapsed(stamp),
                content,
                marks: None,
            };
            sync.push(input, Sample::new(number, placement.place(stamp), frame));
        }
        Ok(())
    }
}
