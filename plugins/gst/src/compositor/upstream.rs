//! Events that come from the output: seeks and QoS.

use gst::prelude::*;
use gst_base::subclass::prelude::*;
use syncview::Time;

use super::imp::SyncCompositor;
use super::{CAT, SinkPad};
use crate::lock;
use crate::seek::{ResolvedSeek, SeekInput};
use crate::timing::to_time;

impl SyncCompositor {
    pub(super) fn seek_inputs(&self) -> Vec<SeekInput<SinkPad>> {
        let mut inputs = Vec::new();
        for pad in self.sink_pads() {
            let offset = lock(&pad.imp().offset).total;
            inputs.push(SeekInput { pad, offset });
        }
        inputs
    }

    pub(super) fn handle_seek(
        &self,
        event: &gst::event::Seek,
        inputs: &[SeekInput<SinkPad>],
    ) -> bool {
        let seek = match ResolvedSeek::new(event, &self.output_segment(), inputs) {
            Ok(seek) => seek,
            Err(reason) => {
                gst::debug!(CAT, imp = self, "refusing a seek: {reason}");
                return false;
            }
        };

        gst::debug!(CAT, imp = self, "seeking {seek}");
        let succeeded = if seek.flushes() {
            self.seek_with_flush(&seek, inputs)
        } else {
            self.seek_without_flush(&seek, inputs)
        };
        if !succeeded {
            gst::debug!(CAT, imp = self, "upstream refused the seek");
        }
        succeeded
    }

    /// The base class has to handle a flushing seek, but it sends the same event straight to every
    /// pad's peer. So a probe on each peer swaps that for the one with the pad's offset.
    fn seek_with_flush(&self, seek: &ResolvedSeek, inputs: &[SeekInput<SinkPad>]) -> bool {
        let mut probes = Vec::new();
        for SeekInput { pad, offset } in inputs {
            let targets = seek.targets(*offset, inputs);
            lock(&pad.imp().offset).expect_seek(targets);

            if let Some(peer) = pad.peer()
                && let Some(probe) = replace_seek_on_arrival(&peer, seek.event(*offset))
            {
                probes.push((peer, probe));
            }
        }

        let succeeded = self.parent_src_event(seek.event(Time::ZERO));
        for (peer, probe) in probes {
            peer.remove_probe(probe);
        }
        succeeded
    }

    /// This bypasses the base class, which would change the output's segment at once, although
    /// sets are still to come from the old one.
    fn seek_without_flush(&self, seek: &ResolvedSeek, inputs: &[SeekInput<SinkPad>]) -> bool {
        // The segment is queued first, since an input may deliver as soon as it has the seek.
        let segment = self.output_segment();
        lock(&self.state).next_segments.push(seek, &segment);

        let mut accepted_count = 0;
        for SeekInput { pad, offset } in inputs {
            if pad.push_event(seek.event(*offset)) {
                accepted_count += 1;
            }
        }
        if accepted_count == 0 {
            lock(&self.state).next_segments.cancel_last();
            return false;
        }
        accepted_count == inputs.len()
    }

    /// The event is not passed upstream, because inputs that dropped frames of their own choosing
    /// would no longer pair. Whole sets are dropped here instead.
    pub(super) fn handle_qos(&self, event: &gst::event::Qos) {
        let (_kind, _proportion, lateness_nanos, running_time) = event.get();
        // Skipping twice the lateness lets the output catch up, as in GStreamer's own elements.
        let skip = Time::from_nanos(lateness_nanos.max(0).saturating_mul(2));
        lock(&self.state).earliest_time = match running_time {
            Some(running_time) => to_time(running_time) + skip,
            None => Time::ZERO,
        };
    }
}

/// Makes a pad take `replacement` in place of the seek that has the same sequence number.
fn replace_seek_on_arrival(pad: &gst::Pad, replacement: gst::Event) -> Option<gst::PadProbeId> {
    pad.add_probe(gst::PadProbeType::EVENT_UPSTREAM, move |_pad, info| {
        if let Some(event) = info.event()
            && event.type_() == gst::EventType::Seek
            && event.seqnum() == replacement.seqnum()
        {
            info.data = Some(gst::PadProbeData::Event(replacement.clone()));
        }
        gst::PadProbeReturn::Ok
    })
}
