//! The manual's pages, taken apart as far as the tests need.

use crate::support::tools;

const FENCE: &str = "```";

pub struct Page {
    /// Its path from the repository's root.
    pub name: String,
    pub text: String,
}

/// A fenced block of code.
pub struct Block<'a> {
    pub language: &'a str,
    pub text: &'a str,
}

/// The parts of a text that stand between pairs of `marks`.
fn enclosed<'a>(text: &'a str, marks: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(marks).skip(1).step_by(2)
}

impl Page {
    /// The README and every page under `docs`.
    pub fn all() -> Vec<Self> {
        let mut names = vec!["README.md".to_owned()];
        for entry in std::fs::read_dir(tools::source("docs")).unwrap() {
            names.push(format!("docs/{}", entry.unwrap().file_name().display()));
        }
        names.retain(|name| name.ends_with(".md"));
        names.into_iter().map(Self::read).collect()
    }

    fn read(name: String) -> Self {
        let text = std::fs::read_to_string(tools::source(&name)).unwrap();
        Self { name, text }
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        enclosed(&self.text, FENCE).map(|block| {
            let (language, text) = block.split_once('\n').unwrap();
            Block { language, text }
        })
    }

    /// All that is outside the blocks.
    fn prose(&self) -> String {
        self.text.split(FENCE).step_by(2).collect()
    }

    /// What the prose has between backticks.
    pub fn quoted_words(&self) -> Vec<String> {
        enclosed(&self.prose(), "`").map(String::from).collect()
    }

    /// The targets of the links that stay inside the repository.
    pub fn local_links(&self) -> Vec<String> {
        let prose = self.prose();
        let mut links = Vec::new();
        for after_text in prose.split("](").skip(1) {
            let (target, _) = after_text.split_once(')').unwrap();
            if !target.contains("://") {
                links.push(target.to_owned());
            }
        }
        links
    }
}
