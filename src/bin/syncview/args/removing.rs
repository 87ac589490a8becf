//! Taking an input out of the options.

use super::{Audio, Show};

/// What an input's number becomes once another has gone, unless it is that one.
fn renumbered(input: usize, gone: usize) -> Option<usize> {
    (input != gone).then(|| input - usize::from(input > gone))
}

fn remove_from<T>(values: &mut Vec<(usize, T)>, gone: usize) {
    values.retain_mut(|(input, _)| renumbered(*input, gone).map(|new| *input = new).is_some());
}

impl Show {
    /// Removes an input and its options. Those after it move down by one.
    pub fn remove_input(&mut self, gone: usize) {
        let new_number = |input: usize| renumbered(input, gone);

        let timeline = &mut self.timeline;
        remove_from(&mut timeline.offset, gone);
        remove_from(&mut timeline.drift, gone);
        timeline.lead = timeline.lead.and_then(new_number);

        let inputs = &mut timeline.inputs;
        inputs.paths.remove(gone);
        remove_from(&mut inputs.label, gone);
        remove_from(&mut inputs.clips.append, gone);
        remove_from(&mut inputs.clips.place, gone);
        remove_from(&mut inputs.stream, gone);
        remove_from(&mut inputs.input_rate, gone);
        remove_from(&mut inputs.tls_ca, gone);
        remove_from(&mut inputs.tls_name, gone);
        remove_from(&mut inputs.timestamps, gone);
        remove_from(&mut inputs.time_column, gone);
        remove_from(&mut inputs.time_unit, gone);
        remove_from(&mut inputs.date_order, gone);
        remove_from(&mut inputs.columns, gone);
        remove_from(&mut inputs.sample, gone);

        let corrections = &mut inputs.corrections;
        let deinterlaced = corrections.deinterlace.iter().copied();
        corrections.deinterlace = deinterlaced.filter_map(new_number).collect();
        remove_from(&mut corrections.raw, gone);
        remove_from(&mut corrections.crop, gone);
        remove_from(&mut corrections.rotate, gone);
        remove_from(&mut corrections.flip, gone);
        remove_from(&mut corrections.filter, gone);

        let picture = &mut self.picture;
        remove_from(&mut picture.switch, gone);
        picture.solo = picture.solo.and_then(new_number);
        picture.pair = picture
            .pair
            .and_then(|(a, b)| new_number(a).zip(new_number(b)));
        if let Some(Audio::Input(input)) = picture.audio {
            picture.audio = new_number(input).map(Audio::Input);
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use crate::args::{Cli, Show};

    /// Every option that is about one input, which is `N` here.
    const OF_ONE_INPUT: &str = "--label N=a --append N=d.mp4 --place N=1:2 --offset N=1 \
        --drift N=5 --stream N=2 --input-rate N=30 --timestamps N=t.csv --time-column N=t \
        --time-unit N=us --date-order N=dmy --columns N=x --sample N=linear --tls-ca N=ca.pem \
        --tls-name N=door --raw N=64x48:nv12 --deinterlace N --crop N=8:6:1:2 --rotate N=90 \
        --flip N=v --filter N=null --lead N --solo N --audio N --switch N=3";

    fn parse(line: &str) -> Show {
        Cli::try_parse_from(line.split_whitespace()).unwrap().show
    }

    fn with_options(inputs: &str, input: usize) -> Show {
        let options = OF_ONE_INPUT.replace('N', &input.to_string());
        parse(&format!("syncview {inputs} {options}"))
    }

    #[test]
    fn no_option_with_the_number_of_an_input_is_left_out_of_these_tests() {
        for option in Cli::command().get_arguments() {
            let value_names = option.get_value_names().unwrap_or_default();
            if value_names.iter().any(|name| name.starts_with("N=")) {
                let words = format!("--{} N=", option.get_long().unwrap());
                assert!(OF_ONE_INPUT.contains(&words), "{words}");
            }
        }
    }

    #[test]
    fn the_options_of_a_later_input_move_down_with_it() {
        let mut show = with_options("a b c", 2);
        show.remove_input(0);
        let expected = with_options("b c", 1);
        assert_eq!(format!("{show:?}"), format!("{expected:?}"));
    }

    #[test]
    fn the_options_of_an_input_go_with_it() {
        let mut show = with_options("a b c", 1);
        show.remove_input(1);
        let expected = parse("syncview a c");
        assert_eq!(format!("{show:?}"), format!("{expected:?}"));
    }

    #[test]
    fn the_options_of_an_input_are_all_in_the_printed_command() {
        let show = with_options("a b", 1);
        let printed = String::from_utf8(show.command_line()).unwrap();
        assert_eq!(format!("{:?}", parse(&printed)), format!("{show:?}"));
    }
}
