"""Measures the accuracy and cost of aligning by sound, beside audio-offset-finder. Prints Markdown tables.

Usage: bench_offsets.py FINDER_PROGRAM. It writes its recordings to the current folder.
"""

import json
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench_chart import Cost

SOUND_GENERATOR = Path(__file__).resolve().parent.parent / "tests/python/sound.py"
SHOOT_GENERATOR = SOUND_GENERATOR.with_name("shoot.py")
# The generator makes speech, music and street noise in turn.
SCENE_KIND_COUNT = 3
PAIR_COUNT = 60
SECONDS_PER_HOUR = 3600
SHOOT_ROUNDS = 7

# The limits of the accuracy table's columns.
FINE_OFFSET_SECONDS = 0.001
FINE_DRIFT_PPM = 10
COARSE_OFFSET_SECONDS = 0.04

# audio-offset-finder's documentation calls a lower standard score unreliable, so that counts as a refusal here.
MIN_STANDARD_SCORE = 5


@dataclass(frozen=True)
class Alignment:
    """How the second recording of a pair lies against the first."""

    offset_seconds: float
    drift_ppm: float

    def error_from(self, truth: "Alignment") -> "Alignment":
        return Alignment(
            offset_seconds=abs(self.offset_seconds - truth.offset_seconds),
            drift_ppm=abs(self.drift_ppm - truth.drift_ppm),
        )


@dataclass(frozen=True)
class Pair:
    """Two recordings of one scene."""

    first_file: str
    second_file: str
    truth: Alignment


@dataclass(frozen=True)
class Answer:
    # None if the tool refused to align the files.
    alignment: Alignment | None
    cost: Cost


@dataclass(frozen=True)
class Run:
    stdout: str
    cost: Cost


# Aligns the second file with the first.
Tool = Callable[[str, str], Answer]


def measure(command: list[str]) -> Run:
    # A tool may fail because it refuses to answer, which is a result too.
    timed_command = ["/usr/bin/time", "-f", "%U %S %e %M", *command]
    process = subprocess.run(timed_command, capture_output=True, text=True, check=False)

    time_report = process.stderr.splitlines()[-1]
    user_seconds, system_seconds, wall_seconds, peak_kibibytes = map(float, time_report.split())
    return Run(process.stdout, Cost(user_seconds + system_seconds, wall_seconds, peak_kibibytes / 1024))


def align_with_syncview(first_file: str, second_file: str) -> Answer:
    run = measure(["syncview", "offsets", "--by", "audio", "--json", first_file, second_file])
    second_input = json.loads(run.stdout)["inputs"][1] if run.stdout else None
    if not second_input:
        return Answer(None, run.cost)
    return Answer(Alignment(second_input["offset_ns"] / 1e9, second_input["drift_ppm"]), run.cost)


def align_with_finder(program: str, first_file: str, second_file: str) -> Answer:
    run = measure([program, "--find-offset-of", second_file, "--within", first_file])
    # It prints the offset and then the standard score, each after a colon. It does not estimate drift.
    numbers = [float(number) for number in re.findall(r": (-?[\d.]+)", run.stdout)]
    if not numbers or numbers[1] < MIN_STANDARD_SCORE:
        return Answer(None, run.cost)
    return Answer(Alignment(offset_seconds=numbers[0], drift_ppm=0), run.cost)


def make_pairs(count: int, seconds: int | None = None) -> list[Pair]:
    """Writes pairs of recordings. Without `seconds`, the generator chooses their lengths."""
    command = [sys.executable, str(SOUND_GENERATOR), ".", str(count)]
    if seconds is not None:
        command.append(str(seconds))
    process = subprocess.run(command, capture_output=True, check=True)

    pairs = []
    for line in process.stdout.splitlines():
        description = json.loads(line)
        first_file, second_file = description["files"]
        pairs.append(Pair(first_file, second_file, Alignment(description["offset"], description["ppm"])))
    return pairs


def count_unrelated_answers(tool: Tool, pairs: list[Pair]) -> int:
    """How often a tool aligns recordings of two different scenes, which it should refuse to do."""
    count = 0
    for index, pair in enumerate(pairs):
        # The other scene is of the same kind, which is the harder case.
        other_pair = pairs[index - SCENE_KIND_COUNT]
        if tool(other_pair.first_file, pair.second_file).alignment is not None:
            count += 1
    return count


def print_accuracy_row(name: str, tool: Tool, pairs: list[Pair]) -> None:
    errors = []
    for pair in pairs:
        alignment = tool(pair.first_file, pair.second_file).alignment
        if alignment is not None:
            errors.append(alignment.error_from(pair.truth))

    fine = [error for error in errors if error.offset_seconds < FINE_OFFSET_SECONDS]
    fine_with_drift = [error for error in fine if error.drift_ppm < FINE_DRIFT_PPM]
    coarse = [error for error in errors if error.offset_seconds < COARSE_OFFSET_SECONDS]
    further_off = len(errors) - len(coarse)
    refused = len(pairs) - len(errors)
    unrelated = count_unrelated_answers(tool, pairs)
    print(
        f"| {name} | {len(fine)} | {len(fine_with_drift)} | {len(coarse)} | {further_off} | {refused} | {unrelated} |"
    )


