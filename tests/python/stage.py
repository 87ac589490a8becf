"""Films three dancing balls from any side.

stage.py FILE DEGREES START SECONDS FPS [SEED]

The seed decides the dance, so films with the same seed show one event. DEGREES is how far round
the stage the camera stands, and START is the second of the dance at which it begins.
"""

import argparse
import subprocess

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float64]

WIDTH = 128
HEIGHT = 96
BALL_COUNT = 3
WAVE_COUNT = 12

# In the units of the balls' positions, which stay within about 1 of the stage's middle.
CAMERA_DISTANCE = 4
BALL_RADIUS = 0.25

# In pixels.
FOCAL_LENGTH = 150
TILE_SIDE = 16

# The standard deviation of the sensor's noise, in levels of 255.
NOISE = 2


class Dance:
    """Each ball follows a sum of waves along each of three axes."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        shape = (3, BALL_COUNT, WAVE_COUNT)
        self.hertz = random.uniform(0.05, 1.2, shape)
        self.phases = random.uniform(0, 7, shape)

    def positions(self, time: float) -> Array:
        """The balls' x, their y and their z."""
        waves = np.sin(2 * np.pi * self.hertz * time + self.phases)
        return np.asarray(waves.sum(2) / 7)


class Camera:
    """Each side has its own wall of grey tiles behind the balls, and its own noise."""

    def __init__(self, degrees: float) -> None:
        self.sine = np.sin(np.radians(degrees))
        self.cosine = np.cos(np.radians(degrees))
        self.random = np.random.default_rng(int(degrees))
        tiles = self.random.uniform(50, 110, (HEIGHT // TILE_SIDE, WIDTH // TILE_SIDE))
        self.wall = np.kron(tiles, np.ones((TILE_SIDE, TILE_SIDE)))

    def photograph(self, positions: Array) -> bytes:
        x, y, z = positions
        across = x * self.cosine + z * self.sine
        depth = CAMERA_DISTANCE + z * self.cosine - x * self.sine

        # The farthest ball is painted first, so that nearer ones hide it.
        frame = self.wall.copy()
        rows, columns = np.ogrid[:HEIGHT, :WIDTH]
        for ball in np.argsort(-depth):
            scale = FOCAL_LENGTH / depth[ball]
            right_of_ball = columns - WIDTH / 2 - across[ball] * scale
            below_ball = rows - HEIGHT / 2 - y[ball] * scale
            distance = np.hypot(right_of_ball, below_ball)
            coverage = np.clip(BALL_RADIUS * scale - distance, 0, 1)
            level = 170 + 30 * ball
            frame += (level - frame) * coverage

        frame += self.random.normal(0, NOISE, frame.shape)
        return frame.clip(0, 255).astype(np.uint8).tobytes()


def encode(frames: bytes, fps: float, path: str) -> None:
    source = f"-f rawvideo -pix_fmt gray -s {WIDTH}x{HEIGHT} -r {fps} -i -"
    command = f"ffmpeg -v error -y {source} -pix_fmt yuv420p -preset veryfast"
    subprocess.run([*command.split(), path], input=frames, check=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("file")
    for name in ["degrees", "start", "seconds", "fps"]:
        parser.add_argument(name, type=float)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    arguments = parser.parse_args()

    dance = Dance(arguments.seed)
    camera = Camera(arguments.degrees)
    frame_count = int(arguments.seconds * arguments.fps)
    times = arguments.start + np.arange(frame_count) / arguments.fps
    frames = [camera.photograph(dance.positions(time)) for time in times]
    encode(b"".join(frames), arguments.fps, arguments.file)


if __name__ == "__main__":
    main()
