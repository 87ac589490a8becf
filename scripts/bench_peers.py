"""Measures syncview beside its peers. Prints Markdown tables and draws a chart.

Usage: bench_peers.py OPENCV_PYTHON CHART.svg [INPUT_COUNT...], in a folder that has the 1080p clip a.mp4.
ROUNDS in the environment says how many times to run each command.
"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench_chart import Cost, Results, contenders, draw_chart

DEFAULT_INPUT_COUNTS = [2, 4, 16, 64]
DEFAULT_ROUNDS = 5
# With this many inputs or more a run is slow, so the default is one round.
MANY_INPUTS = 16

CLIP = "a.mp4"
CLIP_WIDTH = 1920
CLIP_HEIGHT = 1080

BASELINE = "Decoding alone (FFmpeg)"
GST_DECODE = f"filesrc location={CLIP} ! qtdemux ! h264parse ! avdec_h264 ! queue"

# Command lines by the contender's name. They are split at spaces, and no shell reads them.
Commands = dict[str, str]


@dataclass(frozen=True)
class Tile:
    """Where an input goes in the combined picture."""

    input: int
    x: int
    y: int


@dataclass(frozen=True)
class Grid:
    columns: int
    rows: int
    tile_width: int
    tile_height: int
    tiles: list[Tile]


def make_grid(input_count: int) -> Grid:
    """Two inputs go side by side at their own size. More, a square number of them, share the size of one."""
    if input_count == 2:
        columns = 2
        width = CLIP_WIDTH
        height = CLIP_HEIGHT
    else:
        columns = math.isqrt(input_count)
        width = CLIP_WIDTH // columns
        height = CLIP_HEIGHT // columns
        # 4:2:0 pictures need an even height.
        height -= height % 2

    tiles = [Tile(index, x=index % columns * width, y=index // columns * height) for index in range(input_count)]
    return Grid(columns, input_count // columns, width, height, tiles)


def repeat(words: str, count: int) -> str:
    return " ".join([words] * count)


def ffmpeg_command(input_count: int, options: str) -> str:
    """Runs FFmpeg on copies of the clip, and discards its output."""
    inputs = repeat(f"-i {CLIP}", input_count)
    return f"ffmpeg -nostdin -v error {inputs} {options} -f null -"


def ffmpeg_decode_command(input_count: int) -> str:
    maps = " ".join(f"-map {index}" for index in range(input_count))
    return ffmpeg_command(input_count, maps)


def ffmpeg_stack_command(grid: Grid) -> str:
    input_count = len(grid.tiles)
    if input_count == 2:
        return ffmpeg_command(input_count, "-lavfi hstack")

    scale = f"scale={grid.tile_width}:{grid.tile_height}:flags=bilinear"
    scalers = "".join(f"[{tile.input}]{scale}[v{tile.input}];" for tile in grid.tiles)
    scaled_inputs = "".join(f"[v{tile.input}]" for tile in grid.tiles)
    return ffmpeg_command(input_count, f"-lavfi {scalers}{scaled_inputs}xstack=grid={grid.columns}x{grid.rows}")


def syncalign_command(grid: Grid) -> str:
    branches = [f"{GST_DECODE} ! m.sink_{tile.input} m.src_{tile.input} ! fakesink" for tile in grid.tiles]
    return f"gst-launch-1.0 syncalign name=m {' '.join(branches)}"


def mixer_settings(grid: Grid) -> str:
    """The properties that name a GStreamer mixer `m` and make it lay its inputs out in the grid."""
    settings = ["name=m", "background=black"]
    for tile in grid.tiles:
        settings.append(f"sink_{tile.input}::xpos={tile.x} sink_{tile.input}::ypos={tile.y}")
    for tile in grid.tiles:
        settings.append(f"sink_{tile.input}::width={grid.tile_width} sink_{tile.input}::height={grid.tile_height}")
    return " ".join(settings)


def mixer_command(grid: Grid, mixer: str, pixel_format: str) -> str:
    """`mixer` is the part of the pipeline that begins with the element named `m`."""
    branches = [f"{GST_DECODE} ! m.sink_{tile.input}" for tile in grid.tiles]
    return f"gst-launch-1.0 {mixer} ! video/x-raw,format={pixel_format} ! fakesink {' '.join(branches)}"


def videomixer_command(grid: Grid) -> str:
    """Each branch scales its own picture, and moves it into place with a transparent border."""
    scale = f"videoscale ! video/x-raw,width={grid.tile_width},height={grid.tile_height}"
    branches = []
    for tile in grid.tiles:
        # To videobox, a negative crop is a border.
        border = f"videobox border-alpha=0 left={-tile.x} top={-tile.y} ! video/x-raw,format=AYUV"
        branches.append(f"{GST_DECODE} ! {scale} ! {border} ! m.sink_{tile.input}")

    mixer = "videomixer name=m background=black ! videoconvert"
    return f"gst-launch-1.0 {mixer} ! video/x-raw,format=I420 ! fakesink {' '.join(branches)}"


def picture_commands(input_count: int) -> Commands:
    """Commands that combine the inputs into one picture."""
    grid = make_grid(input_count)
    canvas_width = grid.tile_width * grid.columns
    canvas_height = grid.tile_height * input_count // grid.columns
    syncview = f"syncview {repeat(CLIP, input_count)} --size {canvas_width}x{canvas_height} --discard"

    settings = mixer_settings(grid)
    synccompositor = f"synccompositor backend=cpu {settings}"
    compositor = f"compositor {settings}"
    glvideomixer = f"glvideomixer {settings} ! glcolorconvert ! gldownload"
    return {
        BASELINE: ffmpeg_decode_command(input_count),
        "syncview": f"{syncview} --backend cpu",
        "FFmpeg": ffmpeg_stack_command(grid),
        "Decoding alone (GStreamer)": "gst-launch-1.0 " + repeat(f"{GST_DECODE} ! fakesink", input_count),
        "syncalign": syncalign_command(grid),
        "synccompositor": mixer_command(grid, synccompositor, "I420"),
        "compositor": mixer_command(grid, compositor, "I420"),
        "synccompositor to BGRA": mixer_command(grid, synccompositor, "BGRA"),
        "compositor to BGRA": mixer_command(grid, compositor, "BGRA"),
        "videobox and videomixer": videomixer_command(grid),
        "syncview, shaders": f"{syncview} --backend gpu",
        "glvideomixer": mixer_command(grid, glvideomixer, "RGBA"),
    }


def tensor_commands(opencv_python: str, input_count: int) -> Commands:
    """Commands that letterbox every input to 640x640 RGB floats."""
    clips = repeat(CLIP, input_count)
    letterbox = "scale=640:360:flags=bilinear,pad=640:640:0:140,format=gbrpf32le"
    graph = ";".join(f"[{index}]{letterbox}[v{index}]" for index in range(input_count))
    maps = " ".join(f"-map [v{index}]" for index in range(input_count))
    opencv_script = Path(__file__).with_name("bench_opencv.py")
    return {
        BASELINE: ffmpeg_decode_command(input_count),
        "syncview": f"syncview tensors {clips} --size 640x640 --backend cpu --discard",
        "FFmpeg": ffmpeg_command(input_count, f"-lavfi {graph} {maps}"),
        "OpenCV": f"{opencv_python} {opencv_script} {clips}",
    }


def run(command: str) -> Cost:
    """Runs a command once. If it fails, exits with what it printed."""
    with tempfile.TemporaryFile() as log:
        started_at = time.perf_counter()
        process = subprocess.Popen(command.split(), stdout=log, stderr=log)
        # Unlike `Popen.wait`, this also returns the resources that the process used.
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            log.seek(0)
            sys.exit(f"{command}\n{log.read().decode(errors='replace')}")
    return Cost(
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        wall_seconds=time.perf_counter() - started_at,
        peak_mebibytes=usage.ru_maxrss / 1024,
    )


def median_cost(costs: list[Cost]) -> Cost:
    return Cost(
        cpu_seconds=statistics.median(cost.cpu_seconds for cost in costs),
        wall_seconds=statistics.median(cost.wall_seconds for cost in costs),
        peak_mebibytes=statistics.median(cost.peak_mebibytes for cost in costs),
    )


def measure(commands: Commands, input_count: int) -> dict[str, Cost]:
    """Each contender's median cost."""
    default_rounds = DEFAULT_ROUNDS if input_count < MANY_INPUTS else 1
    rounds = int(os.environ.get("ROUNDS", default_rounds))

    # The contenders take turns, so that a change in the machine's speed affects them all alike.
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            costs[name].append(run(command))
    return {name: median_cost(costs[name]) for name in commands}


