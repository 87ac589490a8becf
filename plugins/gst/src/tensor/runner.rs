//! The last element within `syncinfer`, which runs the model on each job that the packer has made.

use std::sync::{LazyLock, Mutex};

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst::{EventType, glib};
use syncview::ErrorKind;

use super::job::Job;
use super::settings::worded;
use super::{caps, model};
use crate::errors::post_stream_error;
use crate::logging::INFER as CAT;
use crate::{FlowResult, lock, pads};

pub struct Runner {
    sink_pad: gst::Pad,
    src_pad: gst::Pad,
    /// Events that may not come before the first caps, which only the model's outputs give.
    held_events: Mutex<Vec<gst::Event>>,
}

impl Runner {
    /// Posts an error on the bus, and returns the flow error that has to follow it.
    fn fail(&self, cause: &str) -> gst::FlowError {
        post_stream_error(&*self.obj(), cause);
        gst::FlowError::Error
    }

    /// If the model fails on this set alone, a warning is posted and the set is left out.
    fn chain(&self, buffer: &gst::Buffer) -> FlowResult {
        let Some(Job {
            mut stamp,
            inputs,
            reader,
        }) = Job::take_from(buffer)
        else {
            return Err(self.fail("a buffer within the element has lost its set"));
        };
        let outcome = inputs.predict().and_then(|prediction| {
            if let Some(record) = &mut stamp.record {
                reader.add_to(record, &prediction)?;
            }
            Ok(prediction)
        });
        let tensors = match outcome {
            Ok(prediction) => model::tensors_of(prediction),
            // No later set could succeed on a device that has faulted, or without another setting.
            Err(error)
                if error.kind() == ErrorKind::DeviceFault || !error.settings().is_empty() =>
            {
                return Err(self.fail(&worded(&error)));
            }
            Err(error) => {
                let warning = format!("set {} failed: {}", stamp.number(), worded(&error));
                gst::element_imp_warning!(self, gst::StreamError::Failed, ("{}", warning));
                return Ok(gst::FlowSuccess::Ok);
            }
        };

        let caps = stamp.caps(&tensors).map_err(|cause| self.fail(&cause))?;
        if self.src_pad.current_caps().as_ref() != Some(&caps) {
            gst::debug!(CAT, imp = self, "output caps {caps}");
            // If these are refused, the buffer is too, and that says why.
            self.src_pad.push_event(gst::event::Caps::new(&caps));
        }
        self.send_held_events();
        self.src_pad.push(stamp.buffer(tensors))
    }

    fn send_held_events(&self) {
        let events = std::mem::take(&mut *lock(&self.held_events));
        for event in events {
            self.src_pad.push_event(event);
        }
    }

    fn sink_event(&self, event: gst::Event) -> bool {
        match event.type_() {
            EventType::StreamStart => {}
            EventType::FlushStop => {
                lock(&self.held_events).retain(|held| held.type_() != EventType::Segment);
            }
            EventType::Eos | EventType::SegmentDone => self.send_held_events(),
            _ if event.is_sticky() && !self.src_pad.has_current_caps() => {
                lock(&self.held_events).push(event);
                return true;
            }
            _ => {}
        }
        self.src_pad.push_event(event)
    }

    fn sink_query(&self, query: &mut gst::QueryRef) -> bool {
        // By this the packer learns that the model has finished. It concerns nobody downstream.
        query.type_() == gst::QueryType::Drain
            || gst::Pad::query_default(&self.sink_pad, Some(&*self.obj()), query)
    }
}

#[glib::object_subclass]
impl ObjectSubclass for Runner {
    const NAME: &'static str = "GstSyncInferRunner";
    type Type = super::Runner;
    type ParentType = gst::Element;

    fn with_class(class: &Self::Class) -> Self {
        let builder = |name| {
            let template = class.pad_template(name).expect("the class has both");
            gst::Pad::builder_from_template(&template)
        };
        let sink_pad = builder("sink")
            .chain_function(|_, parent, buffer| {
                let failure = || Err(gst::FlowError::Error);
                Self::catch_panic_pad_function(parent, failure, |this| this.chain(&buffer))
            })
            .event_function(|_, parent, event| {
                Self::catch_panic_pad_function(parent, || false, |this| this.sink_event(event))
            })
            .query_function(|_, parent, query| {
                Self::catch_panic_pad_function(parent, || false, |this| this.sink_query(query))
            });
        Self {
            sink_pad: sink_pad.build(),
            src_pad: builder("src").build(),
            held_events: Mutex::default(),
        }
    }
}

impl ObjectImpl for Runner {
    fn constructed(&self) {
        self.parent_constructed();
        for pad in [&self.sink_pad, &self.src_pad] {
            self.obj().add_pad(pad).expect("a new element takes a pad");
        }
    }
}

impl GstObjectImpl for Runner {}

impl ElementImpl for Runner {
    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: LazyLock<Vec<gst::PadTemplate>> = LazyLock::new(|| {
            let direction = gst::PadDirection::Sink;
            let presence = gst::PadPresence::Always;
            let sink = gst::PadTemplate::new("sink", direction, presence, &gst::Caps::new_any());
            vec![
                sink.expect("the name suits a pad that is always there"),
                pads::src_template(&caps::any_tensors(), gst::Pad::static_type()),
            ]
        });
        &TEMPLATES
    }

    fn change_state(
        &self,
        transition: gst::StateChange,
    ) -> Result<gst::StateChangeSuccess, gst::StateChangeError> {
        let success = self.parent_change_state(transition)?;
        if transition == gst::StateChange::PausedToReady {
            lock(&self.held_events).clear();
        }
        Ok(success)
    }
}
