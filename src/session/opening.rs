//! Opening a session: its inputs, their clocks, and its first position.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::hub::Hub;
use super::lookahead::Narrowing;
use super::open_input::{OpenInput, from_input, synchronizer_for};
use super::saved_index::{Identity, Provenance};
use super::shared_clocks::SharedClocks;
use super::{Align, Session, SessionBuilder, StopOnDrop, aligning, origins};
use crate::error::shown;
use crate::input::collection::MAX_GAP_ON_ONE_CLOCK;
use crate::input::deadline::Deadline;
use crate::input::kind::{self, Access, Kind, OpenOptions};
use crate::input::live::{self, Liveness};
use crate::input::thread_watch::{ThreadToken, ThreadWatch};
use crate::input::threaded::Opening;
use crate::input::{Hwaccel, Input, InputInfo, Source, decoder_threads};
use crate::{ClockMap, Error, ErrorKind, Result, Setting, Time};

pub(super) fn open(settings: SessionBuilder) -> Result<Session> {
    // Made first, so that a failure below stops the threads that have been started, and then waits.
    let watch = ThreadWatch::new();
    let stop = StopOnDrop::default();
    let identities = identities_of(&settings);
    let kinds = recognise(&settings, &identities, &stop.0)?;

    let decoder_count = kinds.iter().filter(|kind| kind.decodes()).count().max(1);
    let options = OpenOptions {
        decoder_threads: decoder_threads(decoder_count),
        cache_bytes: settings.cache_bytes / decoder_count,
        traces: settings.traces,
        access: Access::Forwards,
    };
    let live_inputs = open_live_inputs(&settings, &kinds, options, &watch)?;
    let inputs = open_inputs(&settings, kinds, live_inputs.infos, options, &watch)?;
    let parts = Parts {
        inputs,
        identities,
        hub: live_inputs.hub,
        stop,
        watch,
    };
    let mut session = assemble(&settings, parts)?;

    // Two inputs are a pair already, and live ones have one clock that decides all sets.
    if settings.in_pairs && session.inputs.len() > 2 && !session.is_live() {
        let clocks = session.provenance.aligned.iter();
        let offsets: Vec<Time> = clocks.map(|clock| clock.offset()).collect();
        session.begin_in_pairs(&settings, &offsets)?;
        return Ok(session);
    }
    let start = session.rules().start;
    match settings.after {
        Some(earlier) => {
            session.restart(earlier.time.max(start))?;
            session.sync.skip_through(earlier.number);
        }
        None => session.restart(start)?,
    }
    Ok(session)
}

pub(super) fn identities_of(settings: &SessionBuilder) -> Vec<Option<Identity>> {
    settings.inputs.iter().map(Identity::of).collect()
}

/// Each input's kind, which knows what the saved index has of it.
pub(super) fn recognise(
    settings: &SessionBuilder,
    identities: &[Option<Identity>],
    stop: &Arc<AtomicBool>,
) -> Result<Vec<Box<dyn Kind>>> {
    let mut inputs = settings.inputs_for_sets();
    for (number, input) in inputs.iter_mut().enumerate() {
        let saved = settings
            .saved_index
            .track(number, identities[number].as_ref());
        input.saved_track = saved.map(Arc::new);
    }
    kind::recognise_all(&inputs, stop)
}

/// What a session is made of. Fields are dropped in order, so threads are stopped and then awaited.
pub(super) struct Parts {
    pub stop: StopOnDrop,
    pub inputs: Vec<OpenInput>,
    pub identities: Vec<Option<Identity>>,
    pub hub: Option<Arc<Hub>>,
    pub watch: ThreadWatch,
}

