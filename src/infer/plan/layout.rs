//! How cameras and sets are spread over a model's batch axis and runs.

/// How the cameras of one set are spread over a model's axes and runs.
#[derive(Debug, Clone, Copy)]
pub(in crate::infer) struct CameraLayout {
    /// The length of the model's batch axis.
    pub rows: usize,
    /// Whether the model takes any other length too.
    pub is_open: bool,
    /// How many rows a set has, without those that only fill up a batch of fixed size.
    pub rows_per_set: usize,
    /// How often the model is run for a set.
    pub runs: usize,
    /// Whether pictures go in without a batch axis.
    pub is_unbatched: bool,
    /// Whether each row is one camera. Otherwise one row holds them all.
    pub has_row_per_camera: bool,
}

/// What one row of a run is filled from.
#[derive(Debug, Clone, Copy)]
pub(in crate::infer) struct RowSource {
    /// The index of its set among those that are run together.
    pub set: usize,
    /// Which of that set's rows it is; `None` if it only fills up a batch of fixed size.
    pub row_in_set: Option<usize>,
}

impl CameraLayout {
    /// For a model that takes no pictures.
    pub(super) const NONE: Self = Self {
        rows: 1,
        is_open: true,
        rows_per_set: 1,
        runs: 1,
        is_unbatched: false,
        has_row_per_camera: false,
    };

    /// For `port_count` ports, the first of which has these axes before a picture's or a clip's.
    pub(super) fn new(
        leading_axes: &[Option<usize>],
        port_count: usize,
        camera_count: usize,
    ) -> Self {
        let fixed_rows = match leading_axes.first() {
            Some(rows) => rows.map(|rows| rows.max(1)),
            None => Some(1),
        };

        let mut layout = Self {
            rows: fixed_rows.unwrap_or(1),
            is_open: fixed_rows.is_none(),
            is_unbatched: leading_axes.is_empty(),
            ..Self::NONE
        };
        if port_count > 1 {
            log::debug!("the model takes one camera at each of {port_count} inputs");
        } else if leading_axes.len() == 2 {
            log::debug!("the model takes the cameras along its view axis");
        } else {
            layout.has_row_per_camera = true;
            layout.rows_per_set = camera_count;
            layout.rows = fixed_rows.unwrap_or(camera_count);
            layout.runs = camera_count.div_ceil(layout.rows);
            log::debug!(
                "the model takes the cameras as its batch, {} a run",
                layout.rows
            );
        }
        layout
    }

    /// The length of the batch axis when so many sets are run together.
    pub fn rows_for(self, sets_per_run: usize) -> usize {
        if self.is_open {
            self.rows * sets_per_run
        } else {
            self.rows
        }
    }

    /// The rows of one run on `set_count` sets.
    ///
    /// If those are fewer than `sets_per_run`, the last is repeated. The model then sees one shape
    /// throughout, so a set's results do not depend on where a shard begins or ends.
    pub fn row_sources(self, run: usize, set_count: usize, sets_per_run: usize) -> Vec<RowSource> {
        let rows = self.rows_for(sets_per_run);
        let source_of = |row: usize| {
            let set = row / self.rows_per_set;
            RowSource {
                set: set.min(set_count - 1),
                row_in_set: (set < sets_per_run).then_some(row % self.rows_per_set),
            }
        };
        (run * rows..(run + 1) * rows).map(source_of).collect()
    }
}
