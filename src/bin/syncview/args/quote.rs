//! Options back into a command line.

use std::path::Path;

use clap::Subcommand;

use super::{Command, GivenOptions, Show};

impl Show {
    /// The command that shows the same, with defaults left out. It is bytes, since names need not
    /// be UTF-8.
    pub fn command_line(&self) -> Vec<u8> {
        let mut line = CommandLine(b"syncview".to_vec());
        for path in &self.timeline.inputs.paths {
            line.add_input(path);
        }
        let of_timeline = GivenOptions::of_timeline(&self.timeline).0;
        let of_picture = GivenOptions::of_picture(&self.picture).0;
        for option in of_timeline.iter().chain(&of_picture) {
            line.add_word(format!("--{}", option.name).as_bytes());
            if let Some(argument) = option.argument() {
                line.add_argument(&argument);
            }
        }
        line.0
    }
}

/// A line for a POSIX shell.
struct CommandLine(Vec<u8>);

impl CommandLine {
    /// Adds a path so that syncview takes it for neither an option nor a command.
    fn add_input(&mut self, path: &Path) {
        let redacted = path.to_str().map(syncview::redact);
        let name = match &redacted {
            Some(text) => text.as_bytes(),
            None => path.as_os_str().as_encoded_bytes(),
        };
        let is_like_option = name.len() > 1 && name.starts_with(b"-");
        let is_like_command = path
            .to_str()
            .is_some_and(|name| name == "help" || Command::has_subcommand(name));
        if is_like_option || is_like_command {
            self.add_quoted(&[b"./", name].concat());
        } else {
            self.add_quoted(name);
        }
    }

    /// Quoting would put quotes around any `=`, where they only get in the way of reading.
    fn add_argument(&mut self, text: &str) {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "=,.:/-_".contains(it);
        if text.starts_with(|it: char| it != '=') && text.chars().all(is_plain) {
            self.add_word(text.as_bytes());
        } else {
            self.add_quoted(text.as_bytes());
        }
    }

    fn add_quoted(&mut self, word: &[u8]) {
        // Quoting refuses only a zero byte, which neither a path nor an argument can hold.
        let quoted = shlex::bytes::try_quote(word).unwrap_or_default();
        self.add_word(&quoted);
    }

    fn add_word(&mut self, word: &[u8]) {
        self.0.push(b' ');
        self.0.extend_from_slice(word);
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use crate::args::Cli;

    fn parse(line: &str) -> Cli {
        Cli::try_parse_from(shlex::split(line).unwrap()).unwrap()
    }

    #[test]
    fn every_option_survives_the_round_trip() {
        let given = parse(
            r#"syncview "it's \$HOME; é.mp4" b.mp4 c.mp4 --offset 1=-200ms --offset 2=12f
               --drift 1=-3.5 --stream 0=2 --input-rate 2=29.97 --align timestamps
               --start 1:00.000000001 --duration 10 --span overlap --lead 1 --match nearest
               --tolerance 2f --complete --layout diff --size 640x360 --pair 2,0 --wipe 0.25
               --gain 8 --timestamps '0=a b.csv' --time-column '0=t (s)' --time-unit 0=us
               --sample 1=window:4 --sample 2=linear --audio none --backend cpu --no-labels
               --hwaccel auto --device 1 --columns '1=q[0],a b' --sample 0=slerp
               --raw 2=64x48:nv12 --deinterlace 1 --crop 0=8:6:1:2 --rotate 1=270 --flip 2=v
               --label '1=Side (B)' --append '0=b 2.mp4' --place 0=1:2.5 --place 0=0:none --solo 1
               --zoom 2.5 --pan 0.25,0.75 --speed 0.25 --loop 1,2.5 --switch 1=3 --switch 0=90f
               --filter "0=split[a][b];[a][b]blend=all_expr='A*2'""#,
        );
        let line = String::from_utf8(given.show.command_line()).unwrap();
        assert_eq!(
            format!("{:?}", parse(&line)),
            format!("{given:?}"),
            "{line}"
        );
    }

    #[test]
    fn defaults_are_left_out_and_odd_names_stay_inputs() {
        let line = parse("syncview --wipe 0.5 -- -x.mp4 sets")
            .show
            .command_line();
        assert_eq!(String::from_utf8(line).unwrap(), "syncview ./-x.mp4 ./sets");
    }
}
