"""Films a landscape from a turning camera, or logs a gyroscope that is fixed to it.

turning.py FILE START SECONDS RATE [OPTION...]

FILE is a video if it ends in .mp4, and else a table. START is the second of the motion at which
it begins, and RATE its frames or rows a second. Files with the same seed show one motion.
"""

import argparse
import subprocess

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float64]

WIDTH = 64
HEIGHT = 48
FOCAL_LENGTH = 60
WAVE_COUNT = 12


def angles(options: argparse.Namespace, times: Array) -> Array:
    """The pitch, yaw and roll at each time, in radians."""
    random = np.random.default_rng(options.seed)
    hertz = random.uniform(0.2, options.fastest, (WAVE_COUNT, 3))
    if options.period:
        hertz = np.ceil(hertz * options.period) / options.period
    phases = random.uniform(0, 2 * np.pi, (WAVE_COUNT, 3))
    # A stabiliser follows the camera as a first-order low-pass filter does.
    response = 1 / (1 + 2j * np.pi * hertz * options.stabilise)
    waves = response * np.exp(1j * (2 * np.pi * hertz * times[:, None, None] + phases)) / hertz
    return np.asarray(options.size * waves.imag.sum(axis=1))


def rotations(poses: Array) -> Array:
    """For each pitch, yaw and roll, the matrix from the camera's axes to the world's."""
    matrices = np.eye(3)
    for axis, a, b in [(1, 2, 0), (0, 1, 2), (2, 0, 1)]:
        turns = np.tile(np.eye(3), (len(poses), 1, 1))
        turns[:, a, a] = turns[:, b, b] = np.cos(poses[:, axis])
        turns[:, b, a] = np.sin(poses[:, axis])
        turns[:, a, b] = -turns[:, b, a]
        matrices = matrices @ turns
    return matrices


def film(options: argparse.Namespace, times: Array) -> None:
    random = np.random.default_rng(0)
    ripples = random.normal(size=(3, 24)) * np.geomspace(5, 40, 24)
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    rays = np.stack([x - WIDTH / 2, y - HEIGHT / 2, np.full(x.shape, FOCAL_LENGTH)], axis=-1)
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)

    frames = []
    for time, rotation in zip(times, rotations(angles(options, times)), strict=True):
        picture = 128 + 12 * np.sin(rays @ rotation.T @ ripples + ripples[0]).sum(axis=-1)
        # A chequered passer-by hides a fifth of the view.
        across = x - WIDTH / 2 - 20 * np.sin(2.3 * time)
        picture = np.where(abs(across) < 6, 128 + 80 * np.sin(across) * np.sin(y), picture)
        frames.append((picture + random.normal(0, 2, x.shape)).clip(0, 255).astype(np.uint8))
    source = f"-f rawvideo -pix_fmt gray -s {WIDTH}x{HEIGHT} -r {options.rate} -i -"
    command = ["ffmpeg", "-v", "error", *source.split(), "-pix_fmt", "yuv420p", options.file]
    subprocess.run(command, input=np.stack(frames).tobytes(), check=True)


def log(options: argparse.Namespace, times: Array) -> None:
    """Writes degrees a second about tilted axes, with bias and noise, on a clock of its own."""
    instant = 1e-5
    before = rotations(angles(options, times - instant))
    after = rotations(angles(options, times + instant))
    steps = before.transpose(0, 2, 1) @ after
    rates = steps[:, [2, 0, 1], [1, 2, 0]] / (2 * instant)
    random = np.random.default_rng(options.rate)
    mounted = np.degrees(rates) @ rotations(random.uniform(0, 6, (1, 3)))[0]
    measured = mounted + random.normal(0, 3, 3) + random.normal(0, 0.5, mounted.shape)
    own_times = 500 + np.arange(len(times)) / options.rate
    table = np.column_stack([own_times, random.normal(size=len(times)), measured])
    np.savetxt(options.file, table, "%.6f", ",", header=f"time_s,ax,{options.names}", comments="")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("file")
    parser.add_argument("start", type=float)
    parser.add_argument("seconds", type=float)
    parser.add_argument("rate", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=float, default=0.015, help="of the swings, in radians at 1 Hz")
    parser.add_argument("--fastest", type=float, default=3, help="swing, in Hz")
    parser.add_argument("--period", type=float, default=0, help="after which the motion repeats")
    parser.add_argument("--stabilise", type=float, default=0, help="the picture, over so many seconds")
    parser.add_argument("--drift", type=float, default=0, help="by which the clock is slow, in ppm")
    parser.add_argument("--names", default="gx,gy,gz")
    options = parser.parse_args()

    own_times = np.arange(round(options.seconds * options.rate)) / options.rate
    write = film if options.file.endswith(".mp4") else log
    write(options, options.start + own_times * (1 + options.drift / 1e6))


if __name__ == "__main__":
    main()
