//! What the packer does within `syncinfer`: loading the model, and sending the runner its jobs.

use gst::prelude::*;
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;
use syncview::infer::ModelOptions;

use super::Packer;
use crate::tensor::input::SetPart;
use crate::tensor::job::Job;
use crate::tensor::model::LoadedModel;
use crate::tensor::output::SetStamp;
use crate::tensor::settings::{Settings, worded};
use crate::{FlowResult, lock, logging, post_message};

impl Packer {
    /// Gives a set to the model, and sends the runner the jobs that are then ready.
    pub(super) fn send_jobs(
        &self,
        parts: Vec<SetPart>,
        settings: &Settings,
        stamp: SetStamp,
    ) -> FlowResult {
        let options = settings.model_options(self.cuda.device(), &parts);
        let options = options.map_err(|error| self.fail(&worded(&error)))?;
        let mut model = match self.take_model_for(&options, settings, &parts)? {
            Some(model) => model,
            None => self
                .load_model(options, settings, &parts)
                .map_err(|error| self.fail(&worded(&error)))?,
        };
        let jobs = model.push(&parts, stamp);
        *lock(&self.model) = Some(model);

        // Pushing may block for long, and the inputs' pools need their buffers back.
        drop(parts);
        self.send(jobs.map_err(|error| self.fail(&worded(&error)))?)
    }

    pub(super) fn send(&self, jobs: Vec<Job>) -> FlowResult {
        for job in jobs {
            self.obj().finish_buffer(job.into_buffer())?;
        }
        Ok(gst::FlowSuccess::Ok)
    }

    /// Ends the model's recording, and gives the jobs that were waiting for later sets.
    pub(super) fn last_jobs(&self) -> Vec<Job> {
        let mut model = lock(&self.model);
        model.as_mut().map(LoadedModel::finish).unwrap_or_default()
    }

    /// The model that is loaded, if it still fits. One that does not is run to its end.
    fn take_model_for(
        &self,
        options: &ModelOptions,
        settings: &Settings,
        parts: &[SetPart],
    ) -> Result<Option<LoadedModel>, gst::FlowError> {
        let Some(mut old) = lock(&self.model).take() else {
            return Ok(None);
        };
        if old.fits(options, &settings.findings, parts) {
            return Ok(Some(old));
        }
        self.send(old.finish())?;
        // Two models may not fit in memory, and the old one lives until its jobs have been run.
        self.obj()
            .src_pad()
            .peer_query(&mut gst::query::Drain::new());
        Ok(None)
    }

    fn load_model(
        &self,
        options: ModelOptions,
        settings: &Settings,
        parts: &[SetPart],
    ) -> syncview::Result<LoadedModel> {
        let path = options.path.display();
        gst::debug!(logging::INFER, imp = self, "loading the model {path}");
        let loaded = LoadedModel::open(options, &settings.findings, parts)?;
        self.announce_model(&loaded);
        Ok(loaded)
    }

    fn announce_model(&self, loaded: &LoadedModel) {
        let provider = loaded.provider;
        let inputs = &loaded.description;
        gst::info!(
            logging::INFER,
            imp = self,
            "running on {provider}: {inputs}"
        );
        *lock(&self.provider) = Some(provider);

        let fields = gst::Structure::builder("syncview-model")
            .field("provider", provider)
            .field("inputs", inputs)
            .build();
        let element = self.obj();
        let message = gst::message::Element::builder(fields)
            .src(&*element)
            .build();
        post_message(&*element, message);
    }
}
