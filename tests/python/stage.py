"""Films dancing balls from several sides: stage.py FILE DEGREES START SECONDS FPS [SEED]."""

import subprocess
import sys

import numpy as np

WIDTH, HEIGHT = 128, 96


def main() -> None:
    degrees, start, seconds, fps = map(float, sys.argv[2:6])
    random = np.random.default_rng(int(sys.argv[6]) if sys.argv[6:] else 0)
    # Each of three balls follows a sum of waves along each axis.
    hertz, phases = random.uniform(0.05, 1.2, (3, 3, 12)), random.uniform(0, 7, (3, 3, 12))
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    own = np.random.default_rng(int(degrees))
    wall = np.kron(own.uniform(50, 110, (HEIGHT // 16, WIDTH // 16)), np.ones((16, 16)))
    frames = []
    for time in start + np.arange(int(seconds * fps)) / fps:
        x, y, z = np.sin(2 * np.pi * hertz * time + phases).sum(2) / 7
        across, depth, frame = x * cosine + z * sine, 4 + z * cosine - x * sine, wall.copy()
        for ball in np.argsort(-depth):
            scale = 150 / depth[ball]
            distance = np.hypot(columns - WIDTH / 2 - across[ball] * scale, rows - HEIGHT / 2 - y[ball] * scale)
            frame += (170 + 30 * ball - frame) * np.clip(0.25 * scale - distance, 0, 1)
        frames.append((frame + own.normal(0, 2, frame.shape)).clip(0, 255).astype(np.uint8))
    command = f"ffmpeg -v error -y -f rawvideo -pix_fmt gray -s {WIDTH}x{HEIGHT} -r {fps} -i - -pix_fmt yuv420p"
    subprocess.run([*command.split(), "-preset", "veryfast", sys.argv[1]], input=np.array(frames).tobytes(), check=True)


if __name__ == "__main__":
    main()
