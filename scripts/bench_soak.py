"""Watches syncview's resources and latency over a long run on cameras that keep failing. Prints Markdown.

Usage: bench_soak.py MINUTES. Of four RTSP cameras, one is killed every 30 seconds and comes back 5 seconds later.
"""

import json
import signal
import statistics
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO

CAMERA_SCRIPT = Path(__file__).resolve().parent.parent / "tests/python/camera.py"
CAMERA_COUNT = 4
ANY_FREE_PORT = 0

# A round has one outage, and takes half a minute.
SECONDS_BEFORE_OUTAGE = 10
OUTAGE_SECONDS = 5
SECONDS_AFTER_OUTAGE = 15
ROUNDS_PER_MINUTE = 2

# Once a camera has reported its clock, its frames' times are those of their capture, counted from 1970. Only those
# times are as large as this, which is in 2001.
MIN_CAPTURE_TIME_NS = 1e18


@dataclass(frozen=True)
class Camera:
    server: subprocess.Popen[bytes]
    port: int


@dataclass(frozen=True)
class Resources:
    resident_mebibytes: float
    threads: int
    file_descriptors: int


def start_camera(port: int) -> Camera:
    # The camera needs the GObject bindings of the system's Python.
    command = ["/usr/bin/python3", str(CAMERA_SCRIPT), str(port), "--size", "320", "180"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE)
    assert server.stdout
    # The server prints its port once it is listening.
    return Camera(server, port=int(server.stdout.readline()))


def restart_after_outage(camera: Camera) -> Camera:
    """Kills a camera, and after a while starts the one that replaces it on the same port."""
    camera.server.kill()
    camera.server.wait()
    time.sleep(OUTAGE_SECONDS)
    return start_camera(camera.port)


def read_resources(pid: int) -> Resources:
    folder = Path(f"/proc/{pid}")
    status_lines = (folder / "status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in status_lines)
    resident_kibibytes = int(status["VmRSS"].split()[0])
    return Resources(
        resident_mebibytes=resident_kibibytes / 1024,
        threads=int(status["Threads"]),
        file_descriptors=len(list((folder / "fd").iterdir())),
    )


def record_latencies(set_lines: IO[bytes], latencies_ms: list[float]) -> None:
    """For each set that is printed, adds how long ago its newest frame was captured."""
    for line in set_lines:
        slots = json.loads(line)["inputs"]
        fresh_times_ns = [slot["pts_ns"] for slot in slots if slot["state"] == "fresh"]
        newest_ns = max(fresh_times_ns, default=0)
        if newest_ns > MIN_CAPTURE_TIME_NS:
            latencies_ms.append((time.time_ns() - newest_ns) / 1e6)


def soak(cameras: list[Camera], pid: int, round_count: int) -> None:
    """Restarts the cameras in turn. Prints the process's resources after a minute and after each quarter of the run."""
    print()
    print("| Minute | Resident MiB | Threads | File descriptors |")
    print("| --: | --: | --: | --: |")
    rounds_per_quarter = max(round_count // 4, 1)

    for round_number in range(1, round_count + 1):
        index = round_number % len(cameras)
        time.sleep(SECONDS_BEFORE_OUTAGE)
        cameras[index] = restart_after_outage(cameras[index])
        time.sleep(SECONDS_AFTER_OUTAGE)

        if round_number == ROUNDS_PER_MINUTE or round_number % rounds_per_quarter == 0:
            minute = round_number / ROUNDS_PER_MINUTE
            used = read_resources(pid)
            print(f"| {minute:g} | {used.resident_mebibytes:.0f} | {used.threads} | {used.file_descriptors} |")


def interrupt(process: subprocess.Popen[bytes]) -> float:
    """Ends a process as Ctrl-C does, and returns how many seconds that took."""
    process.send_signal(signal.SIGINT)
    interrupted_at = time.monotonic()
    process.wait()
    return time.monotonic() - interrupted_at


def print_latencies(latencies_ms: list[float]) -> None:
    # The list begins with the first percentile.
    percentiles = statistics.quantiles(latencies_ms, n=100)
    p50 = percentiles[49]
    p99 = percentiles[98]
    print(f"\nFrom capture to a set's line, over {len(latencies_ms)} sets: p50 {p50:.0f} ms, p99 {p99:.0f} ms.")


def main() -> None:
    round_count = ROUNDS_PER_MINUTE * int(sys.argv[1])
    cameras = [start_camera(ANY_FREE_PORT) for _ in range(CAMERA_COUNT)]
    urls = [f"rtsp://127.0.0.1:{camera.port}/cam" for camera in cameras]
    syncview = subprocess.Popen(["syncview", "sets", *urls], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert syncview.stdout and syncview.stderr

    latencies_ms: list[float] = []
    threading.Thread(target=record_latencies, args=(syncview.stdout, latencies_ms)).start()
    try:
        soak(cameras, syncview.pid, round_count)
    finally:
        shutdown_seconds = interrupt(syncview)
        for camera in cameras:
            camera.server.kill()

    print_latencies(latencies_ms)
    # syncview's summary of its inputs follows the line that counts the sets.
    messages = syncview.stderr.read().decode()
    summary = messages.rsplit(" sets\n", 1)[-1]
    print(f"Ctrl-C ended it in {shutdown_seconds * 1e3:.0f} ms.\n\n{summary}")


if __name__ == "__main__":
    main()
