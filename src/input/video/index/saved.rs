//! A complete index as a value, which spares a later opening the pass over the track.

use serde::{Deserialize, Serialize};

use super::{Index, Keyframe};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedTrack {
    stamps: Vec<i64>,
    keyframes: Vec<Keyframe>,
    last_duration: i64,
}

impl Index {
    /// `None` if it is not complete, or took no pass to make.
    pub fn save(&self) -> Option<SavedTrack> {
        let state = self.lock();
        (state.is_complete && !state.is_from_table).then(|| SavedTrack {
            stamps: state.stamps.clone(),
            keyframes: state.keyframes.clone(),
            last_duration: state.last_duration,
        })
    }

    /// Takes what was saved of the same track, unless that cannot be right.
    pub(in crate::input::video) fn restore(&self, saved: &SavedTrack) {
        let mut state = self.lock();
        let name = state.opener.source.name();
        let is_sound = saved.stamps.first() == Some(&state.start.first_stamp)
            && saved.stamps.is_sorted()
            && saved
                .keyframes
                .first()
                .is_some_and(|it| it.is_track_start());
        if !is_sound {
            log::debug!("{name}: its saved index does not fit it");
            return;
        }
        log::debug!("{name}: a saved index lists {} frames", saved.stamps.len());
        state.stamps = saved.stamps.clone();
        state.keyframes = saved.keyframes.clone();
        state.last_duration = saved.last_duration;
        state.is_complete = true;
    }
}
