"""syncview beside its peers: bench_peers.py OPENCV_PYTHON CHART.svg [COUNT...], in a folder that has a.mp4.

Prints Markdown tables. The contenders take turns, so that a change in the machine's speed falls on all alike.
"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench_chart import Figures, Results, chart

FLOOR = "Decoding alone (FFmpeg)"
FFMPEG = "ffmpeg -nostdin -v error"
DECODE = "filesrc location=a.mp4 ! qtdemux ! h264parse ! avdec_h264 ! queue"


def floor(count: int) -> str:
    return f"{FFMPEG} {'-i a.mp4 ' * count} {' '.join(f'-map {n}' for n in range(count))} -f null -"


def pictures(count: int) -> dict[str, str]:
    """Two inputs side by side at their own size, or more in a grid of 1920x1080."""
    columns = 2 if count == 2 else math.isqrt(count)
    width, height = (1920, 1080) if count == 2 else (1920 // columns, 1080 // columns & ~1)
    canvas = (width * columns, height * count // columns)
    places = list(enumerate((n % columns * width, n // columns * height) for n in range(count)))
    syncview = f"syncview {'a.mp4 ' * count} --size {canvas[0]}x{canvas[1]} --discard --backend"
    scales = "".join(f"[{n}]scale={width}:{height}:flags=bilinear[v{n}];" for n, _ in places)
    stack = "".join(f"[v{n}]" for n, _ in places) + f"xstack=grid={columns}x{count // columns}"
    pads = " ".join(f"sink_{n}::{key}" for n, (x, y) in places for key in (f"xpos={x}", f"ypos={y}"))
    pads += "".join(f" sink_{n}::width={width} sink_{n}::height={height}" for n, _ in places)

    def mixer(element: str, pixels: str = "I420", before: str = "") -> str:
        branches = " ".join(f"{DECODE} {before.format(x=-x, y=-y)} ! m.sink_{n}" for n, (x, y) in places)
        return f"gst-launch-1.0 {element} ! video/x-raw,format={pixels} ! fakesink {branches}"

    settings = f"name=m background=black {pads}"
    boxed = f"! videoscale ! video/x-raw,width={width},height={height} ! videobox border-alpha=0 left={{x}} top={{y}}"
    boxed += " ! video/x-raw,format=AYUV"
    return {
        FLOOR: floor(count),
        "syncview": f"{syncview} cpu",
        "FFmpeg": f"{FFMPEG} {'-i a.mp4 ' * count} -lavfi {'hstack' if count == 2 else scales + stack} -f null -",
        "Decoding alone (GStreamer)": "gst-launch-1.0 " + f"{DECODE} ! fakesink " * count,
        "syncalign": "gst-launch-1.0 syncalign name=m "
        + " ".join(f"{DECODE} ! m.sink_{n} m.src_{n} ! fakesink" for n, _ in places),
        "synccompositor": mixer(f"synccompositor backend=cpu {settings}"),
        "compositor": mixer(f"compositor {settings}"),
        "synccompositor to BGRA": mixer(f"synccompositor backend=cpu {settings}", "BGRA"),
        "compositor to BGRA": mixer(f"compositor {settings}", "BGRA"),
        "videobox and videomixer": mixer("videomixer name=m background=black ! videoconvert", before=boxed),
        "syncview, shaders": f"{syncview} gpu",
        "glvideomixer": mixer(f"glvideomixer {settings} ! glcolorconvert ! gldownload", "RGBA"),
    }


def tensors(count: int, python: str) -> dict[str, str]:
    letterbox = "scale=640:360:flags=bilinear,pad=640:640:0:140,format=gbrpf32le"
    graph = ";".join(f"[{n}]{letterbox}[v{n}]" for n in range(count))
    maps = " ".join(f"-map [v{n}]" for n in range(count))
    return {
        FLOOR: floor(count),
        "syncview": f"syncview tensors {'a.mp4 ' * count} --size 640x640 --backend cpu --discard",
        "FFmpeg": f"{FFMPEG} {'-i a.mp4 ' * count} -lavfi {graph} {maps} -f null -",
        "OpenCV": f"{python} {Path(__file__).with_name('bench_opencv.py')} {'a.mp4 ' * count}",
    }


def run(command: str) -> Figures:
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        process = subprocess.Popen(command.split(), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            log.seek(0)
            sys.exit(f"{command}\n{log.read().decode(errors='replace')}")
    return Figures(usage.ru_utime + usage.ru_stime, time.perf_counter() - began, usage.ru_maxrss / 1024)


def measure(commands: dict[str, str], count: int) -> dict[str, Figures]:
    rounds = int(os.environ.get("ROUNDS", 5 if count < 16 else 1))
    runs = [{name: run(command) for name, command in commands.items()} for _ in range(rounds)]
    return {name: Figures(*map(statistics.median, zip(*(it[name] for it in runs), strict=True))) for name in commands}


def table(title: str, results: Results) -> None:
    print(f"\n| {title} | {' | '.join(f'{count} inputs' for count in results)} |\n| --- |{' --: |' * len(results)}")
    for name in next(iter(results.values())):
        figures = [column[name] for column in results.values()]
        cells = [
            f"{it.cpu:.{2 - (it.cpu >= 10)}f} / {it.wall:.{2 - (it.wall >= 10)}f} / {it.mebibytes:.0f}"
            for it in figures
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main(python: str, picture: str, *given: str) -> None:
    counts, jobs = [int(count) for count in given] or [2, 4, 16, 64], {}
    # The first run of GStreamer builds its registry.
    run("gst-inspect-1.0 syncview")
    for title, commands in [("Pictures", pictures), ("Tensors", lambda count: tensors(count, python))]:
        jobs[title] = {count: measure(commands(count), count) for count in counts}
        table(title, jobs[title])
    Path(picture).write_text(chart(jobs))


if __name__ == "__main__":
    main(*sys.argv[1:])
