//! A session's sets as an episode of a LeRobot dataset, of version 3.
//!
//! Each episode has files of its own, so adding one rewrites only three small files. All are made
//! in a [`Staging`] folder, and moved into the dataset at the end.

mod camera;
mod columns;
mod features;
mod metadata;
mod staging;
mod statistics;

use std::path::{Path, PathBuf};

use camera::Camera;
use features::Planned;
use metadata::Metadata;
use staging::Staging;
use statistics::Statistics;

use super::errors::no_sets;
use crate::error::shown;
use crate::render::{Backend, Renderer};
use crate::sync::State;
use crate::{Error, ErrorKind, Frame, FrameSet, Result, Session, Setting, Size, Time};

/// An episode that is to be written to a LeRobot dataset. Each set is a row of it.
///
/// ```
/// use syncview::output::LeRobotEpisode;
/// use syncview::{Session, Time};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("dataset");
/// let inputs = Session::builder().input("media/left.mp4").input("media/imu.csv");
/// let mut session = inputs.duration(Time::from_millis(200)).open()?;
/// let written = LeRobotEpisode::new(path, "wave")
///     .feature(0, "observation.images.left")
///     .feature(1, "observation.state")
///     .write(&mut session, |_| {})?;
/// println!("episode {} has {} rows", written.number, written.rows);
/// # Ok::<(), syncview::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct LeRobotEpisode {
    folder: PathBuf,
    task: String,
    keys: Vec<(usize, String)>,
    adds: bool,
    size: Option<Size>,
    robot_type: Option<String>,
    backend: Backend,
}

/// What [`LeRobotEpisode::write`] has written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct WrittenEpisode {
    /// Its number in the dataset, from 0.
    pub number: u64,
    /// How many rows it has, and frames of each camera.
    pub rows: u64,
}

impl LeRobotEpisode {
    /// An episode of the dataset in `folder`, in which the robot does what `task` says.
    pub fn new(folder: impl Into<PathBuf>, task: impl Into<String>) -> Self {
        Self {
            folder: folder.into(),
            task: task.into(),
            keys: Vec::new(),
            adds: false,
            size: None,
            robot_type: None,
            backend: Backend::default(),
        }
    }

    /// Names an input's feature. Tables that are given one key are joined, in the order of the
    /// calls. Without a key, camera N is `observation.images.cameraN`, and a table is part of
    /// `observation.state`.
    pub fn feature(mut self, input: usize, key: impl Into<String>) -> Self {
        self.keys.push((input, key.into()));
        self
    }

    /// Whether the folder may be a dataset already. That must have the same features and rate.
    pub fn adding(mut self, adds: bool) -> Self {
        self.adds = adds;
        self
    }

    /// Stretches every camera's pictures to this size.
    pub fn size(mut self, size: Size) -> Self {
        self.size = Some(size);
        self
    }

    /// What a new dataset calls its robot.
    pub fn robot_type(mut self, name: impl Into<String>) -> Self {
        self.robot_type = Some(name.into());
        self
    }

    /// What converts the pictures.
    pub fn backend(mut self, backend: Backend) -> Self {
        self.backend = backend;
        self
    }

