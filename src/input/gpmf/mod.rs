//! GoPro's telemetry (GPMF): the sensors' streams in a track of an MP4 file.
//!
//! The [`track`] is a series of payloads, each a tree of items ([`klv`]) with a part of every
//! stream ([`payload`]). One pass over it makes a [`catalogue`], from which the samples' times
//! follow ([`timing`]). A second pass gives one stream's [`rows`], by its [`layout`].

mod catalogue;
mod klv;
mod layout;
mod payload;
mod rows;
#[cfg(test)]
mod tests;
mod timing;
mod track;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::catalogue::{Catalogue, Stream};
use self::rows::StreamTable;
use super::collection::Collection;
use super::inspection::FindingKind;
use super::kind::{Kind, Request};
use super::table::kind::tensor_stream;
use super::video::sample_table::track_of_format;
use super::{Input, Source, StreamInfo, StreamKind};
use crate::{Error, Result, Setting};

/// Claims an MP4 or QuickTime file that has a telemetry track. That takes a few boxes' headers.
pub(crate) fn open(path: &Path) -> Result<Option<Box<dyn Collection>>> {
    let Some(track_id) = track_of_format(path, b"gpmd") else {
        return Ok(None);
    };
    let request = Request {
        input: &Input::new(path),
        number: 0,
        stop: &Arc::default(),
    };
    Ok(Some(Box::new(Telemetry {
        source: request.source(path),
        track_id,
        catalogue: OnceCell::new(),
    })))
}

struct Telemetry {
    source: Source,
    track_id: u32,
    /// Read only when it is needed, which it is not for the video itself.
    catalogue: OnceCell<Result<Catalogue>>,
}

impl Telemetry {
    fn catalogue(&self) -> Result<&Catalogue> {
        let read = || Catalogue::read(&self.source, self.track_id);
        let catalogue = self.catalogue.get_or_init(read);
        catalogue.as_ref().map_err(Error::clone)
    }

    fn stream(&self, name: &str) -> Result<&Stream> {
        let streams = &self.catalogue()?.streams;
        if let Some(stream) = streams.iter().find(|it| it.info.name == name) {
            return Ok(stream);
        }
        let names = Vec::from_iter(self.streams()?.into_iter().map(|it| it.name));
        let known = match names.is_empty() {
            true => "its telemetry is empty or damaged".to_owned(),
            false => format!("name one of {}", names.join(", ")),
        };
        let cause = format!("has no stream {name:?}; {known}");
        Err(self.source.usage_error(cause))
    }
}

impl Collection for Telemetry {
    fn streams(&self) -> Result<Vec<StreamInfo>> {
        // The video is still of use, and so is its description.
        let streams = match self.catalogue() {
            Ok(catalogue) => catalogue.streams.as_slice(),
            Err(error) => {
                log::warn!("{error}");
                &[]
            }
        };
        let mut infos = Vec::from_iter(streams.iter().map(|it| it.info.clone()));
        infos.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(infos)
    }

    fn select(&self, name: Option<&str>) -> Result<Vec<String>> {
        match name {
            Some(name) => Ok(vec![self.stream(name)?.info.name.clone()]),
            None => Ok(Vec::new()),
        }
    }

    fn kind(&self, name: &str, request: &Request<'_>) -> Result<Box<dyn Kind>> {
        check_options(request)?;
        let catalogue = self.catalogue()?;
        let stream = self.stream(name)?;
        if stream.info.kind != StreamKind::Table {
            let cause = "has samples that are nested, compressed or of an unknown type, which \
                         cannot be read; choose another stream";
            return Err(request.refusal(cause));
        }
        if catalogue.damaged_count > 0 {
            let message = format!(
                "its telemetry is damaged in {} of its payloads, whose samples may be missing",
                catalogue.damaged_count
            );
            log::warn!("{}: {message}", self.source.name());
            request
                .input
                .inspection
                .report(FindingKind::Damage, None, message);
        }

        let source = Source {
            stop: request.stop.clone(),
            ..self.source.clone()
        };
        let spacings = catalogue.spacings(stream);
        let file = request.table_file(&request.input.path);
        let table = StreamTable::new(source, self.track_id, stream, spacings, &file)?;
        Ok(tensor_stream(request, Arc::new(table)))
    }

    fn files(&self, _name: Option<&str>) -> Vec<PathBuf> {
        vec![self.source.path.clone()]
    }
}

fn check_options(request: &Request<'_>) -> Result<()> {
    let input = request.input;
    let is_given_times = input.rate.is_some()
        || input.timestamps.is_some()
        || input.time_column.is_some()
        || input.time_unit.is_some()
        || input.date_order.is_some();
    if is_given_times || input.track.is_some() {
        return Err(request.refusal(
            "is telemetry on its video's clock, so it takes no track, rate, timestamps, time \
             column, time unit or date order; leave those out",
        ));
    }
    if input.columns.as_ref().is_some_and(Vec::is_empty) {
        let error = request.refusal("is given no columns");
        return Err(error.with_cure("name at least one with {}", &[Setting::Columns]));
    }
    Ok(())
}
