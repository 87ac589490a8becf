"""Accuracy and time of aligning by sound, beside audio-offset-finder: bench_offsets.py FINDER_PROGRAM."""

import json
import re
import subprocess
import sys
from pathlib import Path

MAKER = Path(__file__).resolve().parent.parent / "tests/python/sound.py"


def measure(command: list[str]) -> tuple[str, str]:
    """What a command prints, and its CPU time, wall time and peak memory as cells of a table."""
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %e %M", *command], capture_output=True, text=True, check=False)
    user, system, wall, memory = map(float, done.stderr.splitlines()[-1].split())
    return done.stdout, f"{user + system:.1f} | {wall:.1f} | {memory / 1024:.0f}"


def ours(files: list[str]) -> tuple[float | None, float, str]:
    printed, cost = measure(["syncview", "offsets", "--by", "audio", "--json", *files])
    found = json.loads(printed)["inputs"][1] if printed else None
    return (found["offset_ns"] / 1e9, found["drift_ppm"], cost) if found else (None, 0, cost)


def theirs(files: list[str]) -> tuple[float | None, float, str]:
    """Its documentation calls a standard score below 5 unreliable, which counts as a refusal here."""
    printed, cost = measure([sys.argv[1], "--find-offset-of", files[1], "--within", files[0]])
    numbers = [float(number) for number in re.findall(r": (-?[\d.]+)", printed)]
    return (numbers[0] if numbers and numbers[1] >= 5 else None), 0, cost


def make(*arguments: str) -> list[tuple[list[str], float, float]]:
    printed = subprocess.run([sys.executable, MAKER, ".", *arguments], capture_output=True, check=True).stdout
    return [(case["files"], case["offset"], case["ppm"]) for case in map(json.loads, printed.splitlines())]


def main() -> None:
    tools = {"syncview": ours, "audio-offset-finder": theirs}
    cases = make("60")
    print("\n| Of 60 pairs | Within 1 ms | And 10 ppm | Within 40 ms | Further off | Refused | Unrelated, answered |")
    print("| --- | --: | --: | --: | --: | --: | --: |")
    for name, tool in tools.items():
        answers = [(*tool(files)[:2], offset, ppm) for files, offset, ppm in cases]
        errors = [(abs(got - offset), abs(drift - ppm)) for got, drift, offset, ppm in answers if got is not None]
        limits = [(0.001, 1e9), (0.001, 10), (0.04, 1e9)]
        counts = [sum(offset < most and drift < ppm for offset, drift in errors) for most, ppm in limits]
        guesses = sum(tool([cases[n - 3][0][0], cases[n][0][1]])[0] is not None for n in range(len(cases)))
        print(f"| {name}", *counts, len(errors) - counts[2], len(cases) - len(errors), f"{guesses} |", sep=" | ")

    [(files, offset, ppm)] = make("1", "3600")
    print("\n| Two recordings of an hour | CPU s | Wall s | Peak MiB | Error |\n| --- | --: | --: | --: | --- |")
    decoding = f"ffmpeg -nostdin -v error -i {files[0]} -i {files[1]} -map 0 -map 1 -f null -"
    print(f"| Decoding alone (FFmpeg) | {measure(decoding.split())[1]} | |")
    for name, tool in tools.items():
        got, drift, cost = tool(files)
        error = "refused" if got is None else f"{abs(got - offset) * 1e3:.2f} ms, {abs(drift - ppm):.2f} ppm"
        print(f"| {name} | {cost} | {error} |")


if __name__ == "__main__":
    main()
