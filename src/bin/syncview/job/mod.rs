//! What `sets`, `tensors` and `infer` share: shards, and outputs that can be resumed.

pub mod merge;
mod places;
mod record;
mod shard;
mod store;

use std::path::{Path, PathBuf};

use places::Places;
pub use record::{Record, Stage, Stream};
pub use shard::{Request, Shard};
use store::Rights;
pub use store::Store;
use syncview::{Error, ErrorKind, Result, Session, SessionBuilder, Time};

use crate::args::{self, Timeline};
use crate::{console, summary};

/// One process's part of a job.
pub struct Job<'a> {
    args: &'a args::Job,
    timeline: &'a Timeline,
    pub shard: Option<Shard>,
    /// Every file that is read, with the words that name it.
    files: Vec<(String, PathBuf)>,
}

impl<'a> Job<'a> {
    /// Says what `--shard auto` has found, if it is to `tell`.
    pub fn new(
        args: &'a args::Job,
        timeline: &'a Timeline,
        others: &[(&str, Option<&Path>)],
        tell: bool,
    ) -> Result<Self> {
        let resolved = args.shard.map(Request::resolve).transpose()?;
        if let Some((shard, Some(found))) = resolved.as_ref().filter(|_| tell) {
            let local = shard
                .local_rank
                .map_or(String::new(), |rank| format!(", with local rank {rank}"));
            log::info!("shard {shard}: {found}{local}");
        }
        let inputs = timeline
            .inputs
            .paths
            .iter()
            .enumerate()
            .map(|(input, path)| (format!("input {input}"), path.clone()));
        let times = timeline
            .inputs
            .timestamps
            .iter()
            .map(|(input, path)| (format!("--timestamps {input}"), path.clone()));
        let others = others
            .iter()
            .filter_map(|(name, path)| Some((name.to_string(), (*path)?.to_owned())));
        Ok(Self {
            args,
            timeline,
            shard: resolved.map(|it| it.0),
            files: inputs.chain(times).chain(others).collect(),
        })
    }

    pub fn inputs(&self) -> Vec<PathBuf> {
        self.files.iter().map(|(_, path)| path.clone()).collect()
    }

    /// An output's name for this shard.
    pub fn name(&self, output: &Path) -> PathBuf {
        args::for_shard(output, self.shard)
    }

    /// The device that was asked for, or that of the local rank among those that can be seen.
    pub fn device(&self, batching: &args::Batching) -> usize {
        let rank = self
            .shard
            .and_then(|shard| shard.local_rank)
            .filter(|_| batching.backend != syncview::cuda::Backend::Cpu);
        batching
            .device
            .or_else(|| {
                Some(rank.filter(|&rank| rank > 0)? % syncview::cuda::devices().ok()?.len())
            })
            .unwrap_or(0)
    }

    pub fn store(&self, output: &Path, is_folder: bool, replace: bool) -> Result<Store> {
        let (places, mut identity) = (
            Places::new(&self.name(output), is_folder),
            self.args.settings.clone(),
        );
        let files = self.files.iter().filter(|_| !places.is_pipe());
        identity.extend(files.map(|(name, path)| (name.clone(), record::fingerprint(path))));
        let store = Store::open(
            places,
            Record::new(identity, self.shard),
            Rights {
                replace,
                resume: self.args.resume,
            },
        )?;
        match store.record.stage {
            Stage::Complete => log::info!("{} is complete already", self.name(output).display()),
            _ if store.record.sets > 0 => log::info!(
                "resuming after {}",
                summary::count(store.record.sets, "set")
            ),
            _ => {}
        }
        Ok(store)
    }

    /// The sets of this shard after one that is done.
    pub fn builder(&self, after: Option<(u64, Time)>) -> Result<SessionBuilder> {
        let builder = self.timeline.builder()?.interrupt(console::interrupt());
        let builder = self.shard.into_iter().fold(builder, |builder, shard| {
            builder.shard(shard.index, shard.count)
        });
        Ok(after.into_iter().fold(builder, |builder, (number, time)| {
            builder.after(number, time)
        }))
    }

    /// How a run has ended that wrote sets until it gave `written`. Fails if there is nothing to keep. A shard may be empty.
    pub fn stage(&self, written: Result<()>, sets: u64) -> Result<Stage> {
        match written {
            Err(error) if error.kind() == ErrorKind::Interrupted && sets > 0 => Ok(Stage::Stopped),
            Ok(()) if sets == 0 && self.shard.is_none() => Err(summary::no_sets()),
            written => written.map(|()| Stage::Complete),
        }
    }
}

/// Whether a session's inputs could be read again.
pub fn is_repeatable(session: &Session) -> bool {
    (0..session.inputs().len()).all(|input| session.index(input).is_some())
}

/// What a command returns once its output is in place.
pub fn ended(stage: Stage) -> Result<(), Error> {
    summary::ended(stage == Stage::Complete)
}
