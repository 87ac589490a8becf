//! The options of `infer`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, ValueEnum};
use syncview::infer::{ClassOptions, DetectOptions, Head, ModelOptions, Scores};
use syncview::layout::Layout;
use syncview::output::Job;
use syncview::{Length, Result, Size, Time};

use super::feeding::Feeding;
use super::picture::within;
use super::reading::Reading;
use super::{Batching, Picture, Show, Timeline};
use crate::job::Assignment;
use crate::names::choice;
use crate::usage;

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("composite").args(["draw", "window"]))]
pub struct Infer {
    /// The file of JSON lines to write, or - for stdout; with --stack, the folder
    #[arg(short, long, value_name = "FILE")]
    #[arg(required_unless_present_any = ["discard", "draw", "window"])]
    pub output: Option<PathBuf>,
    /// Replaces the files of an earlier run
    #[arg(short = 'y', long)]
    pub overwrite: bool,
    /// Writes a folder with one .npy file for each of the model's outputs, and a row for each set
    #[arg(long, requires = "output", conflicts_with = "draw")]
    pub stack: bool,
    /// Does all the work up to the model's results and drops them, for measuring
    #[arg(long, conflicts_with_all = ["output", "draw", "window"])]
    pub discard: bool,
    #[command(flatten)]
    pub model: Modelling,
    /// Writes the composite with the detections drawn on it: .mp4 .mkv .mov .webm .y4m, or .png
    /// (the first set)
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with = "resume",
        help_heading = "Drawing"
    )]
    pub draw: Option<PathBuf>,
    /// Plays the composite with the detections drawn on it, instead of writing anything
    #[arg(long, conflicts_with_all = ["output", "draw", "shard", "cores"])]
    #[arg(conflicts_with_all = ["steps", "feed_back", "batch_sets"])]
    #[arg(help_heading = "Drawing")]
    pub window: bool,
    /// [default: row for up to three inputs, else grid]
    #[arg(long, value_parser = choice::<Layout>())]
    #[arg(requires = "composite", help_heading = "Drawing")]
    layout: Option<Layout>,
    /// The composite's size [default: the largest input keeps its size]
    #[arg(
        long,
        value_name = "WxH",
        requires = "composite",
        help_heading = "Drawing"
    )]
    canvas: Option<Size>,
    /// Shows each input's name, time, frame number and state [default: in the window only]
    #[arg(long, requires = "composite", help_heading = "Drawing")]
    labels: bool,
    #[command(flatten, next_help_heading = None)]
    pub timeline: Timeline,
    #[command(flatten)]
    pub job: super::Job,
    /// How long the model may take over one set before its process is replaced; 0 is for ever
    #[arg(
        long,
        value_name = "TIME",
        default_value = "120s",
        help_heading = "Long jobs"
    )]
    stall_timeout: Length,
}

/// The form in which a model's results are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Results {
    Raw,
    Classes,
    Detections,
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Model")]
pub struct Modelling {
    /// The ONNX model
    #[arg(long = "model", value_name = "FILE")]
    pub path: PathBuf,
    /// The outputs as they are, the likeliest classes, or boxes [default: raw, unless an option
    /// below implies another]
    #[arg(long, value_enum)]
    results: Option<Results>,
    /// The names of the classes: one a line, JSON (a list, or a config.json with id2label), or a
    /// data.yaml
    #[arg(long, value_name = "FILE")]
    pub class_names: Option<PathBuf>,
    /// How many classes to give for each camera [default: 5]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// What a classifier's numbers are [default: auto, which is what the model shows]
    #[arg(long, value_parser = choice::<Scores>())]
    scores: Option<Scores>,
    /// How the detector lays out its outputs [default: auto]
    #[arg(long, value_parser = choice::<Head>())]
    head: Option<Head>,
    /// The lowest score of a detection [default: 0.5]
    #[arg(long, value_name = "SCORE", value_parser = within(0.0, 1.0))]
    threshold: Option<f64>,
    /// Drops a YOLO box that shares more than this with a better one of its class [default: 0.45]
    #[arg(long, value_name = "IOU", value_parser = within(0.0, 1.0))]
    overlap: Option<f64>,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub feeding: Feeding,
    #[command(flatten)]
    pub batching: Batching,
}

impl Modelling {
    pub fn options(&self) -> Result<ModelOptions> {
        let mut options = ModelOptions::new(&self.path);
        self.batching.for_model(&mut options)?;
        self.feeding.for_model(&mut options)?;
        Ok(options)
    }

