//! What `sets`, `tensors` and `infer` share: turning their options into one of the library's jobs.

mod cores;
mod launcher;
pub mod merge;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use syncview::cuda::{self, Backend};
use syncview::output::{Job, JobEvent, Shard};
use syncview::{Error, Hwaccel, Result, SessionBuilder};

use crate::args::{self, Timeline};
use crate::{summary, usage};

/// The value of `--shard`.
#[derive(Debug, Clone, Copy)]
pub enum ShardRequest {
    Given(Shard),
    /// Whichever a scheduler or launcher has given to this process.
    Auto {
        /// The size of the job array, for when its scheduler does not say.
        array_size: Option<usize>,
    },
}

impl FromStr for ShardRequest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('/') {
            Some(("auto", count)) => {
                // The count has the limits of any other.
                let first: Shard = format!("0/{count}").parse()?;
                Ok(Self::Auto {
                    array_size: Some(first.count()),
                })
            }
            Some(_) => Ok(Self::Given(text.parse()?)),
            None if text == "auto" => Ok(Self::Auto { array_size: None }),
            None => Err(usage("write I/N, as in 0/8, or auto")),
        }
    }
}

/// The part of a job that falls to this process.
#[derive(Debug, Default)]
pub struct Assignment {
    /// `None` if it does the whole job.
    pub shard: Option<Shard>,
    /// The process's rank on its machine, if a launcher gave one.
    local_rank: Option<usize>,
    /// Where `--shard auto` found the shard, in words.
    found_in: Option<String>,
}

impl Assignment {
    /// Finds this process's part, and keeps the process to its share of the cores.
    pub fn take_up(args: &args::Job) -> Result<Self> {
        let variables = |name: &str| std::env::var(name).ok();
        let share = |_| cores::share(&variables, cores::Cores::count());
        if let Some(cores) = args.cores.or_else(|| args.shard.map(share)) {
            syncview::limit_cores(cores);
        }

        match args.shard {
            None => Ok(Self::default()),
            Some(ShardRequest::Given(shard)) => Ok(Self {
                shard: Some(shard),
                ..Self::default()
            }),
            Some(ShardRequest::Auto { array_size }) => launcher::find(&variables, array_size),
        }
    }

    /// Says what `--shard auto` has found.
    pub fn announce(&self) {
        let Some((shard, found_in)) = self.shard.zip(self.found_in.as_ref()) else {
            return;
        };
        match self.local_rank {
            Some(rank) => log::info!("shard {shard}: {found_in}, with local rank {rank}"),
            None => log::info!("shard {shard}: {found_in}"),
        }
    }

    /// An output's name with the shard's number in it.
    pub fn output_name(&self, output: &Path) -> PathBuf {
        match self.shard {
            Some(shard) => shard.fill_in(output),
            None => output.to_owned(),
        }
    }

    /// A session of this process's inputs, whose batches `backend` makes.
    ///
    /// Its device is the one that was asked for, or else that of the local rank.
    pub fn session(&self, timeline: &Timeline, backend: Backend) -> Result<SessionBuilder> {
        let inputs = &timeline.inputs;
        let builder = timeline.builder()?.device_frames(backend != Backend::Cpu);

        // Counting the devices loads the driver, which is not worth doing for nothing.
        let may_use_cuda = backend != Backend::Cpu || inputs.hwaccel != Hwaccel::None;
        if inputs.chosen_device().is_none()
            && may_use_cuda
            && let Some(device) = self.device_of_local_rank()
        {
            return Ok(builder.device(device));
        }
        Ok(builder)
    }

    /// The local rank's device among those that can be seen. `None` leaves the default.
    fn device_of_local_rank(&self) -> Option<usize> {
        let rank = self.local_rank.filter(|&rank| rank > 0)?;
        // If there is no device, opening the first says so.
        let count = cuda::devices().ok()?.len();
        let device = rank % count;
        log::debug!("local rank {rank} takes device {device} of {count}");
        Some(device)
    }

    /// The job that these options describe. With no `output`, it discards what it makes.
    ///
    /// The names of its files are stored in records, so they can never change.
    pub fn job(&self, output: Option<&Path>, args: &args::Job, timeline: &Timeline) -> Job {
        let mut job = match output {
            Some(output) => {
                let name = self.output_name(output);
                Job::new(output).on_event(move |event| report_event(event, &name))
            }
            None => Job::discarding(),
        };
        if let Some(shard) = self.shard {
            job = job.shard(shard);
        }

        for (name, value) in &args.settings {
            job = job.setting(name, value);
        }
        for (input, path) in timeline.inputs.paths.iter().enumerate() {
            job = job.file(format!("input {input}"), path);
        }
        for (input, path) in &timeline.inputs.timestamps {
            job = job.file(format!("--timestamps {input}"), path);
        }
        for (number, (input, path)) in timeline.inputs.clips.append.iter().enumerate() {
            job = job.file(format!("--append {input} ({number})"), path);
        }
        // What a project says is among the settings, so its view may change between two runs.
        if let Some(project) = &timeline.inputs.project {
            job = job.keep(&project.path);
        }
        job.resume(args.resume)
    }
}

fn report_event(event: JobEvent, output: &Path) {
    let output = output.display();
    match event {
        JobEvent::AlreadyComplete => log::info!("{output} is complete already"),
        JobEvent::Resuming { sets } => log::info!("resuming after {}", summary::count(sets, "set")),
        JobEvent::LeftUnfinished => log::info!("{output} is unfinished; --resume goes on with it"),
        other => log::debug!("{output}: {other:?}"),
    }
}
