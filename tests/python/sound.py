"""Seeded pairs of recordings of one scene, with known offsets and drifts.

sound.py FOLDER COUNT [SECONDS]

writes N-0 and N-1 for each case, and prints a line of JSON with their names and the answer. With SECONDS, both are
about that long. Recordings of different cases are unrelated.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import numpy.typing as npt

Sound = npt.NDArray[np.float64]
Random = np.random.Generator
RATE = 16_000
CODECS = [
    ("wav", "-ar 44100"),
    ("mp3", "-ar 22050 -b:a 32k"),
    ("m4a", "-ar 48000 -ac 2 -b:a 64k -aac_coder fast"),
    ("opus", "-b:a 16k -compression_level 0"),
    ("ogg", "-ar 32000 -q:a 0"),
    ("mov", "-ar 8000 -c:a pcm_mulaw"),
]


def filtered(sound: Sound, low: float, high: float, tilt: float = 0) -> Sound:
    """Without what is outside a band, and falling by `tilt` times 6 dB an octave."""
    length = 1 << len(sound).bit_length()
    hertz = np.fft.rfftfreq(length, 1 / RATE) + 1
    gain = hertz**-tilt / np.sqrt((1 + (low / hertz) ** 8) * (1 + (hertz / high) ** 8))
    return np.fft.irfft(np.fft.rfft(sound, length) * gain)[: len(sound)]


def speech(random: Random, length: int) -> Sound:
    def word() -> str:
        syllables = range(random.integers(1, 4))
        text = "".join(random.choice(list("bdfgklmnprstvz")) + random.choice(list("aeiou")) for _ in syllables)
        return f"{text}{random.choice(['', '', '', '', ',', '.'])}"

    voice = ["-p", str(random.integers(20, 80)), "-s", str(random.integers(130, 200))]
    text = " ".join(word() for _ in range(length // RATE * 4)).encode()
    wave = subprocess.run(["espeak-ng", "--stdout", *voice], input=text, capture_output=True, check=True).stdout
    samples = np.frombuffer(wave[44:], np.int16)
    return np.asarray(np.interp(np.arange(length) * 22_050 / RATE, np.arange(len(samples)), samples))


def music(random: Random, length: int) -> Sound:
    """Plucked notes of one scale, on a beat, with a soft noise at each."""
    sound, beat, time = np.zeros(length + RATE), random.uniform(0.15, 0.4), np.arange(RATE) / RATE
    for start in np.arange(0, length, beat * RATE).astype(int):
        pitch = 110 * 2 ** (random.choice([0, 2, 4, 7, 9]) / 12 + random.integers(0, 3))
        note = sum(np.sin(2 * np.pi * pitch * n * time + random.uniform(0, 7)) / n for n in range(1, 7))
        sound[start : start + RATE] += note * np.exp(-6 * time) + random.normal(0, 0.3, RATE) * np.exp(-40 * time)
    return sound[:length]


def street(random: Random, length: int) -> Sound:
    """Noise that swells and fades, with knocks."""
    swell = np.interp(np.arange(length) / RATE, np.arange(length // RATE + 2), random.random(length // RATE + 2))
    for start in random.integers(0, length - 800, length // RATE // 2):
        swell[start : start + 800] += 8 * np.exp(-np.arange(800) / 120)
    return filtered(random.normal(size=length) * (0.3 + swell), 60, 7000, 0.5)


def record(random: Random, scene: Sound, start: float, seconds: float, ppm: float, snr: float) -> Sound:
    """What a microphone in a room of its own hears from `start` on, when its seconds are longer by `ppm`."""
    tail = random.normal(size=RATE // 2) * np.exp(-6.9 * np.arange(RATE // 2) / RATE / random.uniform(0.1, 0.7))
    tail[: RATE // 200] = 0
    room = tail / np.linalg.norm(tail) * random.uniform(0.2, 1)
    room[0], room[random.integers(RATE // 50, RATE // 3)] = 1, random.uniform(0, 0.6)
    length = 1 << (len(scene) + RATE).bit_length()
    heard = np.fft.irfft(np.fft.rfft(scene, length) * np.fft.rfft(room, length))[: len(scene)]
    heard = filtered(heard, random.choice([30, 150, 300]), random.choice([1500, 3400, 7000]))
    places = start * RATE + np.arange(int(seconds * RATE)) * (1 + ppm / 1e6)
    sound = np.interp(places, np.arange(len(heard)), heard)
    noise = filtered(random.normal(size=len(sound)), 40, 7500, random.choice([0, 0.5]))
    sound = sound / sound.std() + noise / noise.std() * 10 ** (-snr / 20)
    return np.asarray(sound / np.abs(sound).max() * 10 ** random.uniform(-1.5, -0.1))


def case(folder: Path, seed: int, seconds: float | None) -> dict[str, object]:
    random = np.random.default_rng(seed)
    overlap = [10, 15, 30, 20][seed % 4] if seconds is None else seconds - 60
    lead, rest = random.uniform(0, 25, 2) if seconds is None else (60, 60)
    snr, ppm = [0, 5, 0, 10, 20][seed % 5], 0 if seed % 7 == 6 else random.uniform(-300, 300)
    scene = [speech, music, street][seed % 3](random, int((lead + overlap + rest + 2) * RATE))
    spans = [(0, lead + overlap), (lead, overlap + rest)][:: random.choice([1, -1])]
    names = []
    for number, (start, length) in enumerate(spans):
        extension, options = CODECS[random.integers(len(CODECS)) if seconds is None else 2]
        names.append(f"{seed}-{number}.{extension}")
        sound = record(random, scene, start, length, ppm * number, snr).astype("<f4").tobytes()
        command = f"ffmpeg -v error -y -f f32le -ar {RATE} -i - {options}".split()
        subprocess.run([*command, str(folder / names[-1])], input=sound, check=True)
    return {"files": names, "offset": spans[1][0] - spans[0][0], "ppm": ppm, "snr": snr, "overlap": overlap}


def main() -> None:
    for seed in range(int(sys.argv[2])):
        print(json.dumps(case(Path(sys.argv[1]), seed, float(sys.argv[3]) if sys.argv[3:] else None)))


if __name__ == "__main__":
    main()
