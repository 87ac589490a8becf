//! A session's sets, laid out and drawn into a video file or a still.

use std::collections::VecDeque;
use std::fmt;

use super::speed::Speed;
use super::{ExporterBuilder, Writer};
use crate::frame::{Picture, VideoFormat};
use crate::output::errors::no_sets;
use crate::output::late_cuts::warn_of_late_cuts;
use crate::render::{Backend, Renderer, Scene};
use crate::sync::Cadence;
use crate::{Composer, Destination, ErrorKind, FrameSet, Rate, Result, Session, Size, Time};

/// Where finished pictures go.
pub(super) enum ExportTarget {
    File(Box<Writer>),
    /// Each picture is drawn over the one before.
    Discard(Picture),
}

impl ExportTarget {
    fn format(&self) -> &VideoFormat {
        match self {
            Self::File(writer) => writer.format(),
            Self::Discard(picture) => picture.format(),
        }
    }
}

/// Draws a session's sets into a video file, or the first of them into a PNG file.
///
/// [`run`](Self::run) does the whole job. A caller that takes the sets from the session itself
/// passes each to [`draw`](Self::draw), and then calls [`finish`](Self::finish). Tensor streams are
/// drawn only if the session was opened with [`plots`](crate::SessionBuilder::plots).
///
/// ```
/// use syncview::output::Exporter;
/// use syncview::{Destination, Session, Time};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("both.mp4");
/// let inputs = Session::builder().input("media/left.mp4").input("media/right.mp4");
/// let mut session = inputs.duration(Time::from_millis(200)).open()?;
///
/// let input_paths = session.inputs().map(|input| input.path.as_path());
/// let destination = Destination::new(path, false, input_paths)?;
/// let exporter = Exporter::builder().labels(true).open(&session, destination)?;
/// let summary = exporter.run(&mut session, |set| {
///     println!("at {}", set.time);
///     Ok(())
/// })?;
/// println!("wrote {} pictures of {}", summary.sets, summary.size);
/// # Ok::<(), syncview::Error>(())
/// ```
pub struct Exporter {
    composer: Composer,
    renderer: Renderer,
    target: ExportTarget,
    /// The times of the sets that the renderer is working on, oldest first.
    pending_times: VecDeque<Time>,
    /// The sets that have been given to the renderer.
    set_count: u64,
    speed: Speed,
}

/// What an [`Exporter`] did.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExportSummary {
    /// The number of sets that were drawn.
    pub sets: u64,
    /// The size of the pictures.
    pub size: Size,
    /// What drew them, as [`Renderer::describe`] words it.
    pub renderer: String,
    /// Whether the export was interrupted. The file is then complete as far as it goes.
    pub interrupted: bool,
}

impl Exporter {
    /// Begins choosing how to export.
    pub fn builder() -> ExporterBuilder {
        ExporterBuilder::default()
    }

    pub(super) fn new(
        composer: Composer,
        renderer: Renderer,
        target: ExportTarget,
        speed: Speed,
    ) -> Self {
        Self {
            composer,
            renderer,
            target,
            pending_times: VecDeque::new(),
            set_count: 0,
            speed,
        }
    }

    /// Draws the session's remaining sets, and completes the file. Fails if there are none.
    ///
    /// `on_set` is called with each set before it is drawn, to show progress or to add
    /// [marks](crate::Frame::set_marks).
    ///
    /// To stop early and keep the file, set the session's
    /// [interrupt flag](crate::SessionBuilder::interrupt), or return an error of the kind
    /// [`Interrupted`](ErrorKind::Interrupted) from `on_set`. Any other error leaves no file,
    /// unless the session is live. Nor does part of an export replace an older file.
    pub fn run(
        mut self,
        session: &mut Session,
        on_set: impl FnMut(&mut FrameSet) -> Result<()>,
    ) -> Result<ExportSummary> {
        let interrupted = match self.draw_all(session, on_set) {
            Ok(()) if self.set_count == 0 => return Err(no_sets()),
            Ok(()) => false,
            Err(error) if error.kind() == ErrorKind::Interrupted && self.set_count > 0 => {
                if matches!(&self.target, ExportTarget::File(writer) if writer.would_replace()) {
                    log::info!("the older file is kept, as this one is not whole");
                    return Err(error);
                }
                log::debug!("interrupted; keeping the {} sets so far", self.set_count);
                true
            }
            Err(error) => return Err(error),
        };
        let summary = ExportSummary {
            sets: self.set_count,
            size: self.target.format().size,
            renderer: self.renderer.describe(),
            interrupted,
        };
        self.finish()?;
        Ok(summary)
    }

