//! Words a command line that clap has refused.

use clap::error::ErrorKind;

use crate::usage;

/// A refused command line as one line, with no password in it. Help and the version are printed
/// instead, and end the program.
pub(super) fn explain(error: clap::Error) -> syncview::Error {
    if matches!(
        error.kind(),
        ErrorKind::DisplayHelp
            | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
            | ErrorKind::DisplayVersion
    ) {
        error.exit();
    }
    let text = without_passwords(error.to_string());

    // clap gives the cause, perhaps a tip, and then the usage, each as a paragraph.
    let mut paragraphs = Vec::new();
    for paragraph in text.trim_start_matches("error: ").split("\n\n") {
        if paragraph.starts_with("Usage") || paragraph.starts_with("For more") {
            break;
        }
        let words: Vec<_> = paragraph.split_whitespace().collect();
        paragraphs.push(words.join(" "));
    }
    usage(format!("{}; see --help", paragraphs.join("; ")))
}

/// Hides the passwords of the addresses on the command line, wherever `text` quotes them.
fn without_passwords(mut text: String) -> String {
    for word in std::env::args_os() {
        let Some(word) = word.to_str().filter(|word| word.contains("://")) else {
            continue;
        };
        // clap may quote a word whole, or only what follows the equals sign in it.
        if let Some((_, value)) = word.split_once('=') {
            text = text.replace(value, &syncview::redact(value));
        }
        text = text.replace(word, &syncview::redact(word));
    }
    text
}
