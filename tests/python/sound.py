"""Seeded pairs of recordings of one scene, with known offsets and drifts.

sound.py FOLDER COUNT [SECONDS]

This writes N-0 and N-1 for each case, and prints a line of JSON with their names and the answer.
With SECONDS, both are about that long. Recordings of different cases are unrelated.

Each case draws all its numbers from one seeded generator, so a change in the order of the draws
changes the recordings.
"""

import argparse
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt

Sound = npt.NDArray[np.float64]
Random = np.random.Generator

# Samples a second.
RATE = 16_000
ESPEAK_RATE = 22_050
WAVE_HEADER_BYTES = 44

# Each file's extension, with FFmpeg's options for it.
AAC = ("m4a", "-ar 48000 -ac 2 -b:a 64k -aac_coder fast")
CODECS = [
    ("wav", "-ar 44100"),
    ("mp3", "-ar 22050 -b:a 32k"),
    AAC,
    ("opus", "-b:a 16k -compression_level 0"),
    ("ogg", "-ar 32000 -q:a 0"),
    ("mov", "-ar 8000 -c:a pcm_mulaw"),
]

# The cases take turns at these. The lengths share no factor with each other, with the three kinds
# of scene or with the seven cases of which one has no drift, so the combinations keep changing.
OVERLAPS_SECONDS = [10, 15, 30, 20]
SIGNAL_TO_NOISE_DB = [0, 5, 0, 10, 20]
MAX_DRIFT_PPM = 300

# What each of two long recordings has to itself.
LONG_LEAD_SECONDS = 60


@dataclass
class Take:
    """The part of a scene that one recording covers, in seconds."""

    start: float
    duration: float


def filtered(sound: Sound, low_hertz: float, high_hertz: float, tilt: float = 0) -> Sound:
    """Without what is outside a band, and falling by `tilt` times 6 dB an octave."""
    length = 1 << len(sound).bit_length()
    # Adding 1 keeps the lowest bin from being divided by.
    hertz = np.fft.rfftfreq(length, 1 / RATE) + 1
    low_cut = 1 + (low_hertz / hertz) ** 8
    high_cut = 1 + (hertz / high_hertz) ** 8
    gain = hertz**-tilt / np.sqrt(low_cut * high_cut)
    return np.fft.irfft(np.fft.rfft(sound, length) * gain)[: len(sound)]


def nonsense_word(random: Random) -> str:
    """One to three syllables, sometimes with a mark that makes the speaker pause."""
    word = ""
    for _ in range(random.integers(1, 4)):
        word += random.choice(list("bdfgklmnprstvz"))
        word += random.choice(list("aeiou"))
    return f"{word}{random.choice(['', '', '', '', ',', '.'])}"


