"""Measures how smoothly the viewer plays two inputs, by watching the screen. Prints Markdown.

Usage: bench_viewer.py CLIP [OPTION...]. The clip has 30 frames a second, and the middle row of each
frame differs from that of the frame before. The options go to the viewer.
"""

import mmap
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

SCREEN_WIDTH = 1920
SCREEN_HEIGHT = 1080
BYTES_PER_PIXEL = 4
# The controls under the picture, with two inputs.
BAR_HEIGHT = 140

POLL_SECONDS = 0.004
# A screen that has not changed for this long shows the last set.
STILL_SECONDS = 2.0


@dataclass(frozen=True)
class Case:
    layout: str
    fills_screen: bool


CASES = [
    Case("row", fills_screen=False),
    Case("row", fills_screen=True),
    Case("wipe", fills_screen=True),
    Case("blend", fills_screen=True),
    Case("diff", fills_screen=True),
]


@dataclass(frozen=True)
class Display:
    server: subprocess.Popen[bytes]
    # The screen, which the server keeps in a file in XWD format.
    memory: mmap.mmap

    def row(self, y: int) -> bytes:
        row_bytes = SCREEN_WIDTH * BYTES_PER_PIXEL
        # The pixels come last, after a header and a table of colours.
        start = len(self.memory) - (SCREEN_HEIGHT - y) * row_bytes
        return self.memory[start : start + row_bytes]


@contextmanager
def running(
    command: list[str], stdout: int = subprocess.DEVNULL, stderr: int = subprocess.DEVNULL
) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdout=stdout, stderr=stderr) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def private_display() -> Iterator[Display]:
    """Starts an X server, and sets DISPLAY."""
    # A file on a disk would be written out again and again.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        screen = f"{SCREEN_WIDTH}x{SCREEN_HEIGHT}x24"
        options = f"-displayfd 1 -nolisten tcp -noreset -screen 0 {screen} -fbdir {folder}"
        with running(["Xvfb", *options.split()], stdout=subprocess.PIPE) as server:
            assert server.stdout
            os.environ["DISPLAY"] = f":{int(server.stdout.readline())}"
            with Path(folder, "Xvfb_screen0").open("rb") as file:
                yield Display(server, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))


def xdotool(words: str) -> str:
    return subprocess.check_output(["xdotool", *words.split()], text=True, timeout=30)


def frame_count(clip: str) -> int:
    options = "-v error -select_streams v -count_packets -show_entries stream=nb_read_packets"
    return int(subprocess.check_output(["ffprobe", *options.split(), "-of", "csv=p=0", clip]))


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    # The name is in brackets. User and system time are the twelfth and thirteenth fields after it.
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def prepare_window(case: Case) -> tuple[int, int]:
    """Pauses the viewer on its first set, and returns the window's width and height."""
    window = xdotool("search --sync --onlyvisible --name syncview").strip()
    xdotool(f"windowmove {window} 0 0 windowfocus --sync {window} key period Home")
    if case.fills_screen:
        # Without a window manager, a program cannot ask for the full screen itself.
        xdotool(f"windowsize --sync {window} {SCREEN_WIDTH} {SCREEN_HEIGHT}")
    time.sleep(STILL_SECONDS)

    lines = xdotool(f"getwindowgeometry --shell {window}").split()
    geometry = dict(line.split("=") for line in lines)
    return int(geometry["WIDTH"]), int(geometry["HEIGHT"])


def play_and_watch(display: Display, y: int) -> list[float]:
    """Plays to the end, and returns each time at which a row of the screen changed."""
    shown = display.row(y)
    change_times = []
    with running(["xdotool", "key", "space"]):
        changed_at = time.monotonic()
        while time.monotonic() - changed_at < STILL_SECONDS:
            time.sleep(POLL_SECONDS)
            row = display.row(y)
            # A row that is read while the server writes it must not count as a picture of its own.
            if row != shown and row == display.row(y):
                shown = row
                changed_at = time.monotonic()
                change_times.append(changed_at)
    return change_times


def measure(display: Display, case: Case, clip: str, options: list[str]) -> str:
    """Plays the clip against itself, and returns a row of the table."""
    # Without the offset a diff would be black. It also takes the first frame off the second input.
    command = ["syncview", clip, clip, "--offset", "1=-1f", "--layout", case.layout, *options]
    with running(command, stderr=subprocess.PIPE) as viewer:
        width, height = prepare_window(case)
        cpu_before = cpu_seconds(viewer) + cpu_seconds(display.server)
        change_times = play_and_watch(display, (height - BAR_HEIGHT) // 2)
        cpu_used = cpu_seconds(viewer) + cpu_seconds(display.server) - cpu_before

        viewer.send_signal(signal.SIGINT)
        summary = viewer.communicate()[1].decode()
    counted = re.search(r"(\d+) sets? dropped", summary)
    if not counted or len(change_times) < 2:
        sys.exit(f"the viewer did not play: {summary}")

    # The first set was on the screen already.
    due = frame_count(clip) - 1
    missed = due - len(change_times)
    seconds = change_times[-1] - change_times[0]
    rate = (len(change_times) - 1) / seconds
    return (
        f"| {case.layout}, {width}x{height} | {rate:.1f} | {missed} ({missed / due:.1%}) "
        f"| {counted[1]} | {cpu_used / seconds:.2f} |"
    )


def main() -> None:
    clip, *options = sys.argv[1:]
    print("\n| Layout and window | Sets a second | Never seen | Counted as dropped | Cores busy |")
    print("| --- | --: | --: | --: | --: |")
    with private_display() as display:
        for case in CASES:
            print(measure(display, case, clip, options), flush=True)


if __name__ == "__main__":
    main()
