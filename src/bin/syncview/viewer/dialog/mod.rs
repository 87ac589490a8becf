//! What the viewer asks the user: a file to open or to write, or a name.
//!
//! The dialogs are drawn in the window, so they need no desktop service and look the same anywhere.

mod browser;

use std::path::{Path, PathBuf};

pub use self::browser::{Browser, Entry};
use super::actions::Question;
use crate::project;

/// What the user has answered.
pub enum Answer {
    Files(Vec<PathBuf>),
    Text(String),
}

pub struct Dialog {
    pub question: Question,
    /// `None` if it asks only for a text.
    pub browser: Option<Browser>,
    /// A line under its title.
    pub detail: Option<String>,
    pub text: String,
    /// A video gets this if none is typed, since it suits the encoder.
    suggested_extension: String,
    /// Why the last answer was not taken.
    pub objection: Option<String>,
    /// The file that the user has been told is there already. The same answer again replaces it.
    replaces: Option<PathBuf>,
    /// Whether it has yet to be drawn, and to take the keyboard.
    pub is_new: bool,
}

impl Dialog {
    /// Files are looked for in `folder` first. `text` is the answer that is suggested.
    pub fn new(question: Question, folder: &Path, text: String) -> Self {
        let has_files = !matches!(question, Question::Name(_));
        let extension = Path::new(&text).extension().unwrap_or_default();
        Self {
            suggested_extension: extension.to_string_lossy().into_owned(),
            question,
            detail: None,
            browser: has_files.then(|| Browser::new(folder)),
            text,
            objection: None,
            replaces: None,
            is_new: true,
        }
    }

    pub fn title(&self) -> &'static str {
        match self.question {
            Question::Open => "Open a project or recordings",
            Question::Add => "Add recordings",
            Question::Save => "Save the project",
            Question::Video => "Export what is on show as a video",
            Question::Timeline(_) => "Export the timeline for an editor",
            Question::Trim => "Write a trimmed file for each input into a folder",
            Question::Name(_) => "Rename",
        }
    }

    /// The text of the button that answers.
    pub fn verb(&self) -> &'static str {
        let typed = self.browser.as_ref().map(|it| self.typed_path(it));
        match self.question {
            _ if self.replaces.is_some() && self.replaces == typed => "Replace",
            Question::Open => "Open",
            Question::Add => "Add",
            Question::Save => "Save",
            Question::Name(_) => "Rename",
            _ => "Export",
        }
    }

    /// Whether it is about files that are there, of which several can be chosen.
    pub fn reads(&self) -> bool {
        matches!(self.question, Question::Open | Question::Add)
    }

    /// The typed name, with the extension that is asked for if it has none that will do.
    fn typed_path(&self, browser: &Browser) -> PathBuf {
        let path = browser.path_of(self.text.trim());
        let missing_extension = match self.question {
            Question::Save if !project::is_project(&path) => project::EXTENSION,
            Question::Video if path.extension().is_none() => &self.suggested_extension,
            Question::Timeline(usual) if syncview::output::TimelineFormat::of(&path).is_none() => {
                usual
            }
            _ => return path,
        };
        path.with_added_extension(missing_extension)
    }

    /// The answer, if what has been chosen or typed is one. Otherwise it says why not, or goes into
    /// the folder that was typed.
    pub fn answer(&mut self) -> Option<Answer> {
        self.objection = None;
        let Some(browser) = &mut self.browser else {
            return Some(Answer::Text(self.text.trim().to_owned()));
        };
        if self.text.trim().is_empty() {
            let chosen = browser.chosen();
            if chosen.is_empty() {
                self.objection = Some("Choose a file, or type its name.".to_owned());
            }
            return (!chosen.is_empty()).then_some(Answer::Files(chosen));
        }

        let typed = browser.path_of(self.text.trim());
        if typed.is_dir() && self.question != Question::Trim {
            browser.enter(&typed);
            self.text.clear();
            return None;
        }
        if self.reads() {
            let is_address = self.text.contains("://");
            let name = if is_address {
                self.text.trim().into()
            } else {
                typed
            };
            return Some(Answer::Files(vec![name]));
        }

        let path = self.typed_path(self.browser.as_ref()?);
        if path.exists() && self.replaces.as_ref() != Some(&path) {
            let name = path.file_name().unwrap_or_default().display();
            self.objection = Some(match path.is_dir() {
                true => format!("{name} is there already. Replace any trimmed files in it?"),
                false => format!("{name} is there already. Replace it?"),
            });
            self.replaces = Some(path);
            return None;
        }
        Some(Answer::Files(vec![path]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(answer: Option<Answer>) -> Option<Vec<PathBuf>> {
        match answer? {
            Answer::Files(files) => Some(files),
            Answer::Text(_) => None,
        }
    }

    #[test]
    fn a_file_is_replaced_only_when_that_is_asked_for_twice() {
        let folder = tempfile::tempdir().unwrap();
        let project = folder
            .path()
            .canonicalize()
            .unwrap()
            .join("day 1.2.syncview");
        std::fs::write(&project, "").unwrap();

        let mut dialog = Dialog::new(Question::Save, folder.path(), "day 1.2".to_owned());
        assert_eq!(files(dialog.answer()), None);
        assert_eq!(dialog.verb(), "Replace");
        assert_eq!(files(dialog.answer()), Some(vec![project]));
    }

    #[test]
    fn a_typed_folder_is_entered_and_files_come_in_the_order_of_choosing() {
        let folder = tempfile::tempdir().unwrap();
        let card = folder.path().canonicalize().unwrap().join("card");
        std::fs::create_dir(&card).unwrap();
        for name in ["a.mp4", "b.mp4", ".hidden"] {
            std::fs::write(card.join(name), "").unwrap();
        }

        let mut dialog = Dialog::new(Question::Add, folder.path(), "card".to_owned());
        assert_eq!(files(dialog.answer()), None);
        let browser = dialog.browser.as_mut().unwrap();
        assert_eq!(browser.entries.len(), 2);
        browser.toggle(1);
        browser.toggle(0);
        let expected = vec![card.join("b.mp4"), card.join("a.mp4")];
        assert_eq!(files(dialog.answer()), Some(expected));
    }
}
