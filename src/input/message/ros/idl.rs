//! Definitions in the IDL that ROS 2 generates, joined as rosbag2 joins them.

use std::collections::HashMap;

use super::{Declaration, Declarations, short_name, unreadable_at};
use crate::Result;
use crate::input::message::definitions::Count;

pub(super) fn parse(text: &str) -> Result<Declarations> {
    let tokens = tokens(text);
    let mut parser = Parser {
        rest: &tokens,
        modules: Vec::new(),
        aliases: HashMap::new(),
        constants: HashMap::new(),
        declared: Declarations::new(),
    };
    while !parser.rest.is_empty() {
        let statement = parser.rest;
        if parser.statement().is_none() {
            let start = &statement[..statement.len().min(12)];
            return Err(unreadable_at(&start.join(" ")));
        }
    }
    Ok(parser.declared)
}

/// The words, quoted strings and marks, without comments and the lines between files.
fn tokens(text: &str) -> Vec<&str> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || "_:".contains(letter);
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let is_remark = ["//", "#", "===", "IDL: "]
            .iter()
            .any(|it| rest.starts_with(it));
        let (length, is_token) = match first {
            _ if is_remark => (rest.find(['\n', '\r']), false),
            _ if rest.starts_with("/*") => (rest.find("*/").map(|end| end + 2), false),
            '"' | '\'' => (quoted_length(rest, first), true),
            _ if is_in_word(first) => (rest.find(|letter| !is_in_word(letter)), true),
            _ => (Some(first.len_utf8()), true),
        };
        let (piece, after) = rest.split_at(length.unwrap_or(rest.len()));
        if is_token {
            tokens.push(piece);
        }
        rest = after.trim_start();
    }
    tokens
}

fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut letters = text.char_indices().skip(1);
    loop {
        match letters.next()? {
            (_, '\\') => _ = letters.next(),
            (end, letter) if letter == quote => return Some(end + 1),
            _ => {}
        }
    }
}

/// Its functions give `None` where the text makes no sense.
struct Parser<'a> {
    rest: &'a [&'a str],
    modules: Vec<&'a str>,
    /// What `typedef` and `enum` have named, without the modules.
    aliases: HashMap<String, Declaration>,
    /// Those that can be the length of an array.
    constants: HashMap<&'a str, usize>,
    declared: Declarations,
}

impl<'a> Parser<'a> {
    fn statement(&mut self) -> Option<()> {
        self.skip_annotations()?;
        match self.next()? {
            "module" => {
                let name = self.next()?;
                self.modules.push(name);
                self.take("{").then_some(())?;
            }
            "}" => _ = self.modules.pop()?,
            ";" => {}
            "struct" => self.structure()?,
            "typedef" => {
                for alias in self.declarations()? {
                    self.aliases.insert(alias.name.clone(), alias);
                }
            }
            "enum" => {
                let alias = Declaration {
                    name: self.next()?.to_owned(),
                    type_name: "uint32".to_owned(),
                    count: Count::One,
                };
                self.aliases.insert(alias.name.clone(), alias);
                self.up_to("}")?;
            }
            "const" => {
                if let [.., name, "=", value] = self.up_to(";")?
                    && let Ok(length) = value.parse()
                {
                    self.constants.insert(name, length);
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn structure(&mut self) -> Option<()> {
        let name = self.next()?;
        self.take("{").then_some(())?;
        let mut fields = Vec::new();
        while !self.take("}") {
            self.skip_annotations()?;
            fields.extend(self.declarations()?);
        }
        let package = self.modules.first().unwrap_or(&"");
        self.declared
            .insert(short_name(&format!("{package}/{name}")), fields);
        Some(())
    }

    /// A type and the names that are given it, as in `double x, y[3];`.
    fn declarations(&mut self) -> Option<Vec<Declaration>> {
        let is_sequence = self.take("sequence") && self.take("<");
        let (type_name, mut count) = self.element()?;
        if is_sequence {
            self.up_to(">")?;
            count = (count == Count::One).then_some(Count::Variable)?;
        }

        let mut declarations = Vec::new();
        loop {
            let name = self.next()?.to_owned();
            let count = match self.take("[") {
                true if count == Count::One => Count::Fixed(self.length()?),
                true => return None,
                false => count,
            };
            let type_name = type_name.clone();
            declarations.push(Declaration {
                name,
                type_name,
                count,
            });
            if !self.take(",") {
                return self.take(";").then_some(declarations);
            }
        }
    }

    /// A type that is not written as a sequence.
    fn element(&mut self) -> Option<(String, Count)> {
        let mut name = self.next()?.to_owned();
        if name == "unsigned" {
            name = format!("unsigned {}", self.next()?);
        }
        if ["long", "unsigned long"].contains(&name.as_str()) && self.take("long") {
            name += " long";
        }
        if ["string", "wstring"].contains(&name.as_str()) && self.take("<") {
            self.up_to(">")?;
        }
        Some(match self.aliases.get(without_modules(&name)) {
            Some(alias) => (alias.type_name.clone(), alias.count),
            None => (name, Count::One),
        })
    }

    fn length(&mut self) -> Option<usize> {
        let [written] = self.up_to("]")? else {
            return None;
        };
        let constant = self.constants.get(without_modules(written));
        constant.copied().or_else(|| written.parse().ok())
    }

    /// Passes over such as `@default (value=1)`.
    fn skip_annotations(&mut self) -> Option<()> {
        while self.take("@") {
            self.next()?;
            let mut open = usize::from(self.take("("));
            while open > 0 {
                match self.next()? {
                    "(" => open += 1,
                    ")" => open -= 1,
                    _ => {}
                }
            }
        }
        Some(())
    }

    fn next(&mut self) -> Option<&'a str> {
        self.rest.split_off_first().copied()
    }

    /// Takes the next token if it is this one.
    fn take(&mut self, token: &str) -> bool {
        self.rest.first() == Some(&token) && self.next().is_some()
    }

    /// Takes the tokens up to this one, and gives those before it.
    fn up_to(&mut self, end: &str) -> Option<&'a [&'a str]> {
        let length = self.rest.iter().position(|token| *token == end)?;
        let before = self.rest.split_off(..length);
        self.next();
        before
    }
}

fn without_modules(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}
