//! Upstream: events and queries from the outputs.

use gst::prelude::*;
use gst::subclass::prelude::*;
use syncview::Time;

use super::SinkPad;
use super::imp::SyncAlign;
use crate::seek::{self, Seek};
use crate::timing::{Segment, clock_time, time};
use crate::{lock, pad_number};

impl SyncAlign {
    fn timeline(&self) -> (Segment, Vec<seek::Input>) {
        let state = lock(&self.state);
        let inputs = state.lanes.iter().map(|lane| {
            (
                lane.sink.clone().upcast(),
                lock(&lane.sink.imp().clock).offset,
            )
        });
        (state.segment.clone(), inputs.collect())
    }

    pub(super) fn src_event(&self, src: &gst::Pad, event: gst::Event) -> bool {
        match event.view() {
            gst::EventView::Seek(asked) => {
                // Every sink sends the same seek.
                let mut last = lock(&self.seeking);
                let repeated = last.filter(|&(seqnum, _)| seqnum == event.seqnum());
                return last
                    .insert(repeated.unwrap_or_else(|| (event.seqnum(), self.seek(asked))))
                    .1;
            }
            // Inputs that dropped buffers of their own choosing would no longer pair. A sink still drops what is late.
            gst::EventView::Qos(_) => return true,
            _ => {}
        }
        gst::Pad::event_default(src, Some(&*self.obj()), event)
    }

    fn seek(&self, asked: &gst::event::Seek) -> bool {
        let (mut segment, inputs) = self.timeline();
        let Some(seek) = Seek::new(asked, &segment, &inputs) else {
            return false;
        };
        let mut state = lock(&self.state);
        state.seeking = true;
        state.unflushed = state
            .lanes
            .iter()
            .map(|lane| lane.number)
            .filter(|_| seek.flushes())
            .collect();
        drop(state);

        let refuses = |(pad, offset): &&seek::Input| {
            let clock = pad.downcast_ref::<SinkPad>().map(|pad| &pad.imp().clock);
            clock.inspect(|clock| lock(clock).expect(seek.sought(*offset, &inputs)));
            !pad.push_event(seek.event(*offset))
        };
        let refusing: Vec<_> = inputs
            .iter()
            .filter(refuses)
            .filter_map(|(pad, _)| pad_number(&pad.name()))
            .collect();

        let mut state = lock(&self.state);
        state.unflushed.retain(|number| !refusing.contains(number));
        state.seeking = false;
        let done = refusing.len() < inputs.len();
        if done && seek.flushes() {
            seek.apply(&mut segment);
            state.announce(segment, asked.seqnum());
            state.restart();
        } else if done {
            let current = state.segment.clone();
            state.upcoming.add(&seek, &current);
        }
        self.changed(state);
        done && refusing.is_empty()
    }

    /// Has the pipeline ask for the latency again, if this element's share has changed since it last did.
    pub(super) fn announce_latency(&self) {
        let mut state = lock(&self.state);
        let own = state.own_latency();
        if state
            .reported_latency
            .take_if(|reported| (*reported - own).abs() > Time::from_millis(5))
            .is_some()
        {
            drop(state);
            // Without a bus there is nobody to tell.
            let _ = self
                .obj()
                .post_message(gst::message::Latency::builder().src(&*self.obj()).build());
        }
    }

    /// Asks the inputs how late they may be, and returns the least and most latency with this element's own, if any
    /// input is live.
    pub(super) fn query_latency(&self) -> Option<(Time, Option<Time>)> {
        let live = |(pad, _): seek::Input| {
            let mut query = gst::query::Latency::new();
            let (is_live, least, most) = pad.peer_query(&mut query).then(|| query.result())?;
            is_live.then(|| (time(least), most.map(time)))
        };
        let answers: Vec<_> = self.timeline().1.into_iter().filter_map(live).collect();
        let mut state = lock(&self.state);
        state.upstream_latency = answers.iter().map(|(least, _)| *least).max();
        let patience = state.patience();
        self.changed(state);
        // An input can queue for as long as sets wait.
        patience.map(|patience| {
            (
                patience,
                answers
                    .iter()
                    .filter_map(|(_, most)| *most)
                    .min()
                    .map(|most| most + patience),
            )
        })
    }

    pub(super) fn src_query(&self, src: &gst::Pad, query: &mut gst::QueryRef) -> bool {
        if let gst::QueryViewMut::Latency(query) = query.view_mut() {
            let latency = self.query_latency();
            let mut state = lock(&self.state);
            state.reported_latency = latency.map(|_| state.own_latency());
            let (least, most) = latency.unwrap_or_default();
            query.set(latency.is_some(), clock_time(least), most.map(clock_time));
            return true;
        }
        let (segment, inputs) = self.timeline();
        seek::answer(query, &segment, &inputs)
            .unwrap_or_else(|| gst::Pad::query_default(src, Some(&*self.obj()), query))
    }
}
