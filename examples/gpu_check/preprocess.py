"""Times PyTorch's way from NV12 frames on a device to a model's batch, as the kernel's peer.

preprocess.py DEVICE INPUTS

It prints the milliseconds that a set takes, and PyTorch's version. The sizes and the
normalisation are those of timing.rs.
"""

import statistics
import sys
import time

import torch
from torch.nn import functional

WIDTH = 1920
HEIGHT = 1080
BATCH_SIZE = (640, 640)
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
WARM_UP_BURSTS = 2
BURSTS = 5
SETS_IN_BURST = 4


class Preprocessor:
    """Limited-range BT.709 to RGB, an antialiased resize, and normalising."""

    def __init__(self, device: torch.device) -> None:
        self.mean = torch.tensor(MEAN, device=device).view(1, 3, 1, 1)
        self.std = torch.tensor(STD, device=device).view(1, 3, 1, 1)

    def batch(self, frames: torch.Tensor) -> torch.Tensor:
        """Takes bytes of the shape [inputs, HEIGHT * 3 / 2, WIDTH]."""
        luma = frames[:, None, :HEIGHT]
        pairs = frames[:, HEIGHT:].unflatten(2, (WIDTH // 2, 2))
        chroma = pairs.permute(0, 3, 1, 2)

        # Like the kernel, it resizes first, which leaves fewer pixels to convert.
        y = (resized(luma)[:, 0] - 16) / 219
        u, v = ((resized(chroma) - 128) / 224).unbind(1)
        red = y + 1.5748 * v
        green = y - 0.1873 * u - 0.4681 * v
        blue = y + 1.8556 * u
        rgb = torch.stack((red, green, blue), dim=1)
        return rgb.clamp_(0, 1).sub_(self.mean).div_(self.std)


def resized(planes: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(planes.float(), BATCH_SIZE, mode="bilinear", antialias=True)


def median_millis(device: torch.device, inputs: int) -> float:
    preprocessor = Preprocessor(device)
    shape = (2, inputs, HEIGHT * 3 // 2, WIDTH)
    two_sets = torch.randint(16, 236, shape, dtype=torch.uint8, device=device)

    times = []
    for _ in range(WARM_UP_BURSTS + BURSTS):
        start = time.perf_counter()
        for turn in range(SETS_IN_BURST):
            preprocessor.batch(two_sets[turn % 2])
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        times.append((time.perf_counter() - start) * 1e3 / SETS_IN_BURST)
    return statistics.median(times[WARM_UP_BURSTS:])


def main() -> None:
    device = torch.device(sys.argv[1])
    if device.type == "cuda" and not torch.cuda.is_available():
        sys.exit(f"PyTorch {torch.__version__} cannot use CUDA")
    with torch.inference_mode():
        print(median_millis(device, int(sys.argv[2])), torch.__version__)


if __name__ == "__main__":
    main()
