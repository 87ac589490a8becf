"""A seeded shoot: three cameras of twelve clips in all, and a recorder.

shoot.py FOLDER SECONDS

Camera a splits one recording into chapters, b and c pause, and the recorder runs throughout. One more clip of c is of
another scene. This prints JSON with each file's start in seconds, which is null for that one.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from sound import RATE, SCENES, Random, Sound

# Each camera's drift in parts per million, and the start and the length of its clips in hundredths of the shoot.
CAMERAS = {
    "a": (0, [(2, 24), (26, 24), (50, 24), (74, 24)]),
    "b": (25, [(1, 20), (23, 27), (53, 17), (73, 26)]),
    "c": (-40, [(4, 11), (18, 27), (47, 38), (88, 10)]),
}
STRAY_SECONDS = 30
# The scene changes its kind this often.
PART_SECONDS = 60
NOISE_LEVEL = 0.3
PEAK_LEVEL = 8


def scene_of(random: Random, seconds: int) -> Sound:
    parts = []
    for number in range(seconds // PART_SECONDS + 1):
        part = SCENES[number % len(SCENES)](random, PART_SECONDS * RATE)
        parts.append(part / part.std())
    return np.concatenate(parts)


def write(random: Random, sound: Sound, path: Path) -> None:
    """With a microphone's noise, as stereo AAC; and with a small picture if it is a video."""
    heard = (sound + random.normal(scale=NOISE_LEVEL, size=len(sound))) / PEAK_LEVEL
    command = f"ffmpeg -v error -y -f f32le -ar {RATE} -i -"
    if path.suffix == ".mp4":
        command += f" -f lavfi -i color=s=64x36:r=5:d={len(sound) / RATE} -preset ultrafast"
    command += " -ar 48000 -ac 2 -b:a 128k -aac_coder fast"
    path.parent.mkdir(exist_ok=True)
    subprocess.run([*command.split(), path], input=heard.astype(np.float32).tobytes(), check=True)


def main() -> None:
    folder = Path(sys.argv[1])
    seconds = int(sys.argv[2])
    random = np.random.default_rng(0)
    scene = scene_of(random, seconds)

    write(random, scene[: seconds * RATE], folder / "recorder.m4a")
    write(random, scene_of(random, STRAY_SECONDS)[: STRAY_SECONDS * RATE], folder / "c/9.mp4")
    starts: dict[str, float | None] = {"recorder.m4a": 0, "c/9.mp4": None}
    for camera, (drift_ppm, clips) in CAMERAS.items():
        for number, (start, length) in enumerate(clips):
            first = start * seconds * RATE // 100
            positions = np.arange(length * seconds * RATE // 100) * (1 + drift_ppm / 1e6)
            covered = scene[first : first + int(positions[-1]) + 2]
            name = f"{camera}/{number}.mp4"
            write(random, np.interp(positions, np.arange(len(covered)), covered), folder / name)
            starts[name] = first / RATE
    print(json.dumps(starts))


if __name__ == "__main__":
    main()
