//! An open recording, which is read one input at a time.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use syncview::cuda::Device;
use syncview::{SavedIndex, Time};

use crate::cameras::{Camera, Pictures, frame_number};
use crate::errors::Names;
use crate::settings::Settings;
use crate::signals::{SignalWatch, lock, run_interruptibly};
use crate::tables::{Rows, Table};

/// What makes arrays of one input's frames.
enum Converter {
    Camera(Box<Camera>),
    Table(Table),
}

/// An input's array for one sample, before Python has it.
enum Values {
    Pictures(Pictures),
    Rows(Rows),
}

/// The numbers of the frames in an array, or `None` where the input is missing.
type FrameNumbers = Vec<Option<u64>>;

struct State {
    recording: syncview::Recording,
    converters: Vec<Converter>,
}

impl State {
    fn read(
        &mut self,
        input: usize,
        windows: &[Vec<usize>],
    ) -> syncview::Result<Vec<(Values, FrameNumbers)>> {
        let slots = self.recording.slots(input, &windows.concat())?;
        let mut rest = &slots[..];
        let mut arrays = Vec::new();
        for window in windows {
            let (own, later) = rest.split_at(window.len());
            rest = later;
            let values = match &mut self.converters[input] {
                Converter::Camera(camera) => Values::Pictures(camera.convert(own)?),
                Converter::Table(table) => Values::Rows(table.convert(own)?),
            };
            arrays.push((values, own.iter().map(frame_number).collect()));
        }
        Ok(arrays)
    }
}

/// Its state is locked only without the GIL, since reading may take that to log or for a signal.
#[pyclass(frozen, module = "syncview._native")]
pub struct Recording {
    state: Mutex<State>,
    signals: Arc<Mutex<SignalWatch>>,
    names: Names,
    length: usize,
}

impl Recording {
    fn with_state<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut State) -> syncview::Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| {
            let mut state = lock(&self.state);
            *lock(&self.signals) = SignalWatch::new();
            let outcome = work(&mut state);
            match lock(&self.signals).raised.take() {
                Some(raised) => Err(raised),
                None => outcome.map_err(|error| self.names.exception(&error)),
            }
        })
    }
}

#[pymethods]
impl Recording {
    #[new]
    fn new(py: Python<'_>, settings: Settings, index: Option<&[u8]>) -> PyResult<Self> {
        let names = settings.names();
        let exception = |error: syncview::Error| names.exception(&error);

        let interrupt = Arc::new(AtomicBool::new(false));
        let mut builder = settings.builder()?.interrupt(interrupt.clone());
        if let Some(bytes) = index {
            builder = builder.saved_index(SavedIndex::from_bytes(bytes).map_err(exception)?);
        }
        let device_number = settings.device()?;
        let open = || {
            let device = device_number.map(Device::open).transpose()?;
            Ok((builder.open_recording()?, device))
        };
        let opened = run_interruptibly(py, &interrupt, open)?;
        let (mut recording, device) = opened.map_err(exception)?;

        let mut converters = Vec::new();
        for (input, info) in recording.inputs().enumerate() {
            let checked = info.check_has_numbers();
            checked.map_err(|error| exception(error.with_input(input)))?;
            converters.push(match &info.video {
                Some(video) => {
                    let options = settings.batch_options(input, &video.format)?;
                    let camera = Camera::new(options, device.as_ref());
                    let camera = camera.map_err(|error| error.with_input(input));
                    Converter::Camera(Box::new(camera.map_err(exception)?))
                }
                None => {
                    settings.check_no_picture_options(input)?;
                    Converter::Table(Table::new(&recording, input, info))
                }
            });
        }

        let signals = Arc::new(Mutex::new(SignalWatch::new()));
        let watch = signals.clone();
        recording.interrupt_when(move || lock(&watch).is_interrupted());
        Ok(Self {
            length: recording.len(),
            state: Mutex::new(State {
                recording,
                converters,
            }),
            signals,
            names,
        })
    }

    fn __len__(&self) -> usize {
        self.length
    }

    /// For each list of positions, the input's arrays and the numbers of its frames. Without
    /// `has_steps` each list has one position, and the arrays have no axis for it.
    ///
    /// There is one array, and after it one for each rounded column that is also given exactly.
    /// Then come the texts of labels over time, as strings or lists of them.
    fn read<'py>(
        &self,
        py: Python<'py>,
        input: usize,
        windows: Vec<Vec<usize>>,
        has_steps: bool,
    ) -> PyResult<Vec<(Vec<Bound<'py, PyAny>>, FrameNumbers)>> {
        let read = |state: &mut State| {
            let arrays = state.read(input, &windows);
            arrays.map_err(|error| error.with_input(input))
        };
        let mut arrays = Vec::new();
        for (values, frame_numbers) in self.with_state(py, read)? {
            let own = match values {
                Values::Pictures(pictures) => vec![pictures.into_array(py, has_steps)?],
                Values::Rows(rows) => rows.into_arrays(py, has_steps)?,
            };
            arrays.push((own, frame_numbers));
        }
        Ok(arrays)
    }

    fn time_ns(&self, py: Python<'_>, position: usize) -> PyResult<i64> {
        let outline = self.with_state(py, |state| state.recording.outline(position))?;
        Ok(outline.time.as_nanos())
    }

    fn position_at(&self, py: Python<'_>, time: &str) -> PyResult<Option<usize>> {
        self.with_state(py, |state| {
            Ok(state.recording.position_at(time.parse::<Time>()?))
        })
    }

    /// The names of a table's numeric columns. Other inputs have none.
    fn columns(&self, py: Python<'_>, input: usize) -> PyResult<Vec<String>> {
        self.with_state(py, |state| {
            let info = state.recording.inputs().nth(input);
            let table = info.and_then(|info| info.table.as_ref());
            Ok(table.map(|it| it.columns.clone()).unwrap_or_default())
        })
    }

    /// The columns whose integers a table's array rounds, and whether each is also given exactly.
    fn rounded_columns(&self, py: Python<'_>, input: usize) -> PyResult<Vec<(String, bool)>> {
        self.with_state(py, |state| match &state.converters[input] {
            Converter::Table(table) => Ok(table.rounded_columns()),
            _ => Ok(Vec::new()),
        })
    }

    /// The names of the text columns of labels over time. Other inputs have none.
    fn text_columns(&self, py: Python<'_>, input: usize) -> PyResult<Vec<String>> {
        self.with_state(py, |state| match &state.converters[input] {
            Converter::Table(table) => Ok(table.text_columns().to_vec()),
            _ => Ok(Vec::new()),
        })
    }

    fn saved_index(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.with_state(py, |state| Ok(state.recording.saved_index().to_bytes()))
    }
}
