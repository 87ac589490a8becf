"""Pictures on a device, through the stand-in driver, whose device memory is the host's."""

import ctypes
import gc
from pathlib import Path

import numpy
import pytest
from recordings import HEIGHT, WIDTH, clip

import syncview

DLPACK_CUDA = 2
DLPACK_UINT = 1


class Tensor(ctypes.Structure):
    """DLTensor of dlpack.h, with which a DLManagedTensor begins."""

    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("type_code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


def test_dlpack_gives_the_hosts_pictures_on_the_chosen_device(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    inputs = {"left": clip(tmp_path / "a.mp4", 20)}
    steps = {"left": [-1, 0]}
    expected = syncview.open(inputs, steps=steps)[13]["left"]

    array = syncview.open(inputs, steps=steps, device="cuda:1")[13]["left"]
    assert (array.shape, array.dtype, array.__dlpack_device__()) == (expected.shape, "uint8", (DLPACK_CUDA, 1))
    assert "dltensor_versioned" in repr(array.__dlpack__(stream=1, max_version=(1, 0)))
    capsule = array.__dlpack__()
    del array
    gc.collect()

    pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
    pointer_of.restype = ctypes.POINTER(Tensor)
    pointer_of.argtypes = [ctypes.py_object, ctypes.c_char_p]
    tensor = pointer_of(capsule, b"dltensor").contents
    assert (list(tensor.device), tensor.type_code, tensor.bits) == ([DLPACK_CUDA, 1], DLPACK_UINT, 8)
    assert tensor.shape[: tensor.ndim] == [2, 3, HEIGHT, WIDTH]
    found = numpy.frombuffer(ctypes.string_at(tensor.data + tensor.byte_offset, expected.size), numpy.uint8)
    assert abs(found.astype(int) - expected.ravel()).max() <= 1
