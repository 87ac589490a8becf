//! Opening, saving and exporting, and the dialogs for those.

use std::path::{Path, PathBuf};

use syncview::output::TimelineFormat;
use syncview::{Result, Size};

use super::{ViewerState, opening};
use crate::args::{Cli, Show, Trim};
use crate::viewer::actions::Question;
use crate::viewer::dialog::{Answer, Dialog};
use crate::viewer::player::LoopMarks;
use crate::{console, project};

const MAX_EXPORT_SIDE: f64 = 7680.0;

impl ViewerState {
    pub fn has_project(&self) -> bool {
        self.project.is_some()
    }

    pub(super) fn ask(&mut self, question: Question) {
        let inputs = &self.args.timeline.inputs;
        let beside = self.project.as_ref().unwrap_or(&inputs.paths[0]);
        let folder = beside
            .parent()
            .filter(|it| it.is_dir())
            .unwrap_or(Path::new("."));
        let stem = self.project.as_ref().and_then(|it| it.file_stem());
        let stem = stem.map_or("untitled".into(), |it| it.to_string_lossy());
        let suggestion = match question {
            Question::Open | Question::Add => String::new(),
            Question::Save => format!("{stem}.{}", project::EXTENSION),
            Question::Video => format!("{stem}.{}", self.args.picture.exporter().usual_extension()),
            Question::Timeline(extension) => format!("{stem}.{extension}"),
            Question::Trim => format!("{stem}-trimmed"),
            Question::Name(input) => self.input_names()[input].clone(),
        };
        let mut dialog = Dialog::new(question, folder, suggestion);
        dialog.detail = (question == Question::Video).then(|| self.describe_export());
        self.dialog = Some(dialog);
        self.shows_help = false;
    }

    /// What a video would have, in a line.
    fn describe_export(&self) -> String {
        let mut parts = vec![match self.player.loop_marks() {
            LoopMarks::Both { first, last } => format!("From {first} to {last}"),
            _ => "The whole length".to_owned(),
        }];
        if self.player.speed() != 1.0 {
            parts.push(format!("at {}× and silent", self.player.speed()));
        }
        if self.settings.labels {
            parts.push("with labels".to_owned());
        }
        if !self.cuts().is_empty() && !self.settings.shows_cuts {
            parts.push("without the cuts (U shows them)".to_owned());
        }
        parts.join(", ")
    }

    /// The size of an export. What a zoom shows depends on the shape of the tiles, so a zoomed one
    /// has the shape of the window's picture.
    fn export_size(&mut self) -> Option<Size> {
        let is_zoomed = self.settings.view.zoom != 1.0;
        let Some(canvas) = self
            .canvas
            .filter(|_| is_zoomed && self.args.picture.size.is_none())
        else {
            return self.args.picture.size;
        };
        let natural = self.natural_size();
        let across = f64::from(natural.width) / f64::from(canvas.width);
        let down = f64::from(natural.height) / f64::from(canvas.height);
        let scale = across
            .max(down)
            .min(MAX_EXPORT_SIDE / f64::from(canvas.width.max(canvas.height)));
        let even = |side: u32| ((f64::from(side) * scale / 2.0).round() as u32).max(1) * 2;
        Some(Size::new(even(canvas.width), even(canvas.height)))
    }

    /// Acts on what the dialog has been given. If that fails, the dialog stays and says why.
    pub(super) fn take_answer(&mut self) {
        let Some(mut dialog) = self.dialog.take() else {
            return;
        };
        match dialog.answer().map(|it| self.act_on(dialog.question, it)) {
            Some(Ok(())) => return,
            Some(Err(error)) => dialog.objection = Some(crate::viewer::worded(&error)),
            None => {}
        }
        self.dialog = Some(dialog);
    }

    fn act_on(&mut self, question: Question, answer: Answer) -> Result<()> {
        match (question, answer) {
            (Question::Name(input), Answer::Text(name)) => self.rename(input, name),
            (_, Answer::Text(_)) => Ok(()),
            (Question::Open, Answer::Files(paths)) => self.open(paths),
            (Question::Add, Answer::Files(paths)) => self.add(paths),
            (Question::Save, Answer::Files(paths)) => self.save_as(&paths[0]),
            (Question::Trim, Answer::Files(paths)) => self.trim(&paths[0]),
            (_, Answer::Files(paths)) => self.export(Some(&paths[0])),
        }
    }

