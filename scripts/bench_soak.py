"""Four RTSP cameras, of which one is killed every 30 seconds and comes back 5 later: bench_soak.py MINUTES."""

import json
import signal
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

CAMERA = Path(__file__).resolve().parent.parent / "tests/python/camera.py"


def start_camera(port: int) -> tuple[subprocess.Popen[bytes], int]:
    command = ["/usr/bin/python3", str(CAMERA), str(port), "--size", "320", "180"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE)
    assert server.stdout
    return server, int(server.stdout.readline())


def usage(pid: int) -> list[float]:
    """Resident MiB, threads and file descriptors."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    files = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return [int(status["VmRSS"].split()[0]) / 1024, int(status["Threads"]), files]


def main() -> None:
    cameras = [start_camera(0) for _ in range(4)]
    urls = [f"rtsp://127.0.0.1:{port}/cam" for _, port in cameras]
    program = subprocess.Popen(["syncview", "sets", *urls], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    latencies: list[float] = []

    def read() -> None:
        assert program.stdout
        for line in program.stdout:
            # Once a camera has reported, its frames' times are those of their capture, since 1970.
            fresh = [slot["pts_ns"] for slot in json.loads(line)["inputs"] if slot["state"] == "fresh"]
            latencies.extend([(time.time_ns() - max(fresh)) / 1e6] if fresh and max(fresh) > 1e18 else [])

    threading.Thread(target=read).start()
    rounds = 2 * int(sys.argv[1])
    print("\n| Minute | Resident MiB | Threads | File descriptors |\n| --: | --: | --: | --: |")
    try:
        for turn in range(1, rounds + 1):
            server, port = cameras[turn % 4]
            time.sleep(10)
            server.kill()
            server.wait()
            time.sleep(5)
            cameras[turn % 4] = start_camera(port)
            time.sleep(15)
            if turn == 2 or turn % max(rounds // 4, 1) == 0:
                print(f"| {turn / 2:g}", *(f"{count:.0f}" for count in usage(program.pid)), sep=" | ", end=" |\n")
    finally:
        program.send_signal(signal.SIGINT)
        began = time.monotonic()
        program.wait()
        ended = time.monotonic() - began
        for server, _ in cameras:
            server.kill()
    cuts = statistics.quantiles(latencies, n=100)
    print(f"\nFrom capture to a set's line, over {len(latencies)} sets: p50 {cuts[49]:.0f} ms, p99 {cuts[98]:.0f} ms.")
    assert program.stderr
    summary = program.stderr.read().decode().rsplit(" sets\n", 1)[-1]
    print(f"Ctrl-C ended it in {ended * 1e3:.0f} ms.\n\n{summary}")


if __name__ == "__main__":
    main()
