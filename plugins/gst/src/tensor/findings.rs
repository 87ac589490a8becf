//! Classes and detections, which `syncinfer` adds to a set's record, and the properties for them.

use gst::glib;
use gst::prelude::*;
use syncview::infer::{
    Class, ClassOptions, DetectOptions, Detection, Model, Prediction, read_class_names,
};
use syncview::{Error, ErrorKind, Result};

use super::settings::parse_property;
use crate::pads::sink_name;
use crate::properties::typed;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewResults")]
enum ResultsProperty {
    #[default]
    Raw,
    Classes,
    Detections,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FindingSettings {
    results: ResultsProperty,
    top: u32,
    threshold: f32,
    overlap: f32,
    // Setting a property cannot fail, so these stay text until there is a model to refuse.
    class_names: Option<String>,
    class_output: Option<String>,
    scores: Option<String>,
    head: Option<String>,
    task: Option<String>,
}

impl Default for FindingSettings {
    fn default() -> Self {
        let detecting = DetectOptions::default();
        Self {
            results: ResultsProperty::default(),
            top: ClassOptions::default().top as u32,
            threshold: detecting.threshold,
            overlap: detecting.overlap,
            class_names: None,
            class_output: None,
            scores: None,
            head: None,
            task: None,
        }
    }
}

impl FindingSettings {
    pub fn properties() -> Vec<glib::ParamSpec> {
        let defaults = Self::default();
        let text = |name, blurb| glib::ParamSpecString::builder(name).blurb(blurb).build();
        let share = |name, blurb, default| {
            let builder = glib::ParamSpecFloat::builder(name).blurb(blurb);
            let builder = builder.minimum(0.0).maximum(1.0);
            builder.default_value(default).build()
        };
        vec![
            glib::ParamSpecEnum::builder::<ResultsProperty>("results")
                .blurb("What is read from the outputs, and added to each set's record")
                .build(),
            glib::ParamSpecUInt::builder("top")
                .blurb("How many classes to give for each camera")
                .minimum(1)
                .default_value(defaults.top)
                .build(),
            share(
                "threshold",
                "The lowest score of a detection",
                defaults.threshold,
            ),
            share(
                "overlap",
                "The most that a box may share with a better one",
                defaults.overlap,
            ),
            text("class-names", "A file with the names of the classes"),
            text("class-output", "The output that holds the classes"),
            text("scores", "What a classifier's numbers are (default: auto)"),
            text(
                "head",
                "How a detector lays out its outputs (default: auto)",
            ),
            text("task", "What a YOLO gives besides boxes"),
        ]
    }

    /// Whether the property is one of these.
    pub fn set(&mut self, property: &glib::ParamSpec, value: &glib::Value) -> bool {
        match property.name() {
            "results" => self.results = typed(value),
            "top" => self.top = typed(value),
            "threshold" => self.threshold = typed(value),
            "overlap" => self.overlap = typed(value),
            "class-names" => self.class_names = typed(value),
            "class-output" => self.class_output = typed(value),
            "scores" => self.scores = typed(value),
            "head" => self.head = typed(value),
            "task" => self.task = typed(value),
            _ => return false,
        }
        true
    }

    /// `None` unless the property is one of these.
    pub fn get(&self, property: &glib::ParamSpec) -> Option<glib::Value> {
        Some(match property.name() {
            "results" => self.results.to_value(),
            "top" => self.top.to_value(),
            "threshold" => self.threshold.to_value(),
            "overlap" => self.overlap.to_value(),
            "class-names" => self.class_names.to_value(),
            "class-output" => self.class_output.to_value(),
            "scores" => self.scores.to_value(),
            "head" => self.head.to_value(),
            "task" => self.task.to_value(),
            _ => return None,
        })
    }

