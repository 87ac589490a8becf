"""Frame-exact random access to cameras and sensors that were recorded together.

episode = syncview.open({"left": "left.mp4", "imu": "imu.csv"}, width=224, height=224)
sample = episode[120]
"""

from ._dataset import Dataset
from ._episode import Episode, Sample, open
from ._native import DeviceArray, __version__
from ._reports import check, compare, offsets, probe
from ._settings import Input

__all__ = [
    "Dataset",
    "DeviceArray",
    "Episode",
    "Input",
    "Sample",
    "__version__",
    "check",
    "compare",
    "offsets",
    "open",
    "probe",
]


def __getattr__(name: str) -> object:
    # `syncview.ray` needs Ray, so it is imported only for those who use it.
    if name == "ray":
        import importlib

        return importlib.import_module(".ray", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
