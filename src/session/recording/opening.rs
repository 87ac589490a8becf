//! Opening a recording's inputs, one after another on the caller's thread.

use super::Recording;
use crate::Result;
use crate::input::deadline::Deadline;
use crate::input::kind::{Access, Kind, OpenOptions, Opened};
use crate::input::live::{self, Liveness};
use crate::input::thread_watch::ThreadWatch;
use crate::session::open_input::{OpenInput, from_input};
use crate::session::opening::{Parts, assemble, identities_of, recognise};
use crate::session::{SessionBuilder, StopOnDrop};

pub(in crate::session) fn open(settings: &SessionBuilder) -> Result<Recording> {
    let identities = identities_of(settings);
    // With no thread between them, the caller's own flag is what ends FFmpeg's reads.
    let kinds = recognise(settings, &identities, &settings.interrupt)?;
    let options = OpenOptions {
        decoder_threads: 1,
        cache_bytes: 0,
        traces: settings.traces,
        access: Access::Random,
    };

    let mut inputs = Vec::new();
    for (number, kind) in kinds.into_iter().enumerate() {
        let opened = open_whole(kind, options, Deadline::never(&*settings.interrupt));
        let opened = opened.map_err(|error| from_input(error, number))?;
        inputs.push(OpenInput::new(number, opened));
    }
    let parts = Parts {
        inputs,
        identities,
        hub: None,
        stop: StopOnDrop::default(),
        watch: ThreadWatch::new(),
    };
    let first_wanted = settings.after.map_or(0, |set| set.number.saturating_add(1));
    Recording::new(assemble(settings, parts)?, first_wanted)
}

/// Opens an input, unless it goes on for as long as something feeds it.
fn open_whole(kind: Box<dyn Kind>, options: OpenOptions, deadline: Deadline<'_>) -> Result<Opened> {
    let Some(source) = kind.source().cloned() else {
        return kind.open(options, deadline);
    };
    let refusal = || {
        source
            .usage_error("is a pipe or is live, so it has no sets to choose from; record it first")
    };
    let liveness = live::liveness(&source);
    if matches!(liveness, Liveness::IfOthersAre | Liveness::Always) {
        return Err(refusal());
    }
    let opened = kind.open(options, deadline)?;
    if liveness == Liveness::Maybe && opened.details.info.stated_duration.is_none() {
        return Err(refusal());
    }
    Ok(opened)
}