    /// Tells a model how it is to be read. Fails if its outputs cannot be read so.
    ///
    /// `pad_numbers` has the pad of each of its feeds.
    pub fn reader_for(&self, model: &mut Model, pad_numbers: Vec<u32>) -> Result<FindingReader> {
        if let Some(path) = &self.class_names {
            model.name_classes(read_class_names(path)?);
        }
        if let Some(output) = &self.class_output {
            model.take_classes_from(output);
        }

        let wanted = match self.results {
            ResultsProperty::Raw if self.class_names.is_some() => {
                let message = "class-names needs results=classes or results=detections";
                return Err(Error::new(ErrorKind::Usage, message));
            }
            ResultsProperty::Raw => Wanted::Nothing,
            ResultsProperty::Classes => {
                let options = self.class_options()?;
                model.check_classes(&options)?;
                Wanted::Classes(options)
            }
            ResultsProperty::Detections => {
                let options = self.detect_options()?;
                model.check_detections(&options)?;
                Wanted::Detections(options)
            }
        };
        Ok(FindingReader {
            wanted,
            pad_numbers,
        })
    }

    fn class_options(&self) -> Result<ClassOptions> {
        let mut options = ClassOptions::default();
        options.top = self.top as usize;
        let scores = parse_property("scores", self.scores.as_deref(), str::parse)?;
        options.scores = scores.unwrap_or_default();
        Ok(options)
    }

    fn detect_options(&self) -> Result<DetectOptions> {
        let mut options = DetectOptions::default();
        options.threshold = self.threshold;
        options.overlap = self.overlap;
        options.task = parse_property("task", self.task.as_deref(), str::parse)?;
        let head = parse_property("head", self.head.as_deref(), str::parse)?;
        options.head = head.unwrap_or_default();
        Ok(options)
    }
}

enum Wanted {
    Nothing,
    Classes(ClassOptions),
    Detections(DetectOptions),
}

pub struct FindingReader {
    wanted: Wanted,
    pad_numbers: Vec<u32>,
}

impl FindingReader {
    /// Adds the field `classes` or `detections` to a set's record, if either is wanted.
    pub fn add_to(&self, record: &mut gst::Structure, prediction: &Prediction) -> Result<()> {
        match &self.wanted {
            Wanted::Nothing => {}
            Wanted::Classes(options) => {
                let classes = prediction.classes(options)?;
                record.set("classes", array(classes.iter().map(|it| self.class(it))));
            }
            Wanted::Detections(options) => {
                let detections = prediction.detections(options)?;
                let described = detections.iter().map(|it| self.detection(it));
                record.set("detections", array(described));
            }
        }
        Ok(())
    }

    fn class(&self, class: &Class) -> gst::Structure {
        let pad = class.input.map(|feed| sink_name(self.pad_numbers[feed]));
        gst::Structure::builder("class")
            .field_if_some("pad", pad)
            .field("class", class.class as u64)
            .field("label", &class.label)
            .field("score", class.score)
            .build()
    }

    fn detection(&self, detection: &Detection) -> gst::Structure {
        let corners = detection.corners.map(|corners| array(corners.map(array)));
        let keypoints = detection.keypoints.iter();
        let keypoints = keypoints.map(|it| array([it.position[0], it.position[1], it.score]));
        let mask = detection.mask.as_ref().map(|mask| {
            gst::Structure::builder("mask")
                .field("width", mask.size.width)
                .field("height", mask.size.height)
                .field("counts", array(mask.counts.iter().copied()))
                .build()
        });
        gst::Structure::builder("detection")
            .field("pad", sink_name(self.pad_numbers[detection.input]))
            .field("class", detection.class as u64)
            .field("label", &detection.label)
            .field("score", detection.score)
            .field("box", array(detection.edges))
            .field_if_some("corners", corners)
            .field_if(
                "keypoints",
                array(keypoints),
                !detection.keypoints.is_empty(),
            )
            .field_if_some("mask", mask)
            .build()
    }
}

fn array<T: ToSendValue>(items: impl IntoIterator<Item = T>) -> gst::Array {
    items.into_iter().map(|item| item.to_send_value()).collect()
}