/// A session whose inputs are on the timeline and whose rules are settled. It has yet to seek.
pub(super) fn assemble(settings: &SessionBuilder, mut parts: Parts) -> Result<Session> {
    let aligned = match settings
        .saved_index
        .clocks(settings.align, &parts.identities)
    {
        Some(saved) => saved,
        None => aligning::clocks(settings)?,
    };
    for (input, asked) in parts.inputs.iter_mut().zip(&settings.inputs) {
        input.details.info.label = asked.label.clone();
    }
    give_labels_a_rate(&mut parts.inputs);
    set_clocks(settings, &aligned, &mut parts.inputs)?;
    origins::warn_of_ignored_dates(settings, &parts.inputs);

    let infos: Vec<_> = parts.inputs.iter().map(|it| &it.details.info).collect();
    settings.rules.check_labels(&infos)?;
    let rules = settings.rules.resolve(&infos);
    log::debug!("pairing by {rules:?}");
    if let Some(hub) = &parts.hub {
        for (number, input) in parts.inputs.iter().enumerate() {
            hub.set_offset(number, input.details.placement.map.offset());
        }
    }

    let is_narrowed = settings.shard.is_some() || settings.after.is_some();
    let narrowing = Narrowing {
        whole: rules.start..rules.end,
        after: settings.after.map(|earlier| earlier.number),
    };
    let mut session = Session {
        _stop: parts.stop,
        sync: synchronizer_for(&parts.inputs, rules),
        pairs: Vec::new(),
        inputs: parts.inputs,
        hub: parts.hub,
        device: settings.device,
        interrupt: settings.interrupt.clone(),
        provenance: Provenance {
            identities: parts.identities,
            align: settings.align,
            aligned,
        },
        narrowing: is_narrowed.then_some(narrowing),
        needs_seek: true,
        reached: None,
        _hardware_threads: parts.watch,
    };
    if let Some(shard) = settings.shard {
        session.narrow_to(shard)?;
    }
    Ok(session)
}

/// Only threads that may use hardware are waited for.
fn token_for(input: &Input, watch: &ThreadWatch) -> ThreadToken {
    match input.hwaccel {
        Hwaccel::None => ThreadToken::UNWATCHED,
        _ => watch.token(),
    }
}

struct OpenedLive {
    /// `None` if no input is live.
    hub: Option<Arc<Hub>>,
    /// For each input, what is known of it if it is live.
    infos: Vec<Option<InputInfo>>,
}

/// Starts the inputs that may be live, and waits to see which of them are.
fn open_live_inputs(
    settings: &SessionBuilder,
    kinds: &[Box<dyn Kind>],
    options: OpenOptions,
    watch: &ThreadWatch,
) -> Result<OpenedLive> {
    let candidates = live_candidates(kinds, settings.rules.latency.is_some());
    let hub = Hub::new(&candidates, settings.rules.latency_or_default());
    for (number, source) in candidates.iter().enumerate() {
        let Some(source) = *source else { continue };
        log::debug!("input {number}: trying {} as live", shown(&source.path));
        let hub = hub.clone();
        let report = move |event| hub.report(number, event);
        let token = token_for(&settings.inputs[number], watch);
        live::spawn(
            number,
            source.clone(),
            options.decoder_threads,
            token,
            report,
        )?;
    }
    let has_other_inputs = candidates.iter().any(Option::is_none);
    let infos = hub.wait_until_ready(has_other_inputs, &settings.interrupt)?;

    for (number, input) in settings.inputs.iter().enumerate() {
        let changes_clock =
            settings.align != Align::Start || input.drift_ppm != 0.0 || input.timestamps.is_some();
        if infos[number].is_some() && changes_clock {
            let cause = "is live, so its clock is tracked, and it takes no other alignment, \
                         drift or timestamps; an offset can be given";
            return Err(Error::usage(cause).with_input(number));
        }
    }
    let any_is_live = infos.iter().any(Option::is_some);
    Ok(OpenedLive {
        hub: any_is_live.then_some(hub),
        infos,
    })
}

/// For each input, its source if it may be live.
fn live_candidates(kinds: &[Box<dyn Kind>], has_latency: bool) -> Vec<Option<&Source>> {
    let mut sources = kinds.iter().filter_map(|kind| kind.source());
    let has_camera = sources.any(|source| live::liveness(source) == Liveness::Always);
    let may_be_live = |source: &&Source| match live::liveness(source) {
        Liveness::Never => false,
        Liveness::IfOthersAre => has_latency || has_camera,
        Liveness::Maybe | Liveness::Always => true,
    };
    let candidates = kinds.iter().map(|kind| kind.source().filter(may_be_live));
    candidates.collect()
}