def speech(random: Random, length: int) -> Sound:
    """A synthetic voice that reads nonsense."""
    pitch = random.integers(20, 80)
    words_a_minute = random.integers(130, 200)
    # Four words a second are more than it can say in the time.
    text = " ".join(nonsense_word(random) for _ in range(length // RATE * 4))

    command = f"espeak-ng --stdout -p {pitch} -s {words_a_minute}".split()
    wave = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
    samples = np.frombuffer(wave[WAVE_HEADER_BYTES:], np.int16)
    positions = np.arange(length) * ESPEAK_RATE / RATE
    return np.asarray(np.interp(positions, np.arange(len(samples)), samples))


def plucked_note(random: Random) -> Sound:
    """A second of a note from a pentatonic scale, with a soft noise at its start."""
    semitones = random.choice([0, 2, 4, 7, 9])
    octaves = random.integers(0, 3)
    hertz = 110 * 2 ** (semitones / 12 + octaves)

    time = np.arange(RATE) / RATE
    tone = np.zeros(RATE)
    for harmonic in range(1, 7):
        phase = random.uniform(0, 7)
        tone += np.sin(2 * np.pi * hertz * harmonic * time + phase) / harmonic
    noise = random.normal(0, 0.3, RATE)
    return np.asarray(tone * np.exp(-6 * time) + noise * np.exp(-40 * time))


def music(random: Random, length: int) -> Sound:
    """Notes on a steady beat, which make many offsets look alike."""
    sound = np.zeros(length + RATE)
    beat_seconds = random.uniform(0.15, 0.4)
    for start in np.arange(0, length, beat_seconds * RATE).astype(int):
        sound[start : start + RATE] += plucked_note(random)
    return sound[:length]


def street(random: Random, length: int) -> Sound:
    """Noise that swells and fades, with a knock every two seconds on average."""
    seconds = length // RATE
    levels = random.random(seconds + 2)
    swell = np.interp(np.arange(length) / RATE, np.arange(len(levels)), levels)

    knock = 8 * np.exp(-np.arange(800) / 120)
    for start in random.integers(0, length - len(knock), seconds // 2):
        swell[start : start + len(knock)] += knock
    return filtered(random.normal(size=length) * (0.3 + swell), 60, 7000, 0.5)


SCENES = [speech, music, street]


def room_response(random: Random) -> Sound:
    """Half a second of what a click becomes in a room: itself, one echo, and reverberation."""
    length = RATE // 2
    tail = random.normal(size=length)
    # In this time it falls by 60 dB, which is a factor of e to the 6.9.
    reverberation_seconds = random.uniform(0.1, 0.7)
    tail *= np.exp(-6.9 * np.arange(length) / RATE / reverberation_seconds)
    # The first reflection takes 5 ms.
    tail[: RATE // 200] = 0

    response = tail / np.linalg.norm(tail) * random.uniform(0.2, 1)
    response[0] = 1
    echo_level = random.uniform(0, 0.6)
    response[random.integers(RATE // 50, RATE // 3)] = echo_level
    return np.asarray(response)


def record(random: Random, scene: Sound, take: Take, drift_ppm: float, snr_db: float) -> Sound:
    """What a microphone in a room of its own hears, when its seconds are longer by `drift_ppm`."""
    length = 1 << (len(scene) + RATE).bit_length()
    spectrum = np.fft.rfft(scene, length) * np.fft.rfft(room_response(random), length)
    in_room = np.fft.irfft(spectrum)[: len(scene)]

    low_hertz = random.choice([30, 150, 300])
    high_hertz = random.choice([1500, 3400, 7000])
    heard = filtered(in_room, low_hertz, high_hertz)

    sample_numbers = np.arange(int(take.duration * RATE))
    positions = take.start * RATE + sample_numbers * (1 + drift_ppm / 1e6)
    sound = np.interp(positions, np.arange(len(heard)), heard)

    # The noise is white or pink.
    noise = filtered(random.normal(size=len(sound)), 40, 7500, random.choice([0, 0.5]))
    sound = sound / sound.std() + noise / noise.std() * 10 ** (-snr_db / 20)

    # Its peak is from 30 to 2 dB below full scale.
    peak = 10 ** random.uniform(-1.5, -0.1)
    return np.asarray(sound / np.abs(sound).max() * peak)


def encode(sound: Sound, options: str, path: Path) -> None:
    command = f"ffmpeg -v error -y -f f32le -ar {RATE} -i - {options}".split()
    subprocess.run([*command, str(path)], input=sound.astype("<f4").tobytes(), check=True)


def write_case(folder: Path, seed: int, seconds: float | None) -> dict[str, object]:
    """Writes one pair of recordings, and gives the answer."""
    random = np.random.default_rng(seed)

    # One recording has the lead to itself, and the other the rest.
    overlap: float
    if seconds is None:
        overlap = OVERLAPS_SECONDS[seed % len(OVERLAPS_SECONDS)]
        lead, rest = random.uniform(0, 25, 2)
    else:
        overlap = seconds - LONG_LEAD_SECONDS
        lead = rest = LONG_LEAD_SECONDS
    snr_db = SIGNAL_TO_NOISE_DB[seed % len(SIGNAL_TO_NOISE_DB)]
    drift_ppm = 0 if seed % 7 == 6 else random.uniform(-MAX_DRIFT_PPM, MAX_DRIFT_PPM)

    # Two seconds more leave room for the drift.
    scene_length = int((lead + overlap + rest + 2) * RATE)
    scene = SCENES[seed % len(SCENES)](random, scene_length)
    takes = [Take(0, lead + overlap), Take(lead, overlap + rest)]
    if random.choice([False, True]):
        takes.reverse()

    names = []
    for number, take in enumerate(takes):
        extension, options = CODECS[random.integers(len(CODECS))] if seconds is None else AAC
        name = f"{seed}-{number}.{extension}"
        # Only the second recording drifts.
        sound = record(random, scene, take, drift_ppm * number, snr_db)
        encode(sound, options, folder / name)
        names.append(name)

    return {
        "files": names,
        "offset": takes[1].start - takes[0].start,
        "ppm": drift_ppm,
        "snr": snr_db,
        "overlap": overlap,
    }


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("seconds", type=float, nargs="?")
    arguments = parser.parse_args()

    for seed in range(arguments.count):
        print(json.dumps(write_case(arguments.folder, seed, arguments.seconds)))


if __name__ == "__main__":
    main()
