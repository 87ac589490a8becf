//! The class names that Ultralytics' exports carry, as a Python dictionary: `{0: 'person', 1: "driver's seat"}`.

/// The names in the order given, which is that of their numbers.
pub(super) fn from_metadata(text: &str) -> Vec<String> {
    let (mut characters, mut names) = (text.chars(), Vec::new());
    while let Some(quote) = characters.find(|character| matches!(character, '\'' | '"')) {
        let mut name = String::new();
        while let Some(character) = characters.next().filter(|&character| character != quote) {
            name.extend(if character == '\\' {
                characters.next()
            } else {
                Some(character)
            });
        }
        // A quoted key, as in JSON.
        if !characters.as_str().trim_start().starts_with(':') {
            names.push(name);
        }
    }
    names
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_commas_and_escapes_are_read() {
        let names = super::from_metadata(r#"{0: 'a, b', 1: "it's", "2": 'c\'s "d"'}"#);
        assert_eq!(names, ["a, b", "it's", "c's \"d\""]);
    }
}
