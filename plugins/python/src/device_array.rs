//! Pictures on a CUDA device, which other libraries take by DLPack.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice};
use dlpark::metadata::Dynamic;
use dlpark::python::ExportRequest;
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use syncview::batch::DataType;
use syncview::cuda::DeviceBatch;

use crate::cameras::numpy_name;

/// An array in the memory of a CUDA device. `torch.from_dlpack` takes it without a copy.
#[pyclass(frozen, module = "syncview")]
pub struct DeviceArray {
    /// Shared with every consumer, the last of which frees it.
    batch: Arc<Mutex<DeviceBatch>>,
    address: u64,
    device: DLDevice,
    shape: Vec<usize>,
    data_type: DataType,
}

impl DeviceArray {
    /// The batch must be complete, and have as many numbers as the shape.
    pub fn new(batch: DeviceBatch, shape: Vec<usize>, data_type: DataType) -> Self {
        Self {
            address: batch.pointer(),
            device: DLDevice::cuda(batch.device().number() as i32),
            batch: Arc::new(Mutex::new(batch)),
            shape,
            data_type,
        }
    }

    fn export<Header: ManagedTensorBase>(&self) -> PyResult<Managed<Header>> {
        let code = match self.data_type {
            DataType::U8 | DataType::U16 => DLDataTypeCode::UINT,
            DataType::I8 => DLDataTypeCode::INT,
            _ => DLDataTypeCode::FLOAT,
        };
        let bits = 8 * self.data_type.bytes() as u8;

        let layout = Dynamic::compact(&self.shape[..]).prepare_as::<Header>();
        let layout = layout.map_err(|error| PyBufferError::new_err(error.to_string()))?;
        let mut header = layout.initialize(self.batch.clone());
        header.set_data(self.address as *mut c_void);
        header.set_device(self.device);
        header.set_dtype(DLDataType::scalar(code, bits));
        // SAFETY: the header keeps the batch, whose numbers have this shape and type, in C order.
        Ok(unsafe { header.finish() })
    }
}

#[pymethods]
impl DeviceArray {
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.shape)
    }

    /// NumPy's name for the type of its numbers.
    #[getter]
    fn dtype(&self) -> &'static str {
        numpy_name(self.data_type)
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        (self.device.device_type.0, self.device.device_id)
    }

    /// The numbers are complete, so the consumer's stream has nothing to wait for.
    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<&Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        let request = ExportRequest::parse(stream, max_version, dl_device, copy)?;
        let flags = DlpackFlags::empty();
        request.export_zero_copy(py, self.device, flags, || self.export(), || self.export())
    }

    fn __repr__(&self) -> String {
        let device = self.device.device_id;
        format!(
            "DeviceArray({:?}, {}, cuda:{device})",
            self.shape,
            self.dtype()
        )
    }
}
