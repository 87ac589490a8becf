//! A tree of XML elements, in which users' text stays text.

use std::fmt::Display;
use std::io;

use quick_xml::Writer;
use quick_xml::events::BytesText;

pub(super) struct Element {
    name: &'static str,
    attributes: Vec<(&'static str, String)>,
    text: Option<String>,
    children: Vec<Element>,
}

/// XML has no way at all to spell most control characters, which a file's name may have.
fn legal(value: impl Display) -> String {
    let is_illegal = |it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}');
    value.to_string().replace(is_illegal, "\u{fffd}")
}

impl Element {
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            attributes: Vec::new(),
            text: None,
            children: Vec::new(),
        }
    }

    pub fn attribute(mut self, name: &'static str, value: impl Display) -> Self {
        self.attributes.push((name, legal(value)));
        self
    }

    pub fn child(self, child: Self) -> Self {
        self.children([child])
    }

    pub fn children(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    /// Adds a child that holds only this text.
    pub fn field(self, name: &'static str, value: impl Display) -> Self {
        let text = Some(legal(value));
        self.child(Self {
            text,
            ..Self::new(name)
        })
    }

    /// The whole file of which this is the root.
    pub fn document(&self) -> String {
        let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
        self.write(&mut writer).expect("memory takes every write");
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE {}>\n{}\n",
            self.name,
            String::from_utf8_lossy(writer.get_ref())
        )
    }

    fn write(&self, writer: &mut Writer<Vec<u8>>) -> io::Result<()> {
        let attributes = self.attributes.iter();
        let attributes = attributes.map(|(name, value)| (*name, value.as_str()));
        let element = writer.create_element(self.name).with_attributes(attributes);
        if let Some(text) = &self.text {
            element.write_text_content(BytesText::new(text))?;
        } else if self.children.is_empty() {
            element.write_empty()?;
        } else {
            let mut children = self.children.iter();
            element.write_inner_content(|writer| children.try_for_each(|it| it.write(writer)))?;
        }
        Ok(())
    }
}
