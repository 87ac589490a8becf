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