    /// Whether it ignores further sets, as a PNG file does after the first.
    pub fn is_full(&self) -> bool {
        let is_still = matches!(&self.target, ExportTarget::File(writer) if writer.is_still());
        is_still && self.set_count > 0
    }

    /// Adds the picture of a set.
    pub fn draw(&mut self, set: &FrameSet) -> Result<()> {
        if self.is_full() {
            return Ok(());
        }
        let format = self.target.format();
        let scene = self.composer.scene(set, format.size);
        self.renderer.submit(scene, format)?;
        self.pending_times.push_back(self.speed.time(set.time));
        self.set_count += 1;

        // A GPU stays busy only if it has several scenes, so none is waited for until then.
        if self.renderer.is_full() {
            self.write_oldest()?;
        }
        Ok(())
    }

    /// Completes the file and gives it its name.
    ///
    /// Dropping an exporter instead leaves no file, unless its session is live.
    pub fn finish(self) -> Result<()> {
        self.close()?.map_or(Ok(()), Destination::finish)
    }

    /// Completes the file, if there is one. It has yet to get its name.
    pub(super) fn close(mut self) -> Result<Option<Destination>> {
        while !self.pending_times.is_empty() {
            self.write_oldest()?;
        }
        match self.target {
            ExportTarget::File(writer) => writer.close().map(Some),
            ExportTarget::Discard(_) => Ok(None),
        }
    }

    fn draw_all(
        &mut self,
        session: &mut Session,
        mut on_set: impl FnMut(&mut FrameSet) -> Result<()>,
    ) -> Result<()> {
        let mut last_time = None;
        while !self.is_full()
            && let Some(mut set) = session.next().transpose()?
        {
            on_set(&mut set)?;
            self.draw(&set)?;
            last_time = Some(set.time);
        }
        // A still stops at its first set, which says nothing of where the session ends.
        if !self.is_full()
            && let Some(last_time) = last_time
        {
            let end = last_time + session.rules().cadence.rate().interval();
            warn_of_late_cuts(&self.composer.cuts, end, session);
        }
        Ok(())
    }

    /// Waits for the oldest picture that the renderer is working on, and writes it.
    fn write_oldest(&mut self) -> Result<()> {
        let Some(time) = self.pending_times.pop_front() else {
            return Ok(());
        };
        match &mut self.target {
            ExportTarget::File(writer) => {
                writer.write(time, |canvas| self.renderer.receive(canvas))
            }
            ExportTarget::Discard(picture) => self.renderer.receive(&mut picture.canvas()),
        }
    }
}

impl fmt::Debug for Exporter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exporter")
            .field("format", self.target.format())
            .field("set_count", &self.set_count)
            .finish_non_exhaustive()
    }
}

/// Writes one scene as a file of its own, usually a PNG file.
///
/// ```
/// use syncview::output::write_still;
/// use syncview::render::{Backend, Scene};
/// use syncview::{Destination, Size};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("blank.png");
/// let destination = Destination::new(path, false, [])?;
/// write_still(Scene::default(), Size::new(64, 36), Backend::Cpu, destination)?;
/// # Ok::<(), syncview::Error>(())
/// ```
pub fn write_still(
    scene: Scene,
    size: Size,
    backend: Backend,
    destination: Destination,
) -> Result<()> {
    // A writer needs a rate, though any will do for one picture.
    let cadence = Cadence::Rate(Rate::default());
    let mut writer = Writer::new(destination, size, cadence, None)?;
    let mut renderer = Renderer::new(backend)?;
    writer.write(Time::ZERO, |canvas| renderer.render(scene, canvas))?;
    writer.finish()
}
