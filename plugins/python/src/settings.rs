//! From Python's keywords to the library's settings. Values come as the command line's strings.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use syncview::batch::{BatchOptions, CameraOptions, Channels, DataType, parse_rgb};
use syncview::check::Check;
use syncview::frame::{PixelFormat, VideoFormat};
use syncview::{Input, Length, Session, SessionBuilder};

use crate::errors::Names;

/// Keywords and their values. One that was not given is absent.
#[derive(FromPyObject)]
struct Keywords(HashMap<String, String>);

impl Keywords {
    fn parse_with<T, E: Display>(
        &self,
        keyword: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> PyResult<Option<T>> {
        let parsed = self.0.get(keyword).map(|text| parse(text)).transpose();
        parsed.map_err(|error| PyValueError::new_err(format!("{keyword}: {error}")))
    }

    fn get<T: FromStr<Err: Display>>(&self, keyword: &str) -> PyResult<Option<T>> {
        self.parse_with(keyword, str::parse)
    }

    fn camera_options(&self) -> PyResult<CameraOptions> {
        let mut options = CameraOptions::default();
        options.size = self.get("size")?;
        options.fit = self.get("fit")?;
        options.data_type = self.get("dtype")?;
        options.channels = self.get("channels")?;
        options.mean = self.parse_with("mean", parse_rgb)?;
        options.std = self.parse_with("std", parse_rgb)?;
        options.quantization = self.get("quantize")?;
        Ok(options)
    }

    /// Passes a keyword's value to a builder's method, if it was given.
    fn apply<B, T: FromStr<Err: Display>>(
        &self,
        builder: B,
        keyword: &str,
        set: impl FnOnce(B, T) -> B,
    ) -> PyResult<B> {
        Ok(match self.get(keyword)? {
            Some(value) => set(builder, value),
            None => builder,
        })
    }
}

/// `InputSettings` of `_settings.py`.
#[derive(FromPyObject)]
struct InputSettings {
    name: String,
    path: PathBuf,
    appended: Vec<PathBuf>,
    timestamps: Option<PathBuf>,
    columns: Option<Vec<String>>,
    keywords: Keywords,
}

impl InputSettings {
    fn input(&self, shared: &Keywords) -> PyResult<Input> {
        let keywords = &self.keywords;
        let mut input = Input::new(&self.path);
        input = shared.apply(input, "hwaccel", Input::hwaccel)?;
        input = shared.apply(input, "clock", Input::clock)?;
        input = keywords.apply::<_, Length>(input, "offset", Input::offset)?;
        input = keywords.apply(input, "drift", Input::drift)?;
        input = keywords.apply(input, "stream", Input::track)?;
        input = keywords.apply(input, "input_rate", Input::rate)?;
        input = keywords.apply(input, "raw", Input::raw)?;
        input = keywords.apply(input, "deinterlace", Input::deinterlace)?;
        input = keywords.apply(input, "crop", Input::crop)?;
        input = keywords.apply(input, "rotate", Input::rotate)?;
        input = keywords.apply(input, "flip", Input::flip)?;
        input = keywords.apply::<_, String>(input, "filter", Input::filter)?;
        input = keywords.apply::<_, String>(input, "time_column", Input::time_column)?;
        input = keywords.apply(input, "time_unit", Input::time_unit)?;
        input = keywords.apply(input, "date_order", Input::date_order)?;
        input = keywords.apply::<_, PathBuf>(input, "tls_ca", Input::tls_ca)?;
        input = keywords.apply::<_, String>(input, "tls_name", Input::tls_name)?;
        input = input.tls_verify(shared.get("tls_no_verify")? != Some(true));
        input = keywords.apply(input, "sample", Input::sample)?;
        input = self.appended.iter().fold(input, Input::append);
        if let Some(names) = &self.columns {
            input = input.columns(names);
        }
        if let Some(file) = &self.timestamps {
            input = input.timestamps(file);
        }
        Ok(input)
    }
}

/// `Settings` of `_settings.py`.
#[derive(FromPyObject)]
pub struct Settings {
    label: Option<String>,
    inputs: Vec<InputSettings>,
    keywords: Keywords,
}

impl Settings {
    pub fn names(&self) -> Names {
        Names {
            recording: self.label.clone(),
            inputs: self.inputs.iter().map(|it| it.name.clone()).collect(),
        }
    }