    pub fn classifying(&self) -> ClassOptions {
        let mut options = ClassOptions::default();
        options.scores = self.scores.unwrap_or_default();
        if let Some(top) = self.top {
            options.top = top as usize;
        }
        options
    }

    pub fn detecting(&self) -> DetectOptions {
        let mut options = DetectOptions::default();
        options.head = self.head.unwrap_or_default();
        options.task = self.reading.task;
        if let Some(threshold) = self.threshold {
            options.threshold = threshold as f32;
        }
        if let Some(overlap) = self.overlap {
            options.overlap = overlap as f32;
        }
        options
    }
}

impl Infer {
    /// The kind of results that the options ask for. Fails if they ask for two.
    pub fn results(&self) -> Result<Results> {
        let model = &self.model;
        let draws = self.draw.is_some() || self.window;

        let mut asked = Vec::from_iter(model.results);
        if model.top.is_some() || model.scores.is_some() || model.reading.class_output.is_some() {
            asked.push(Results::Classes);
        }
        let names_head = model.head.is_some() || model.reading.task.is_some();
        if names_head || model.threshold.is_some() || model.overlap.is_some() || draws {
            asked.push(Results::Detections);
        }
        if self.stack {
            asked.push(Results::Raw);
        }
        asked.dedup();

        match asked[..] {
            // Detections have classes too, so their names decide only if nothing else does.
            [] if model.class_names.is_some() => Ok(Results::Classes),
            [] => Ok(Results::Raw),
            [kind] => Ok(kind),
            _ => Err(usage(
                "--top, --scores and --class-output are for classes, and --head, --task, \
                 --threshold, --overlap, --draw and --window for detections, and --stack for raw \
                 outputs; ask for one kind of results",
            )),
        }
    }

    /// Fails if options that are each valid do not go together.
    pub fn check(&self) -> Result<()> {
        self.results()?;
        self.stall_limit()?;
        if self.stack && self.output.as_ref().is_some_and(|it| it.as_os_str() == "-") {
            return Err(usage("--stack writes a folder; name one with -o"));
        }
        if self.model.feeding.has_state() && (self.job.shard.is_some() || self.job.resume) {
            return Err(usage(
                "with --feed-back each set needs all before it, so leave out --shard and --resume",
            ));
        }
        Ok(())
    }

    /// The job that writes the lines. The names of its files are stored in its record.
    pub fn job(&self, assignment: &Assignment) -> Job {
        let mut job = assignment
            .job(self.output.as_deref(), &self.job, &self.timeline)
            .overwrite(self.overwrite)
            .file("--model", &self.model.path);
        for (name, path) in self.model.feeding.files() {
            job = job.file(format!("--constant {name}"), path);
        }
        match &self.model.class_names {
            Some(path) => job.file("--class-names", path),
            None => job,
        }
    }

    /// How long the model may take over one set; `None` for any time.
    pub fn stall_limit(&self) -> Result<Option<Duration>> {
        match self.stall_timeout {
            Length::Time(time) if time == Time::ZERO => Ok(None),
            Length::Time(time) if time > Time::ZERO => {
                Ok(Some(Duration::from_nanos(time.as_nanos() as u64)))
            }
            _ => Err(usage("--stall-timeout takes a time, as in 30s")),
        }
    }

    /// The composite that `--draw` and `--window` show.
    pub fn show(&self) -> Show {
        let mut picture = Picture::plain(self.layout, self.canvas);
        picture.labels = self.labels;
        // Whoever keeps the model off the GPU does not want it opened for drawing either.
        if self.model.batching.backend == syncview::cuda::Backend::Cpu {
            picture.backend = syncview::render::Backend::Cpu;
        }
        Show {
            output: self.draw.clone(),
            overwrite: self.overwrite,
            saving: Default::default(),
            discard: false,
            timeline: self.timeline.clone(),
            picture,
            detector: Some(self.model.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use syncview::render::Backend;

    use crate::args::{Cli, Command};

    #[test]
    fn asking_for_the_cpu_keeps_drawing_off_the_gpu_too() {
        for (asked, drawing) in [
            ("cpu", Backend::Cpu),
            ("cuda", Backend::Auto),
            ("auto", Backend::Auto),
        ] {
            let line =
                format!("syncview infer a.mp4 --model m.onnx --draw out.mp4 --backend {asked}");
            let Some(Command::Infer(args)) = Cli::parse_from(line.split(' ')).command else {
                panic!("{line}")
            };
            assert_eq!(args.show().picture.backend, drawing, "{line}");
        }
    }
}
