//! `probe`, `offsets`, `compare` and `check`. Each gives the JSON that the program prints.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pyo3::prelude::*;
use syncview::align::Method;
use syncview::compare::{Comparison, ComparisonBuilder};
use syncview::output::report;
use syncview::{Destination, SessionBuilder};

use crate::errors::Names;
use crate::settings::Settings;
use crate::signals::run_interruptibly;

fn make_report(
    py: Python<'_>,
    settings: &Settings,
    make: impl FnOnce(SessionBuilder) -> syncview::Result<String> + Send,
) -> PyResult<String> {
    let interrupt = Arc::new(AtomicBool::new(false));
    let builder = settings.builder()?.interrupt(interrupt.clone());
    let outcome = run_interruptibly(py, &interrupt, || make(builder))?;
    outcome.map_err(|error| settings.names().exception(&error))
}

#[pyfunction]
pub fn probe(py: Python<'_>, settings: Settings, names: Vec<PathBuf>) -> PyResult<String> {
    make_report(py, &settings, |builder| {
        Ok(report::probe(&builder.probe(&names)?).to_string())
    })
}

#[pyfunction]
pub fn offsets(py: Python<'_>, settings: Settings, by: Option<String>) -> PyResult<String> {
    make_report(py, &settings, |builder| {
        let method = by.as_deref().map(str::parse::<Method>).transpose()?;
        Ok(report::offsets(&builder.survey(method)?)?.to_string())
    })
}

/// What `compare` takes besides its inputs and their timeline.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct CompareOptions {
    by: String,
    vmaf: Option<String>,
    fail_under: Vec<String>,
    csv: Option<PathBuf>,
    plot: Option<PathBuf>,
    overwrite: bool,
}

impl CompareOptions {
    fn apply_to(
        &self,
        mut builder: ComparisonBuilder,
        settings: &Settings,
    ) -> syncview::Result<ComparisonBuilder> {
        builder = builder.by(self.by.parse()?);
        if let Some(path) = &self.csv {
            builder = builder.csv(Destination::new(path, self.overwrite, settings.files())?);
        }
        if let Some(path) = &self.plot {
            builder = builder.plot(Destination::new(path, self.overwrite, settings.files())?);
        }
        if let Some(model) = &self.vmaf {
            builder = builder.vmaf(model.parse()?);
        }
        for threshold in &self.fail_under {
            builder = builder.fail_under(threshold.parse()?);
        }
        Ok(builder)
    }
}

#[pyfunction]
pub fn compare(py: Python<'_>, settings: Settings, options: CompareOptions) -> PyResult<String> {
    make_report(py, &settings, |builder| {
        let mut comparison = options
            .apply_to(Comparison::builder(builder), &settings)?
            .open()?;
        let scores = comparison.run(|_time, _pairs| Ok(()))?;
        Ok(report::scores(comparison.session(), &scores).to_string())
    })
}

#[pyfunction]
pub fn check(py: Python<'_>, settings: Settings) -> PyResult<String> {
    let interrupt = Arc::new(AtomicBool::new(false));
    let check = settings.check()?.interrupt(interrupt.clone());
    let outcome = run_interruptibly(py, &interrupt, || check.run())?;
    let found = outcome.map_err(|error| settings.names().exception(&error))?;
    Ok(report::findings(&found).to_string())
}

/// The names of a recording's streams, none of which is opened.
#[pyfunction]
pub fn stream_names(py: Python<'_>, name: PathBuf) -> PyResult<Vec<String>> {
    let names = Names {
        recording: None,
        inputs: Vec::new(),
    };
    let streams = py.detach(|| syncview::Input::new(name).streams());
    let streams = streams.map_err(|error| names.exception(&error))?;
    Ok(streams.into_iter().map(|stream| stream.name).collect())
}
