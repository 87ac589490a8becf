//! Options back into a command line.

use std::path::Path;

use clap::Subcommand;
use syncview::Sampling;
use syncview::layout::Layout;

use super::{Audio, Command, Show, exact};
use syncview::Choice;

/// A path as one word for a POSIX shell, which syncview takes for neither an option nor a command.
fn word(path: &Path) -> Vec<u8> {
    let redacted = path.to_str().map(syncview::redact);
    let bytes = redacted
        .as_ref()
        .map_or(path.as_os_str().as_encoded_bytes(), String::as_bytes);
    let ambiguous = (bytes.len() > 1 && bytes[0] == b'-')
        || path
            .to_str()
            .is_some_and(|name| name == "help" || Command::has_subcommand(name));
    let bytes = [if ambiguous { b"./".as_slice() } else { b"" }, bytes].concat();
    // A path cannot hold the zero byte that quoting refuses.
    shlex::bytes::try_quote(&bytes)
        .map(Into::into)
        .unwrap_or_default()
}

impl Show {
    /// The command that shows the same, as bytes since names need not be UTF-8. Defaults are left out.
    pub fn command_line(&self) -> Vec<u8> {
        let (timeline, picture) = (&self.timeline, &self.picture);
        let mut options = String::new();
        let mut add = |name: &str, value: Option<String>| {
            options.extend(value.map(|value| format!(" --{name} {value}")))
        };
        fn chosen<T: Choice + Default>(value: T) -> Option<String> {
            (value != T::default()).then(|| value.name().to_owned())
        }
        timeline
            .offset
            .iter()
            .for_each(|(input, offset)| add("offset", Some(format!("{input}={}", exact(offset)))));
        timeline
            .drift
            .iter()
            .for_each(|(input, drift)| add("drift", Some(format!("{input}={drift}"))));
        timeline
            .inputs
            .stream
            .iter()
            .for_each(|(input, track)| add("stream", Some(format!("{input}={track}"))));
        timeline
            .inputs
            .input_rate
            .iter()
            .for_each(|(input, rate)| add("input-rate", Some(format!("{input}={rate}"))));
        let inputs = &timeline.inputs;
        let quoted = |input: usize, text: &str| {
            shlex::try_quote(&format!("{input}={text}"))
                .ok()
                .map(String::from)
        };
        inputs
            .timestamps
            .iter()
            .for_each(|(input, file)| add("timestamps", quoted(*input, &file.to_string_lossy())));
        inputs
            .time_column
            .iter()
            .for_each(|(input, name)| add("time-column", quoted(*input, name)));
        inputs
            .time_unit
            .iter()
            .for_each(|(input, unit)| add("time-unit", Some(format!("{input}={unit}"))));
        for (input, how) in &inputs.sample {
            let how = if let Sampling::Window(rows) = how {
                format!("window:{rows}")
            } else {
                format!("{how:?}").to_lowercase()
            };
            add("sample", Some(format!("{input}={how}")));
        }
        add(
            "hwaccel",
            (inputs.hwaccel != Default::default()).then(|| inputs.hwaccel.to_string()),
        );
        add("rtsp-transport", chosen(inputs.rtsp_transport));
        add("latency", timeline.latency.as_ref().map(exact));
        add(
            "encoder",
            picture
                .encoder
                .as_deref()
                .and_then(|name| shlex::try_quote(name).ok())
                .map(String::from),
        );
        add("align", chosen(timeline.align));
        add("start", timeline.start.as_ref().map(exact));
        add("duration", timeline.duration.as_ref().map(exact));
        add("span", chosen(timeline.span));
        add("fps", timeline.fps.map(|rate| rate.to_string()));
        add("lead", timeline.lead.map(|input| input.to_string()));
        add("match", chosen(timeline.matching));
        add("tolerance", timeline.tolerance.as_ref().map(exact));
        let usual = Layout::default_for(timeline.inputs.paths.len());
        add(
            "layout",
            picture
                .layout
                .filter(|&layout| layout != usual)
                .map(|layout| layout.name().to_owned()),
        );
        add("size", picture.size.map(|size| size.to_string()));
        add(
            "pair",
            picture
                .pair
                .filter(|&pair| pair != (0, 1))
                .map(|(first, second)| format!("{first},{second}")),
        );
        add(
            "wipe",
            (picture.wipe != 0.5).then(|| format!("{:.4}", picture.wipe)),
        );
        add(
            "gain",
            (picture.gain != 1.0).then(|| picture.gain.to_string()),
        );
        add(
            "audio",
            picture.audio.map(|audio| {
                if let Audio::Input(input) = audio {
                    input.to_string()
                } else {
                    "none".into()
                }
            }),
        );
        add("backend", chosen(picture.backend));
        let flags = [
            (timeline.unique, " --unique"),
            (timeline.complete, " --complete"),
            (picture.labels, " --labels"),
            (picture.no_labels, " --no-labels"),
        ];
        options.extend(
            flags
                .into_iter()
                .filter_map(|(set, flag)| set.then_some(flag)),
        );

        let words: Vec<_> = timeline
            .inputs
            .paths
            .iter()
            .map(|path| word(path))
            .collect();
        [
            b"syncview ".as_slice(),
            &words.join(&b' '),
            options.as_bytes(),
        ]
        .concat()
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
            r#"syncview "it's \$HOME; é.mp4" b.mp4 c.mp4 --offset 1=-200ms --offset 2=12f --drift 1=-3.5 --stream 0=2
               --input-rate 2=29.97 --align timestamps --start 1:00.000000001 --duration 10 --span overlap --lead 1
               --match nearest --tolerance 2f --complete --layout diff --size 640x360 --pair 2,0 --wipe 0.25 --gain 8
               --timestamps '0=a b.csv' --time-column '0=t (s)' --time-unit 0=us --sample 1=window:4 --sample 2=linear
               --audio none --backend cpu --no-labels"#,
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