def print_accuracy_table(tools: dict[str, Tool]) -> None:
    pairs = make_pairs(PAIR_COUNT)
    print()
    print(
        f"| Of {PAIR_COUNT} pairs | Within 1 ms | And 10 ppm | Within 40 ms | Further off | Refused "
        "| Unrelated, answered |"
    )
    print("| --- | --: | --: | --: | --: | --: | --: |")
    for name, tool in tools.items():
        print_accuracy_row(name, tool, pairs)


def cost_cells(cost: Cost) -> str:
    return f"{cost.cpu_seconds:.1f} | {cost.wall_seconds:.1f} | {cost.peak_mebibytes:.0f}"


def error_cell(alignment: Alignment | None, truth: Alignment) -> str:
    if alignment is None:
        return "refused"
    error = alignment.error_from(truth)
    return f"{error.offset_seconds * 1e3:.2f} ms, {error.drift_ppm:.2f} ppm"


def print_cost_table(tools: dict[str, Tool]) -> None:
    [pair] = make_pairs(1, seconds=SECONDS_PER_HOUR)
    print()
    print("| Two recordings of an hour | CPU s | Wall s | Peak MiB | Error |")
    print("| --- | --: | --: | --: | --- |")

    decode_command = f"ffmpeg -nostdin -v error -i {pair.first_file} -i {pair.second_file} -map 0 -map 1 -f null -"
    decoding = measure(decode_command.split())
    print(f"| Decoding alone (FFmpeg) | {cost_cells(decoding.cost)} | |")

    for name, tool in tools.items():
        answer = tool(pair.first_file, pair.second_file)
        print(f"| {name} | {cost_cells(answer.cost)} | {error_cell(answer.alignment, pair.truth)} |")


def clip_starts(report: str) -> dict[str, float | None]:
    """When each clip begins by the first camera's clock, from the JSON of `offsets`. None for one that has no place."""
    starts: dict[str, float | None] = {}
    for camera in json.loads(report)["inputs"]:
        stretch = 1 + camera["drift_ppm"] / 1e6
        for clip in camera.get("clips", []):
            starts[clip["path"]] = (camera["offset_ns"] + clip["start_ns"] * stretch) / 1e9 if clip["placed"] else None
    return starts


def shoot_error_cell(report: str, truth: dict[str, float | None]) -> str:
    origin = truth["a/0.mp4"] or 0
    errors = []
    for name, start in clip_starts(report).items():
        true_start = truth[name]
        if (start is None) != (true_start is None):
            return f"{name} is wrongly placed or left out"
        if start is not None and true_start is not None:
            errors.append(abs(start + origin - true_start))
    return f"{max(errors) * 1e3:.2f} ms"


def print_shoot_table() -> None:
    generator = [sys.executable, str(SHOOT_GENERATOR), ".", str(SECONDS_PER_HOUR)]
    truth = json.loads(subprocess.run(generator, capture_output=True, check=True).stdout)
    print()
    print("| A shoot of an hour | CPU time, as a multiple of decoding | Lowest and highest | Peak MiB | Worst error |")
    print("| --- | --: | --: | --: | --- |")

    for title, paths in [("Cameras and a recorder", ["a", "b", "c", "recorder.m4a"]), ("Cameras", ["a", "b", "c"])]:
        files = [name for name in truth if Path(name).parts[0] in paths]
        ratios = []
        for _ in range(SHOOT_ROUNDS):
            # One FFmpeg for all the files would take longer than these do together.
            decoding = [measure(f"ffmpeg -nostdin -v error -i {name} -vn -f null -".split()) for name in files]
            run = measure(["syncview", "offsets", "--by", "audio", "--json", *paths])
            ratios.append(run.cost.cpu_seconds / sum(each.cost.cpu_seconds for each in decoding))
        ratio_cells = f"{statistics.median(ratios):.2f} | {min(ratios):.2f}, {max(ratios):.2f}"
        print(f"| {title} | {ratio_cells} | {run.cost.peak_mebibytes:.0f} | {shoot_error_cell(run.stdout, truth)} |")


def main() -> None:
    finder_program = sys.argv[1]
    tools: dict[str, Tool] = {
        "syncview": align_with_syncview,
        "audio-offset-finder": partial(align_with_finder, finder_program),
    }
    print_accuracy_table(tools)
    print_cost_table(tools)
    print_shoot_table()


if __name__ == "__main__":
    main()