    /// Writes the session's remaining sets, and gives `on_progress` the time of each. Sets that
    /// lack an input are left out at the start and at the end, and are an error in between. An
    /// input that has ended is lacking, unless it is a single picture or row.
    ///
    /// If it fails or is interrupted, the folder is left as it was.
    pub fn write(
        &self,
        session: &mut Session,
        on_progress: impl FnMut(Time),
    ) -> Result<WrittenEpisode> {
        if self.task.trim().is_empty() {
            return Err(Error::usage("the task is empty; say what the robot does"));
        }
        let rate = session.rules().cadence.rate();
        if rate.denominator() != 1 {
            log::warn!("LeRobot expects a whole rate, so some of its tools may refuse {rate}");
        }
        let mut features = features::plan(session, &self.keys, self.size)?;
        let mut staging = Staging::begin(&self.folder)?;
        let mut metadata = if staging.is_folder_empty()? {
            Metadata::new(&self.folder, rate, &features, self.robot_type.as_deref())?
        } else if self.adds {
            Metadata::extend(&self.folder, rate, &mut features)?
        } else {
            let error = Error::usage("is not empty").with_path(&self.folder);
            let cure = "add an episode to the dataset in it with {}, or choose another folder";
            return Err(error.with_cure(cure, &[Setting::Add]));
        };
        let inputs = Vec::from_iter(session.inputs().map(|info| info.path.as_path()));
        metadata.check_spares(&inputs)?;

        let mut content = Content {
            cameras: Vec::new(),
            tables: Vec::new(),
            renderer: None,
            rows: 0,
        };
        for feature in features {
            if let Some(size) = feature.size() {
                let path = staging.path_for(&metadata.file(Some(&feature.key))?)?;
                content
                    .cameras
                    .push(Camera::new(feature, &path, size, rate)?);
            } else {
                content.tables.push((feature, Vec::new()));
            }
        }
        if !content.cameras.is_empty() {
            content.renderer = Some(Renderer::open_for(self.backend, &session.workload())?);
        }
        content.read(session, on_progress)?;

        let rows = content.rows;
        let mut statistics = Vec::new();
        for camera in content.cameras {
            statistics.push(camera.finish()?);
        }
        let column = |(feature, numbers): (Planned, _)| feature.column(numbers);
        let mut columns = Vec::from_iter(content.tables.into_iter().map(column));
        columns.extend(metadata.bookkeeping(rows, &self.task));
        statistics.extend(columns.iter().filter_map(Statistics::of_column));

        columns::write(&staging.path_for(&metadata.file(None)?)?, &columns, None)?;
        let number = metadata.episode;
        metadata.write(&mut staging, rows, &self.task, &statistics)?;
        staging.commit()?;
        Ok(WrittenEpisode { number, rows })
    }
}

/// The frames and rows of an episode so far.
struct Content {
    cameras: Vec<Camera>,
    /// Each with its numbers, row after row.
    tables: Vec<(Planned, Vec<f64>)>,
    /// Set if there is a camera.
    renderer: Option<Renderer>,
    rows: u64,
}

impl Content {
    fn read(&mut self, session: &mut Session, mut on_progress: impl FnMut(Time)) -> Result<()> {
        // The first input that was missing after the episode began, and when.
        let mut gap = None;
        let mut left_out = 0;
        let is_still = Vec::from_iter(session.inputs().map(|info| info.still));
        while let Some(set) = session.next().transpose()? {
            on_progress(set.time);
            let is_lacking = |&input: &usize| match set.slots[input].state {
                State::Missing => true,
                State::Ended => !is_still[input],
                State::Fresh | State::Held => false,
            };
            if let Some(input) = (0..set.slots.len()).find(is_lacking) {
                left_out += 1;
                if self.rows > 0 {
                    gap.get_or_insert((input, set.time));
                }
                continue;
            }
            if let Some((input, time)) = gap {
                let cause = format!("is missing at {time}, and an episode can have no gaps");
                let error = Error::new(ErrorKind::Input, cause);
                let error = error.with_path(path_of(session, input)).with_input(input);
                let cure = "close the gap with {}, or end before it with {}";
                return Err(error.with_cure(cure, &[Setting::Complete, Setting::Duration]));
            }
            self.add(&set)?;
        }
        if self.rows == 0 && left_out > 0 {
            let error = Error::usage("no set has all the inputs, so there is no episode");
            return Err(error.with_cure("line them up with {}", &[Setting::Offset]));
        }
        if self.rows == 0 {
            return Err(no_sets());
        }
        if left_out > 0 {
            log::warn!("{left_out} sets at the start or the end lack an input, and are left out");
        }
        if let Some((input, time)) = gap {
            let name = shown(path_of(session, input));
            log::warn!("{name} has nothing from {time} on, so the episode ends there");
        }
        Ok(())
    }

    fn add(&mut self, set: &FrameSet) -> Result<()> {
        if let Some(renderer) = &mut self.renderer {
            for camera in &mut self.cameras {
                camera.add(set, renderer)?;
            }
        }
        for (feature, numbers) in &mut self.tables {
            let frames = feature
                .inputs
                .iter()
                .filter_map(|&it| set.slots[it].value());
            for tensor in frames.filter_map(Frame::tensor) {
                numbers.extend(tensor.values());
            }
        }
        self.rows += 1;
        Ok(())
    }
}

fn path_of(session: &Session, input: usize) -> &Path {
    let info = session.inputs().nth(input);
    info.map_or(Path::new(""), |info| &info.path)
}
