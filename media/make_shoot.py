"""Makes the demo shoot: bouncing balls, filmed from three sides and heard by a recorder.

make_shoot.py FOLDER

The devices start at different times, and one camera pauses.
"""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

SECONDS = 24
FRAME_RATE = 25
SAMPLE_RATE = 16000
# Pictures are traced this many times larger than they are stored, which smooths their edges.
OVERSAMPLING = 2
RADIUS = 0.5
GRAVITY = 9.8
UP = np.array([0.0, 1.0, 0.0])
LIGHT = np.array([0.36, 0.8, -0.48])
HORIZON = np.array([0.93, 0.86, 0.76])
SKY = np.array([0.25, 0.45, 0.75])


@dataclass(frozen=True)
class Ball:
    x: float
    z: float
    colour: tuple[float, float, float]
    # The seconds between two bounces. No two balls keep step, so the sound never repeats.
    period: float
    pitch: float

    def centre_at(self, time: float) -> Floats:
        since_bounce = time % self.period
        height = GRAVITY / 2 * since_bounce * (self.period - since_bounce)
        return np.array([self.x, RADIUS + height, self.z])


@dataclass(frozen=True)
class Clip:
    name: str
    start: float
    seconds: int
    position: tuple[float, float, float]
    width: int = 480
    height: int = 270


BALLS = [
    Ball(-1.3, 0.3, (0.95, 0.35, 0.2), 1.13, 330),
    Ball(0.0, -0.5, (1.0, 0.75, 0.2), 0.89, 440),
    Ball(1.2, 0.6, (0.15, 0.65, 0.6), 1.27, 262),
]
CLIPS = [
    Clip("wide.mp4", 1.4, 21, (0.5, 1.8, -6.5)),
    Clip("side/1.mp4", 2.6, 8, (4.2, 1.0, -2.8)),
    Clip("side/2.mp4", 13.0, 10, (4.2, 1.0, -2.8)),
    Clip("phone.mp4", 5.2, 14, (-4.5, 3.0, -3.0), width=152, height=270),
]


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def rays_of(clip: Clip) -> Floats:
    """The direction that each pixel looks in."""
    ahead = unit(1.2 * UP - clip.position)
    right = unit(np.cross(UP, ahead).astype(float))
    down = np.cross(right, ahead)
    rows, columns = np.indices((clip.height * OVERSAMPLING, clip.width * OVERSAMPLING, 1))[:2] / OVERSAMPLING
    focal_length = 1.4 * clip.height
    return unit(focal_length * ahead + (columns - clip.width / 2) * right + (rows - clip.height / 2) * down)


def distance_to(centre: Floats, origins: Floats, rays: Floats) -> Floats:
    """How far each ray goes before it meets a ball, or infinity."""
    along = np.sum((centre - origins) * rays, axis=-1)
    inside = RADIUS**2 - np.sum((centre - origins) ** 2, axis=-1) + along**2
    return np.where(inside > 0, along - np.sqrt(np.abs(inside)), np.inf)


def picture_at(time: float, origin: Floats, rays: Floats) -> bytes:
    slope = rays[..., 1:2]
    floor_distance = origin[1] / np.maximum(-slope, 1e-3)
    on_floor = origin + floor_distance * rays
    floor = 0.62 + 0.12 * ((np.floor(on_floor[..., :1]) + np.floor(on_floor[..., 2:])) % 2)
    for ball in BALLS:
        floor[np.isfinite(distance_to(ball.centre_at(time), on_floor, LIGHT))] *= 0.6
    clearness = np.exp(-floor_distance / 14)
    sky = HORIZON + (SKY - HORIZON) * np.clip(3 * slope, 0, 1)
    picture = clearness * floor * HORIZON + (1 - clearness) * sky

    nearest = np.full(rays.shape[:2], np.inf)
    for ball in BALLS:
        centre = ball.centre_at(time)
        distance = distance_to(centre, origin, rays)
        is_hit = distance < nearest
        nearest[is_hit] = distance[is_hit]
        normals = (origin + distance[is_hit, None] * rays[is_hit] - centre) / RADIUS
        lit = np.maximum(normals @ LIGHT, 0)[:, None]
        picture[is_hit] = (0.45 + 0.55 * lit) * ball.colour + 0.3 * lit**40
    return bytes((255 * np.clip(picture, 0, 1)).astype(np.uint8))


def scene_sound() -> Floats:
    times = np.arange(SECONDS * SAMPLE_RATE) / SAMPLE_RATE
    rustle = np.random.default_rng(0).normal(size=len(times))
    sound = 0.01 * rustle
    for ball in BALLS:
        since_bounce = times % ball.period
        ring = 0.25 * np.sin(2 * np.pi * ball.pitch * since_bounce) * np.exp(-12 * since_bounce)
        sound += ring + 0.1 * rustle * np.exp(-40 * since_bounce)
    return sound


def encode(path: Path, sound: Floats, video_options: str = "", pictures: bytes = b"") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile() as samples:
        sound.tofile(samples.name)
        inputs = ["-f", "f64le", "-ar", str(SAMPLE_RATE), "-i", samples.name, *video_options.split()]
        command = ["ffmpeg", "-v", "error", "-y", *inputs, "-b:a", "24k", "-fflags", "+bitexact", str(path)]
        subprocess.run(command, input=pictures, check=True)


def main() -> None:
    folder = Path(sys.argv[1])
    sound = scene_sound()
    encode(folder / "recorder.m4a", sound)

    for clip in CLIPS:
        rays = rays_of(clip)
        times = clip.start + np.arange(clip.seconds * FRAME_RATE) / FRAME_RATE
        pictures = b"".join(picture_at(time, np.array(clip.position), rays) for time in times)
        options = (
            f"-f rawvideo -pix_fmt rgb24 -s {rays.shape[1]}x{rays.shape[0]} -r {FRAME_RATE} -i - "
            f"-s {clip.width}x{clip.height} -pix_fmt yuv420p -preset slow -crf 30 -g 100"
        )
        first = round(clip.start * SAMPLE_RATE)
        encode(folder / clip.name, sound[first : first + clip.seconds * SAMPLE_RATE], options, pictures)


if __name__ == "__main__":
    main()
