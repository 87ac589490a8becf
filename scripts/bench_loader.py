"""Measures the CPU time of a shuffled sample in Python, beside torchcodec and PyAV. Prints a Markdown table.

Usage: bench_loader.py FOOTAGE ROUNDS. It writes its clips to the current folder.
"""

import random
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from typing import Any, Protocol

import av
import numpy
import torch
import torchcodec

import syncview

FRAME_COUNT = 240
FRAME_RATE = 30
PICTURE_SIDE = 224
SAMPLES_A_ROUND = 50


@dataclass(frozen=True)
class Case:
    camera_count: int
    keyframe_interval: int
    clip_length: int

    def __str__(self) -> str:
        what = f"{self.camera_count} cameras" if self.clip_length == 1 else f"A clip of {self.clip_length} frames"
        return f"{what}, a keyframe every {self.keyframe_interval}"


CASES = [Case(3, 2, 1), Case(3, 30, 1), Case(1, 30, 8)]


class Contender(Protocol):
    def read(self, first_frame: int) -> object: ...


class Syncview:
    def __init__(self, files: list[str], case: Case) -> None:
        steps = {number: range(case.clip_length) for number in range(len(files))}
        self.episode = syncview.open(files, width=PICTURE_SIDE, height=PICTURE_SIDE, fit="stretch", steps=steps)

    def read(self, first_frame: int) -> object:
        return self.episode[first_frame]


class Torchcodec:
    def __init__(self, files: list[str], case: Case) -> None:
        resizing = [torchcodec.transforms.Resize((PICTURE_SIDE, PICTURE_SIDE))]
        self.decoders = [
            torchcodec.decoders.VideoDecoder(file, num_ffmpeg_threads=1, transforms=resizing) for file in files
        ]
        self.clip_length = case.clip_length

    def read(self, first_frame: int) -> object:
        return [decoder[first_frame : first_frame + self.clip_length] for decoder in self.decoders]


class PyAv:
    def __init__(self, files: list[str], case: Case) -> None:
        self.tracks: list[Any] = [av.open(file).streams.video[0] for file in files]
        for track in self.tracks:
            track.thread_count = 1
        # Keeping one scaler saves making its tables for each frame.
        self.scaler = av.video.reformatter.VideoReformatter()
        self.clip_length = case.clip_length

    def read(self, first_frame: int) -> object:
        return [self.read_clip(track, first_frame) for track in self.tracks]

    def read_clip(self, track: av.VideoStream, first_frame: int) -> object:
        first_stamp = int(first_frame / track.time_base / FRAME_RATE)
        track.container.seek(first_stamp, stream=track)
        wanted = (frame for frame in track.container.decode(track) if frame.pts >= first_stamp)
        scaled = [
            self.scaler.reformat(next(wanted), width=PICTURE_SIDE, height=PICTURE_SIDE, format="rgb24")
            for _ in range(self.clip_length)
        ]
        return numpy.stack([frame.to_ndarray() for frame in scaled])


def make_cameras(footage: str, case: Case) -> list[str]:
    """Each is the footage, mirrored in a way of its own."""
    files = []
    for mirroring in ["null", "hflip", "vflip"][: case.camera_count]:
        file = f"{mirroring}-{case.keyframe_interval}.mp4"
        filters = f"-vf scale=640:480,setsar=1,{mirroring} -frames:v {FRAME_COUNT}"
        encoding = f"-c:v libx264 -preset veryfast -sc_threshold 0 -g {case.keyframe_interval}"
        reading = ["ffmpeg", "-v", "error", "-y", "-r", str(FRAME_RATE), "-i", footage]
        subprocess.run([*reading, *filters.split(), *encoding.split(), file], check=True)
        files.append(file)
    return files


def measure(case: Case, footage: str, round_count: int) -> list[float]:
    """Each contender's median milliseconds a sample. They take turns, with the same requests."""
    files = make_cameras(footage, case)
    contenders: list[Contender] = [Syncview(files, case), Torchcodec(files, case), PyAv(files, case)]
    times: list[list[float]] = [[] for _ in contenders]
    for seed in range(round_count):
        requests = random.Random(seed).sample(range(FRAME_COUNT - case.clip_length), SAMPLES_A_ROUND)
        for contender, own_times in zip(contenders, times, strict=True):
            start = time.process_time()
            for first_frame in requests:
                contender.read(first_frame)
            own_times.append((time.process_time() - start) * 1000 / SAMPLES_A_ROUND)
    return [statistics.median(own_times) for own_times in times]


def main() -> None:
    footage, round_count = sys.argv[1], int(sys.argv[2])
    torch.set_num_threads(1)
    print(f"\ntorchcodec {torchcodec.__version__}, PyAV {av.__version__}\n")
    print("| CPU ms a shuffled sample | syncview | torchcodec | PyAV | Share of the better peer's |")
    print("| --- | --: | --: | --: | --: |")
    for case in CASES:
        ours, *peers = measure(case, footage, round_count)
        print(f"| {case} | {ours:.1f} | {peers[0]:.1f} | {peers[1]:.1f} | {ours / min(peers):.2f} |")


if __name__ == "__main__":
    main()