def format_seconds(seconds: float) -> str:
    return f"{seconds:.2f}" if seconds < 10 else f"{seconds:.1f}"


def format_cost(cost: Cost) -> str:
    return f"{format_seconds(cost.cpu_seconds)} / {format_seconds(cost.wall_seconds)} / {cost.peak_mebibytes:.0f}"


def print_table(title: str, results: Results) -> None:
    headings = [f"{input_count} inputs" for input_count in results]
    print()
    print(f"| {title} | {' | '.join(headings)} |")
    print("| --- |" + " --: |" * len(headings))
    for name in contenders(results):
        cells = [format_cost(costs[name]) for costs in results.values()]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main(opencv_python: str, chart_path: str, *given_counts: str) -> None:
    input_counts = [int(count) for count in given_counts] or DEFAULT_INPUT_COUNTS
    jobs: dict[str, Callable[[int], Commands]] = {
        "Pictures": picture_commands,
        "Tensors": partial(tensor_commands, opencv_python),
    }

    # The first run of GStreamer builds its registry, which no contender should pay for.
    run("gst-inspect-1.0 syncview")

    results: dict[str, Results] = {}
    for title, make_commands in jobs.items():
        results[title] = {count: measure(make_commands(count), count) for count in input_counts}
        print_table(title, results[title])
    Path(chart_path).write_text(draw_chart(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
