//! A graph of FFmpeg's filters, with one stream of pictures going in and one coming out.

use ffmpeg_next::{Rational, Rescale, filter, frame};

use super::{AGAIN, AvError, describe, ffi, fields, logging};
use crate::{Rate, Time};

/// The time base of the frames that go in. Some filters halve it, which nanoseconds cannot take.
const MICROSECOND: Rational = Rational(1, 1_000_000);
/// From this major version of libavfilter on, a graph is told its input's matrix and range.
const FIRST_VERSION_WITH_COLOR: u32 = 10;
/// The labels by which a graph's text may name its ends.
const INPUT_LABEL: &str = "in";
const OUTPUT_LABEL: &str = "out";
const SOURCE_NAME: &str = "source";

/// A filter's name and its options.
pub(crate) type Step = (&'static str, &'static str);

/// Its errors are FFmpeg's own words, which for filters are only in its log.
pub(crate) struct FilterGraph(filter::Graph);

impl FilterGraph {
    /// For frames like `first`, which go through `steps` and then through the graph in `text`.
    pub fn new(
        first: &frame::Video,
        rate: Rate,
        steps: &[Step],
        text: &str,
    ) -> Result<Self, String> {
        super::init();
        if text.contains('\0') {
            return Err("it has a zero byte".to_owned());
        }
        let mut graph = Self(filter::Graph::new());
        // Threads would outlive a request for one frame, and a fork would then lack them.
        // SAFETY: the graph is valid, and has no filter yet.
        unsafe { (*graph.0.as_mut_ptr()).nb_threads = 1 };

        let mut last = graph.add("buffer", SOURCE_NAME, &source_options(first, rate))?;
        for &(filter, options) in steps {
            let mut next = graph.add(filter, filter, options)?;
            last.link(0, &mut next, 0);
            last = next;
        }
        last.link(0, &mut graph.add("null", INPUT_LABEL, "")?, 0);
        graph.add("buffersink", OUTPUT_LABEL, "")?;
        with_reason(|| {
            let parser = graph.0.output(INPUT_LABEL, 0)?.input(OUTPUT_LABEL, 0)?;
            parser.parse(text)?;
            graph.0.validate()
        })?;
        Ok(graph)
    }

    fn add(&mut self, filter: &str, name: &str, options: &str) -> Result<filter::Context, String> {
        let found = filter::find(filter).ok_or(format!("this FFmpeg has no filter {filter}"))?;
        with_reason(|| self.0.add(&found, name, options))
    }

    fn end(&mut self, name: &str) -> filter::Context {
        self.0.get(name).expect("both ends have been added")
    }

    /// The frames a second that it says will come out, if it says.
    pub fn output_rate(&mut self) -> Option<f64> {
        let sink = self.end(OUTPUT_LABEL);
        // SAFETY: this is the sink of a graph that has been configured.
        let rate = unsafe { ffi::av_buffersink_get_frame_rate(sink.as_ptr()) };
        (rate.num > 0 && rate.den > 0).then(|| Rational::from(rate).into())
    }

    pub fn push(&mut self, mut frame: frame::Video, time: Time) -> Result<(), String> {
        frame.set_pts(Some(microseconds(time)));
        with_reason(|| self.end(SOURCE_NAME).source().add(&frame))
    }

    /// Says that no more frames come, and when the last stops showing.
    pub fn close(&mut self, end: Time) -> Result<(), String> {
        with_reason(|| self.end(SOURCE_NAME).source().close(microseconds(end)))
    }

    /// The next frame that is ready, with its time.
    pub fn pull(&mut self) -> Result<Option<(frame::Video, Option<Time>)>, String> {
        let mut sink = self.end(OUTPUT_LABEL);
        let time_base = sink.sink().time_base();
        let time_of = |pts: i64| {
            let micros = pts.rescale(time_base, MICROSECOND);
            Time::from_ticks(micros, 1, MICROSECOND.1.cast_unsigned())
        };
        let mut frame = frame::Video::empty();
        with_reason(move || match sink.sink().frame(&mut frame) {
            Ok(()) => {
                let time = frame.pts().map(time_of);
                Ok(Some((frame, time)))
            }
            Err(AGAIN | AvError::Eof) => Ok(None),
            Err(error) => Err(error),
        })
    }
}

fn microseconds(time: Time) -> i64 {
    time.as_nanos() / 1000
}

fn source_options(first: &frame::Video, rate: Rate) -> String {
    let tags = fields::of_frame(first);
    let mut options = format!(
        "video_size={}x{}:pix_fmt={}:pixel_aspect={}:time_base={MICROSECOND}:frame_rate={}/{}",
        tags.width,
        tags.height,
        tags.format,
        first.aspect_ratio(),
        rate.numerator(),
        rate.denominator()
    );
    if filter::version() >> 16 >= FIRST_VERSION_WITH_COLOR {
        let [matrix, range] = [tags.colorspace as i32, tags.color_range as i32];
        options += &format!(":colorspace={matrix}:range={range}");
    }
    options
}

/// Words a failure by the first error that FFmpeg has logged on the way to it.
fn with_reason<T>(work: impl FnOnce() -> Result<T, AvError>) -> Result<T, String> {
    let (outcome, logged) = logging::first_error_during(work);
    outcome.map_err(|error| logged.unwrap_or_else(|| describe(error)))
}