    /// Takes files that were dropped on the window.
    pub fn take_dropped(&mut self, paths: Vec<PathBuf>) {
        if let Err(error) = self.add(paths) {
            self.report(&error);
        }
    }

    /// Puts a project or other inputs in place of those so far.
    fn open(&mut self, paths: Vec<PathBuf>) -> Result<()> {
        let words = ["syncview".into(), "--".into()].into_iter();
        let mut cli = Cli::from_words(words.chain(paths.into_iter().map(Into::into)).collect())?;
        cli.expand_inputs();
        let mut args = cli.show;
        // These are about the machine, and so stay.
        args.picture.backend = self.args.picture.backend;
        args.timeline.inputs.hwaccel = self.args.timeline.inputs.hwaccel.clone();
        args.timeline.inputs.device = self.args.timeline.inputs.device;

        let earlier = self.current_args().command_line();
        self.open_anew(args)?;
        console::say(format_args!(
            "closed: {}",
            String::from_utf8_lossy(&earlier)
        ));
        self.project = opening::project_of(&self.args);
        self.take_view_from_args();
        self.take_playing_from_args();
        self.player.seek(syncview::Time::ZERO);
        Ok(())
    }

    fn add(&mut self, paths: Vec<PathBuf>) -> Result<()> {
        if paths.iter().any(|path| project::is_project(path)) {
            return self.open(paths);
        }
        let mut args = self.current_args();
        args.timeline.inputs.paths.extend(paths);
        args.timeline.inputs.expand();
        self.reopen(args)?;
        self.take_view_from_args();
        self.settings.selected = self.inputs().len() - 1;
        Ok(())
    }

    pub(super) fn save(&mut self) -> Result<()> {
        match self.project.clone() {
            Some(path) => self.save_as(&path)?,
            None => self.ask(Question::Save),
        }
        Ok(())
    }

    fn save_as(&mut self, path: &Path) -> Result<()> {
        let args = self.current_args();
        let file = project::ProjectFile::claim(path, true, &args.timeline)?;
        file.write(&args.timeline, Some(&args.picture))?;
        self.project = Some(path.to_owned());
        let note = format!("saved {}", path.display());
        console::say(&note);
        self.show_note(note);
        Ok(())
    }

    pub(super) fn snapshot(&mut self) -> Result<()> {
        let size = self.export_size().unwrap_or_else(|| self.natural_size());
        if self.player.shown().is_none() {
            return Ok(());
        }
        let scene = self.scene(size);
        self.tasks.snapshot(scene, size, self.args.picture.backend)
    }

    /// The options of an export of what is on show.
    fn export_args(&self) -> Result<Show> {
        self.check_can_reopen()?;
        if self.session.is_live {
            return Err(crate::usage(
                "live inputs cannot be exported from here; record them with -o",
            ));
        }
        let mut args = self.current_args();
        args.picture.labels = self.settings.labels;
        // The export has to have the same sets as the window, or the loop's ends would miss them.
        if opening::shows_own_frame_times(&args) {
            args.timeline.lead = Some(0);
        }
        Ok(args)
    }

    /// The times that an export covers.
    fn exported_span(&self) -> std::ops::Range<syncview::Time> {
        match self.player.loop_marks() {
            LoopMarks::Both { first, last } => first..last + self.session.interval,
            _ => self.span(),
        }
    }

    /// Exports a video or a timeline to a file that the user has chosen, or else a video to a free
    /// name.
    pub(super) fn export(&mut self, path: Option<&Path>) -> Result<()> {
        let mut args = self.export_args()?;
        args.picture.size = self.export_size();
        args.output = path.map(Path::to_owned);
        // The dialog has asked.
        args.overwrite = path.is_some();
        if path.is_some_and(|path| TimelineFormat::of(path).is_none()) {
            // A bad name is better refused while the dialog is still there.
            crate::export::destination(&args)?;
        }
        self.tasks.export(args, self.exported_span())
    }

    fn trim(&mut self, folder: &Path) -> Result<()> {
        let mut args = self.export_args()?;
        // An export takes the marks from its picture's options, which trimming does not have.
        if let Some(marks) = args.picture.loop_marks {
            args.timeline.keep_only(marks);
        }
        let trim = Trim {
            output: folder.to_owned(),
            overwrite: true,
            saving: Default::default(),
            timeline: args.timeline,
            encoding: args.picture.encoding,
        };
        self.tasks.trim(trim, self.exported_span())
    }
}
