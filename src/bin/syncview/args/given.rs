//! Options back into their names and values, for a command line or a project file.

use std::fmt::Display;

use syncview::{Choice, Hwaccel};

use super::corrections::Corrections;
use super::{Inputs, Picture, Timeline, exact};

/// An option that is not at its default.
pub struct GivenOption {
    /// Its long name, without the dashes.
    pub name: &'static str,
    /// The input that it is for, if it is for one.
    pub input: Option<usize>,
    /// `None` for a flag.
    pub value: Option<String>,
}

#[derive(Default)]
pub struct GivenOptions(pub Vec<GivenOption>);

impl GivenOptions {
    /// Those that place and pair the inputs, and those that say how they are read.
    pub fn of_timeline(timeline: &Timeline) -> Self {
        let mut given = Self::default();
        let offsets = timeline
            .offset
            .iter()
            .map(|(input, it)| (*input, exact(it)));
        given.add_each("offset", &Vec::from_iter(offsets));
        given.add_each("drift", &timeline.drift);
        given.add("latency", timeline.latency.as_ref().map(exact));
        given.add("align", timeline.align);
        given.add("start", timeline.start.as_ref().map(exact));
        given.add("duration", timeline.duration.as_ref().map(exact));
        given.add_choice("span", timeline.span);
        given.add("fps", timeline.fps);
        given.add("lead", timeline.lead);
        given.add_choice("match", timeline.matching);
        given.add("tolerance", timeline.tolerance.as_ref().map(exact));
        given.add_flag("unique", timeline.unique);
        given.add_flag("complete", timeline.complete);
        given.add_inputs(&timeline.inputs);
        given.add_corrections(&timeline.inputs.corrections);
        given
    }

    fn add_inputs(&mut self, inputs: &Inputs) {
        self.add_each("label", &inputs.label);
        self.add_paths("append", &inputs.clips.append);
        self.add_each("place", &inputs.clips.place);
        self.add_each("stream", &inputs.stream);
        self.add_each("input-rate", &inputs.input_rate);
        self.add_paths("timestamps", &inputs.timestamps);
        self.add_each("time-column", &inputs.time_column);
        self.add_each("time-unit", &inputs.time_unit);
        self.add_each("date-order", &inputs.date_order);
        self.add_each("columns", &inputs.columns);
        self.add_each("sample", &inputs.sample);
        let hwaccel = Some(&inputs.hwaccel).filter(|it| **it != Hwaccel::default());
        self.add("hwaccel", hwaccel);
        self.add_choice("clock", inputs.clock);
        self.add("device", inputs.device);
        self.add_choice("rtsp-transport", inputs.rtsp_transport);
        self.add_paths("tls-ca", &inputs.tls_ca);
        self.add_each("tls-name", &inputs.tls_name);
        self.add_flag("tls-no-verify", inputs.tls_no_verify);
    }

    fn add_corrections(&mut self, corrections: &Corrections) {
        self.add_each("raw", &corrections.raw);
        for &input in &corrections.deinterlace {
            self.push("deinterlace", Some(input), None);
        }
        self.add_each("crop", &corrections.crop);
        self.add_each("rotate", &corrections.rotate);
        self.add_each("flip", &corrections.flip);
        self.add_each("filter", &corrections.filter);
    }

    pub fn of_picture(picture: &Picture) -> Self {
        let usual = Picture::plain(None, None);
        let unless = |value: f64, usual: f64| (value != usual).then_some(value);
        let mut given = Self::default();
        given.add("layout", picture.layout);
        given.add("size", picture.size);
        given.add("pair", picture.pair.map(|(a, b)| format!("{a},{b}")));
        let wipe = unless(picture.wipe, usual.wipe);
        given.add("wipe", wipe.map(|place| format!("{place:.4}")));
        given.add("gain", unless(picture.gain, usual.gain));
        given.add("solo", picture.solo);
        given.add("zoom", unless(picture.zoom, usual.zoom));
        given.add("pan", picture.pan.map(|(x, y)| format!("{x:.5},{y:.5}")));
        given.add("speed", unless(picture.speed, usual.speed));
        let marks = picture
            .loop_marks
            .map(|it| it.map(|time| exact(&time.into())));
        given.add("loop", marks.map(|marks| marks.join(",")));
        let cuts = picture.switch.iter().map(|(input, at)| (*input, exact(at)));
        given.add_each("switch", &Vec::from_iter(cuts));
        given.add("audio", picture.audio);

        let encoding = &picture.encoding;
        given.add("encoder", encoding.encoder.as_ref());
        given.add("pix-fmt", encoding.pix_fmt.as_ref());
        given.add("crf", encoding.crf);
        given.add("profile", encoding.profile.as_ref());
        given.add_flag("sdr", encoding.sdr);
        given.add_choice("backend", picture.backend);
        given.add_flag("labels", picture.labels);
        given.add_flag("no-labels", picture.no_labels);
        given
    }

    fn push(&mut self, name: &'static str, input: Option<usize>, value: Option<String>) {
        self.0.push(GivenOption { name, input, value });
    }

    fn add(&mut self, name: &'static str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.push(name, None, Some(value.to_string()));
        }
    }

    fn add_choice<T: Choice + Default>(&mut self, name: &'static str, value: T) {
        self.add(name, Some(value).filter(|it| *it != T::default()));
    }

    fn add_flag(&mut self, name: &'static str, is_set: bool) {
        if is_set {
            self.push(name, None, None);
        }
    }

    fn add_each(&mut self, name: &'static str, values: &[(usize, impl Display)]) {
        for (input, value) in values {
            self.push(name, Some(*input), Some(value.to_string()));
        }
    }

    fn add_paths(&mut self, name: &'static str, paths: &[(usize, std::path::PathBuf)]) {
        for (input, path) in paths {
            let text = syncview::redact(&path.to_string_lossy());
            self.push(name, Some(*input), Some(text));
        }
    }
}

impl GivenOption {
    /// What follows its name on a command line.
    pub fn argument(&self) -> Option<String> {
        match (self.input, &self.value) {
            (Some(input), Some(value)) => Some(format!("{input}={value}")),
            (Some(input), None) => Some(input.to_string()),
            (None, value) => value.clone(),
        }
    }
}
