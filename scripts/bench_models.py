"""Measures what `infer` costs beyond decoding and its model, and what a window costs. Prints a Markdown table.

Usage: bench_models.py VIDEO ROUNDS. It writes its models to the current folder.
"""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy
import onnx

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/python"))
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
import resnet

CAMERA_COUNT = 2
SET_COUNT = 300
CLIP_LENGTH = 16

# It reads one number of each clip, so that all the cost is in making them.
GLANCE = """<ir_version: 8, opset_import: ["" : 17]> glance (float[n,t,3,224,224] x) => (float[n,1,1,1,1] y) {
    starts = Constant<value=int64[4] {0, 0, 0, 0}>()
    ends = Constant<value=int64[4] {1, 1, 1, 1}>()
    axes = Constant<value=int64[4] {1, 2, 3, 4}>()
    y = Slice(x, starts, ends, axes)
}"""


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def decoding(video: str) -> float:
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", video, "-frames:v", str(SET_COUNT), "-f", "null", "-"]
    return sum(cpu_seconds(command) for _ in range(CAMERA_COUNT))


def model_alone(path: str) -> float:
    """With the threads that syncview gives it, on one set at a time."""
    batch = numpy.random.default_rng(0).random((CAMERA_COUNT, 3, resnet.SIDE, resnet.SIDE), numpy.float32)
    began = time.process_time()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    for _ in range(SET_COUNT):
        session.run(None, {session.get_inputs()[0].name: batch})
    return time.process_time() - began


def infer(video: str, model: str, *options: str) -> float:
    inputs = [video] * CAMERA_COUNT
    job = ["--model", model, "--duration", f"{SET_COUNT}f", "--backend", "cpu", "--discard"]
    return cpu_seconds(["syncview", "infer", *inputs, *job, *options])


def steps(length: int) -> list[str]:
    return [f"--steps={camera}={1 - length}..1" for camera in range(CAMERA_COUNT)]


def main() -> None:
    video, rounds = sys.argv[1], int(sys.argv[2])
    resnet.export(resnet.pretrained_weights(), "resnet18.onnx")
    resnet.export(resnet.random_weights(), "narrow.onnx")
    onnx.save(onnx.parser.parse_model(GLANCE), "glance.onnx")

    jobs: dict[str, Callable[[], float]] = {
        "FFmpeg, decoding alone": lambda: decoding(video),
        "ResNet-18 alone": lambda: model_alone("resnet18.onnx"),
        "`infer` with ResNet-18": lambda: infer(video, "resnet18.onnx"),
        "A narrow ResNet alone": lambda: model_alone("narrow.onnx"),
        "`infer` with the narrow one": lambda: infer(video, "narrow.onnx"),
        "The same with `--batch-sets 1`": lambda: infer(video, "narrow.onnx", "--batch-sets", "1"),
        "Windows of one frame": lambda: infer(video, "glance.onnx", *steps(1)),
        f"Windows of {CLIP_LENGTH} frames": lambda: infer(video, "glance.onnx", *steps(CLIP_LENGTH)),
    }
    # The jobs take turns, so that a busy moment does not fall on one of them alone.
    runs = [{name: job() for name, job in jobs.items()} for _ in range(rounds)]

    print(f"\n| {SET_COUNT} sets of {CAMERA_COUNT} cameras, to 224x224 | CPU s |\n| --- | --: |")
    for name in jobs:
        print(f"| {name} | {statistics.median(run[name] for run in runs):.2f} |")


if __name__ == "__main__":
    main()