    /// Every file that is read, which no output may replace.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let files = self.inputs.iter().flat_map(|input| {
            let others = input.appended.iter().chain(&input.timestamps);
            others.chain([&input.path])
        });
        files.map(PathBuf::as_path)
    }

    /// The CUDA device that pictures are wanted on, if they are.
    pub fn device(&self) -> PyResult<Option<usize>> {
        self.keywords.get("device")
    }

    pub fn check(&self) -> PyResult<Check> {
        let mut check = Check::new();
        for input in &self.inputs {
            check = check.input(input.input(&self.keywords)?);
        }
        self.keywords.apply(check, "align", Check::align)
    }

    pub fn builder(&self) -> PyResult<SessionBuilder> {
        let keywords = &self.keywords;
        let mut builder = Session::builder();
        for input in &self.inputs {
            builder = builder.input(input.input(keywords)?);
        }
        builder = keywords.apply(builder, "align", SessionBuilder::align)?;
        builder = keywords.apply::<_, Length>(builder, "start", SessionBuilder::start)?;
        builder = keywords.apply::<_, Length>(builder, "duration", SessionBuilder::duration)?;
        builder = keywords.apply(builder, "span", SessionBuilder::span)?;
        builder = keywords.apply(builder, "fps", SessionBuilder::fps)?;
        builder = keywords.apply(builder, "lead", SessionBuilder::lead)?;
        builder = keywords.apply(builder, "match", SessionBuilder::matching)?;
        builder = keywords.apply::<_, Length>(builder, "tolerance", SessionBuilder::tolerance)?;
        builder = keywords.apply(builder, "complete", SessionBuilder::complete)?;
        if keywords.get("unique")? == Some(true) {
            builder = builder.unique();
        }
        if let Some(device) = self.device()? {
            builder = builder.device(device).device_frames(true);
        }
        Ok(builder)
    }

    /// For an input whose first frame has this format.
    pub fn batch_options(&self, input: usize, format: &VideoFormat) -> PyResult<BatchOptions> {
        let mut defaults = BatchOptions::new(format.display_size());
        defaults.data_type = DataType::U8;
        defaults.resize = self.keywords.get("resize")?.unwrap_or_default();
        defaults.order = self.keywords.get("order")?.unwrap_or_default();
        let mut for_all = self.keywords.camera_options()?;
        let mut own = self.inputs[input].keywords.camera_options()?;
        prefer_floats(&mut for_all, None);
        prefer_floats(&mut own, for_all.data_type);

        let is_asked_as_grey = for_all.channels == Some(Channels::Gray);
        if format.pixels.is_depth() && !is_asked_as_grey {
            own.channels.get_or_insert(Channels::Depth);
        }
        Ok(own.over(for_all.over(defaults, PixelFormat::I420), format.pixels))
    }

    pub fn check_no_picture_options(&self, input: usize) -> PyResult<()> {
        let InputSettings { name, keywords, .. } = &self.inputs[input];
        if keywords.camera_options()? == CameraOptions::default() {
            return Ok(());
        }
        Err(PyValueError::new_err(format!(
            "input {name:?}: is no video, so it takes no size, type or other option of pictures"
        )))
    }
}

/// Pictures are bytes, unless normalising asks for floats or `inherited` is a type of floats.
fn prefer_floats(options: &mut CameraOptions, inherited: Option<DataType>) {
    let is_normalised = options.mean.is_some() || options.std.is_some();
    if is_normalised && options.quantization.is_none() && inherited != Some(DataType::F16) {
        options.data_type.get_or_insert(DataType::F32);
    }
}