/// An input on its way to being open.
enum Pending {
    Live(Box<InputInfo>, Box<dyn Kind>),
    OnItsThread(Opening),
    /// Cheap to read, so it is opened and read on the session's own thread.
    NotStarted(Box<dyn Kind>),
}

fn open_inputs(
    settings: &SessionBuilder,
    kinds: Vec<Box<dyn Kind>>,
    live_infos: Vec<Option<InputInfo>>,
    options: OpenOptions,
    watch: &ThreadWatch,
) -> Result<Vec<OpenInput>> {
    // All threads are started before any is waited for, so that the inputs open side by side.
    let mut all_pending = Vec::new();
    for (number, (kind, live_info)) in kinds.into_iter().zip(live_infos).enumerate() {
        let input = &settings.inputs[number];
        all_pending.push(match live_info {
            Some(info) => Pending::Live(Box::new(info), kind),
            None if kind.decodes() => {
                let token = token_for(input, watch);
                Pending::OnItsThread(Opening::start(kind, options, number, &input.path, token)?)
            }
            None => Pending::NotStarted(kind),
        });
    }

    let deadline = Deadline::never(&*settings.interrupt);
    let mut inputs = Vec::new();
    for (number, pending) in all_pending.into_iter().enumerate() {
        let opened = match pending {
            Pending::Live(info, kind) => {
                inputs.push(OpenInput::live(number, *info, kind.source()));
                continue;
            }
            Pending::OnItsThread(opening) => opening.finish(deadline),
            Pending::NotStarted(kind) => kind.open(options, deadline),
        };
        let opened = opened.map_err(|error| from_input(error, number))?;
        inputs.push(OpenInput::new(number, opened));
    }
    Ok(inputs)
}

/// Labels have no frames of their own, so an offset in frames counts those of the fastest video.
fn give_labels_a_rate(inputs: &mut [OpenInput]) {
    let infos = inputs.iter().map(|input| &input.details.info);
    let videos = infos.filter(|info| info.video.is_some());
    let Some(rate) = videos.map(|info| info.rate).max() else {
        return;
    };
    for input in inputs.iter_mut().filter(|it| it.details.labels.is_some()) {
        input.details.info.rate = rate;
    }
}

/// Gives each input its place on the timeline: the alignment's, and on top of that its own offset
/// and drift.
fn set_clocks(
    settings: &SessionBuilder,
    aligned: &[ClockMap],
    inputs: &mut [OpenInput],
) -> Result<()> {
    let first_times: Vec<Time> = inputs.iter().map(|it| it.details.info.first_pts).collect();
    let shared_clocks = SharedClocks::of(&settings.inputs);
    let recording_starts = shared_clocks.starts(&settings.inputs, &first_times)?;
    let origins = origins::of(settings.align, inputs, &recording_starts);
    for (number, input) in inputs.iter_mut().enumerate() {
        let asked = &settings.inputs[number];
        let drift_ppm = aligned[number].drift_ppm() + asked.drift_ppm;
        let clock = ClockMap::new(aligned[number].offset(), drift_ppm)?;
        let delay = clock.length(asked.offset, input.details.info.rate);
        input.details.placement.shared_origin = origins[number];
        input.details.placement.map = clock.delayed(delay);

        let info = &input.details.info;
        log::debug!(
            "input {number}: {} has {} frames a second; its first, stamped {}, is at {}",
            shown(&info.path),
            info.rate,
            info.first_pts,
            input.start()
        );
        if settings.align == Align::Timestamps && input.start() > MAX_GAP_ON_ONE_CLOCK {
            let cause = "begins more than a year after another input, so they share no clock";
            let cure = "align by their starts, or give the other inputs' true times with {}";
            // The cure is for the other inputs, so this one's number is not given.
            return Err(Error::new(ErrorKind::Input, cause)
                .with_path(&info.path)
                .with_cure(cure, &[Setting::Timestamps]));
        }
    }
    Ok(())
}
