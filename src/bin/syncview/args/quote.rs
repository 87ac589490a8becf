//! Options back into a command line.

use std::fmt::Display;
use std::path::Path;

use clap::Subcommand;
use syncview::layout::Layout;
use syncview::{Choice, Hwaccel};

use super::corrections::Corrections;
use super::{Audio, Command, Inputs, Picture, Show, Timeline, exact};

impl Show {
    /// The command that shows the same, with defaults left out. It is bytes, since names need not
    /// be UTF-8.
    pub fn command_line(&self) -> Vec<u8> {
        let timeline = &self.timeline;
        let mut line = CommandLine(b"syncview".to_vec());
        for path in &timeline.inputs.paths {
            line.add_input(path);
        }
        line.add_timeline(timeline);
        line.add_input_options(&timeline.inputs);
        line.add_corrections(&timeline.inputs.corrections);
        line.add_picture(&self.picture, timeline.inputs.paths.len());
        line.0
    }
}

/// A line for a POSIX shell.
struct CommandLine(Vec<u8>);

impl CommandLine {
    fn add_timeline(&mut self, timeline: &Timeline) {
        for (input, offset) in &timeline.offset {
            self.add_for_input("--offset", *input, exact(offset));
        }
        for (input, drift) in &timeline.drift {
            self.add_for_input("--drift", *input, drift);
        }
        self.add_option("--latency", timeline.latency.as_ref().map(exact));
        self.add_option("--align", timeline.align);
        self.add_option("--start", timeline.start.as_ref().map(exact));
        self.add_option("--duration", timeline.duration.as_ref().map(exact));
        self.add_choice("--span", timeline.span);
        self.add_option("--fps", timeline.fps);
        self.add_option("--lead", timeline.lead);
        self.add_choice("--match", timeline.matching);
        self.add_option("--tolerance", timeline.tolerance.as_ref().map(exact));
        self.add_flag("--unique", timeline.unique);
        self.add_flag("--complete", timeline.complete);
    }

    fn add_input_options(&mut self, inputs: &Inputs) {
        for (input, track) in &inputs.stream {
            self.add_for_input("--stream", *input, track);
        }
        for (input, rate) in &inputs.input_rate {
            self.add_for_input("--input-rate", *input, rate);
        }
        for (input, file) in &inputs.timestamps {
            self.add_text("--timestamps", &format!("{input}={}", file.display()));
        }
        for (input, name) in &inputs.time_column {
            self.add_text("--time-column", &format!("{input}={name}"));
        }
        for (input, unit) in &inputs.time_unit {
            self.add_for_input("--time-unit", *input, unit);
        }
        for (input, order) in &inputs.date_order {
            self.add_for_input("--date-order", *input, order);
        }
        for (input, names) in &inputs.columns {
            self.add_text("--columns", &format!("{input}={names}"));
        }
        for (input, sampling) in &inputs.sample {
            self.add_for_input("--sample", *input, sampling);
        }
        if inputs.hwaccel != Hwaccel::default() {
            self.add("--hwaccel", &inputs.hwaccel);
        }
        self.add_choice("--clock", inputs.clock);
        self.add_option("--device", inputs.device);
        self.add_choice("--rtsp-transport", inputs.rtsp_transport);
        for (input, file) in &inputs.tls_ca {
            self.add_text("--tls-ca", &format!("{input}={}", file.display()));
        }
        for (input, name) in &inputs.tls_name {
            self.add_text("--tls-name", &format!("{input}={name}"));
        }
        self.add_flag("--tls-no-verify", inputs.tls_no_verify);
    }

    fn add_corrections(&mut self, corrections: &Corrections) {
        for (input, format) in &corrections.raw {
            self.add_for_input("--raw", *input, format);
        }
        for input in &corrections.deinterlace {
            self.add("--deinterlace", input);
        }
        for (input, crop) in &corrections.crop {
            self.add_for_input("--crop", *input, crop);
        }
        for (input, rotation) in &corrections.rotate {
            self.add_for_input("--rotate", *input, rotation);
        }
        for (input, flip) in &corrections.flip {
            self.add_for_input("--flip", *input, flip);
        }
        for (input, graph) in &corrections.filter {
            self.add_text("--filter", &format!("{input}={graph}"));
        }
    }

    fn add_picture(&mut self, picture: &Picture, input_count: usize) {
        let usual_layout = Layout::default_for(input_count);
        self.add_option("--layout", picture.layout.filter(|&it| it != usual_layout));
        self.add_option("--size", picture.size);
        if let Some((first, second)) = picture.pair.filter(|&pair| pair != (0, 1)) {
            self.add("--pair", format!("{first},{second}"));
        }
        if picture.wipe != 0.5 {
            self.add("--wipe", format!("{:.4}", picture.wipe));
        }
        if picture.gain != 1.0 {
            self.add("--gain", picture.gain);
        }
        match picture.audio {
            Some(Audio::Input(input)) => self.add("--audio", input),
            Some(_) => self.add("--audio", "none"),
            None => {}
        }
        if let Some(encoder) = &picture.encoder {
            self.add_text("--encoder", encoder);
        }
        if let Some(format) = &picture.pix_fmt {
            self.add_text("--pix-fmt", format);
        }
        self.add_option("--crf", picture.crf);
        if let Some(profile) = &picture.profile {
            self.add_text("--profile", profile);
        }
        self.add_flag("--sdr", picture.sdr);
        self.add_choice("--backend", picture.backend);
        self.add_flag("--labels", picture.labels);
        self.add_flag("--no-labels", picture.no_labels);
    }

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

    /// Adds an option whose value is the user's own text.
    fn add_text(&mut self, option: &str, text: &str) {
        self.add_word(option.as_bytes());
        self.add_quoted(text.as_bytes());
    }

    fn add_for_input(&mut self, option: &str, input: usize, value: impl Display) {
        self.add(option, format!("{input}={value}"));
    }

    fn add_choice<T: Choice + Default>(&mut self, option: &str, value: T) {
        if value != T::default() {
            self.add(option, value);
        }
    }

    fn add_option(&mut self, option: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.add(option, value);
        }
    }

    fn add_flag(&mut self, flag: &str, is_set: bool) {
        if is_set {
            self.add_word(flag.as_bytes());
        }
    }

    /// Adds an option whose value needs no quoting.
    fn add(&mut self, option: &str, value: impl Display) {
        self.add_word(format!("{option} {value}").as_bytes());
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
        let line = parse("syncview --layout row -- -x.mp4 sets")
            .show
            .command_line();
        assert_eq!(String::from_utf8(line).unwrap(), "syncview ./-x.mp4 ./sets");
    }
}
