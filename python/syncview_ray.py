"""Runs the shards of syncview jobs as Ray tasks, and merges each job's when they are done.

The manifest has a line of JSON for each recording:

    {"output": "out/a.jsonl", "shards": 8, "arguments": ["infer", "a.mp4", "--model", "net.onnx"]}

Every node needs syncview, and the same files under the same paths. Running it again resumes what
is unfinished.
"""

import argparse
import ctypes
import json
import math
import os
import signal
import site
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

# Ray reads its environment when it is imported, so that waits until the options are known.
if TYPE_CHECKING:
    import ray

# The exit statuses of syncview, which are also those of this launcher.
DONE = 0
FAILED = 1
USAGE = 2
SOME_SETS_FAILED = 3

COMMANDS = ("sets", "tensors", "infer")
LOCAL = "local"
# From <linux/prctl.h>.
PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Outcome:
    """How a run of syncview has ended."""

    status: int
    last_line: str


@dataclass(frozen=True)
class Recording:
    """A line of the manifest."""

    output: Path
    shard_count: int
    command: str
    arguments: list[str]

    def is_merged(self) -> bool:
        if self.is_unfinished():
            return False
        if self.command == "tensors":
            # The folder may have been made beforehand. This file gets its name last.
            return (self.output / "sets.jsonl").exists()
        return self.output.exists()

    def is_unfinished(self) -> bool:
        """Whether the output is that of a run that was stopped, and so has only some of the sets."""
        record = self.output / ".job.json" if self.command == "tensors" else Path(f"{self.output}.job.json")
        try:
            return bool(json.loads(record.read_bytes())["stage"] != "complete")
        except (OSError, ValueError, KeyError, TypeError):
            return False

    def shard_folder(self) -> Path:
        return self.output.with_name(f"{self.output.name}.shards")

    def shard_output(self, index: int) -> str:
        return str(self.shard_folder() / f"{index}-of-{self.shard_count}")


def parse_recording(line: str, default_shard_count: int) -> Recording:
    try:
        entry = {"shards": default_shard_count, **json.loads(line)}
    except (ValueError, TypeError) as error:
        raise ValueError(f"not a JSON object ({error})") from None

    match entry:
        case {"output": str(output), "shards": int(count), "arguments": [command, *rest], **other}:
            has_command = command in COMMANDS and all(isinstance(word, str) for word in rest)
            if has_command and count > 0 and Path(output).name and not other:
                return Recording(Path(output).absolute(), count, command, rest)

    arguments = '"arguments" as strings that begin with sets, tensors or infer'
    raise ValueError(f'a line must have "output", {arguments}, and at most "shards"')


def read_manifest(path: Path, default_shard_count: int) -> list[Recording]:
    recordings: list[Recording] = []
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            recording = parse_recording(line, default_shard_count)
        except ValueError as error:
            raise ValueError(f"{path}:{line_number}: {error}") from None

        if any(earlier.output == recording.output for earlier in recordings):
            raise ValueError(f"{path}:{line_number}: an earlier line has the same output")
        recordings.append(recording)
    return recordings


def die_with_parent() -> Callable[[], object] | None:
    """What a new process calls to be killed when its parent dies. Only Linux has that."""
    if sys.platform != "linux":
        return None
    # It is looked up here, since little is safe to do between fork and exec.
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def run_program(command: list[str], folder: str) -> Outcome:
    """Runs syncview. Raises, so that Ray tries again, if a signal or a failure ended it."""
    # A local Ray has a home of its own (see start_ray), but the program needs the user's.
    home = os.environ.get("SYNCVIEW_HOME", str(Path.home()))
    try:
        process = subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, "HOME": home},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            check=False,
            # If the program outlived Ray's worker, the next try would find the shard in use.
            preexec_fn=die_with_parent(),
        )
    except OSError as error:
        return Outcome(FAILED, f"{command[0]} cannot be run on {os.uname().nodename}: {error}")

    lines = process.stderr.splitlines()
    last_line = lines[-1] if lines else f"ended with status {process.returncode}"
    if process.returncode not in (DONE, USAGE, SOME_SETS_FAILED):
        raise RuntimeError(last_line)
    return Outcome(process.returncode, last_line)


def merge(command: list[str], folder: str, *shards: Outcome) -> Outcome:
    """Runs the merge, unless a shard has no output. Ray calls this when all have ended."""
    for outcome in shards:
        if outcome.status not in (DONE, SOME_SETS_FAILED):
            return outcome
    return run_program(command, folder)


def submit(recording: Recording, options: argparse.Namespace) -> "ray.ObjectRef[Outcome]":
    """Queues a recording's shards, and gives the task that merges them."""
    import ray

    uses_gpu = recording.command != "sets" and ray.cluster_resources().get("GPU", 0) > 0
    # A task that asks for more cores than any node has would wait for ever.
    largest_node_cpus = max(node["Resources"].get("CPU", 0) for node in ray.nodes())
    cpus = min(options.cpus, largest_node_cpus or options.cpus)
    shard_task = ray.remote(run_program).options(
        num_cpus=cpus,
        num_gpus=int(uses_gpu),
        max_retries=options.retries,
        retry_exceptions=True,
    )

    # Ray only counts the cores that a task reserves, and does not keep the task to them.
    has_cores = any(word.partition("=")[0] == "--cores" for word in recording.arguments)
    cores = [] if has_cores else [f"--cores={max(1, math.ceil(cpus))}"]

    recording.shard_folder().mkdir(parents=True, exist_ok=True)
    outputs = [recording.shard_output(index) for index in range(recording.shard_count)]
    shards = []
    for index, output in enumerate(outputs):
        # With --resume, a try goes on from where the one before it ended.
        shard_options = [f"--shard={index}/{recording.shard_count}", "--resume", "-o", output, *cores]
        command = [options.syncview, recording.command, *shard_options, *recording.arguments]
        shards.append(shard_task.remote(command, os.getcwd()))

    merge_command = [options.syncview, "merge", "-o", str(recording.output)]
    if options.overwrite:
        merge_command.append("-y")
    merge_task = ray.remote(merge).options(max_retries=options.retries)
    return merge_task.remote(merge_command + outputs, os.getcwd(), *shards)


def start_ray(address: str | None, home: Path) -> None:
    """Joins a cluster, or starts a Ray that keeps to this machine and has `home` as its home."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    # To Ray, the address "local" asks for a new instance, as no address does here.
    address = address or LOCAL
    if address == LOCAL:
        # Otherwise the new Ray's own processes would look for the cluster that this names.
        os.environ.pop("RAY_ADDRESS", None)
        # Despite its name, this keeps Ray on the loopback address on any system.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        # Even with reporting off, Ray asks the clouds' metadata servers where it is, unless its
        # home has this file.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        # Python's packages and syncview still have to find the user's own home.
        os.environ["PYTHONUSERBASE"] = site.getuserbase()
        os.environ["SYNCVIEW_HOME"] = str(Path.home())
        os.environ["HOME"] = str(home)
    import ray

    ray.init(address, include_dashboard=False if address == LOCAL else None)


def run_recordings(recordings: list[Recording], options: argparse.Namespace) -> int:
    """Says how each recording ends as it does, and gives the exit status."""
    import ray

    waiting = {}
    for recording in recordings:
        if recording.is_merged() and not options.overwrite:
            print(f"{recording.output}: exists already, and is left alone", file=sys.stderr)
        else:
            waiting[submit(recording, options)] = recording

    statuses = set()
    while waiting:
        [task], _ = ray.wait(list(waiting))
        try:
            outcome = ray.get(task)
        except ray.exceptions.RayError as error:
            outcome = Outcome(FAILED, str(error).strip().splitlines()[-1])
        print(f"{waiting.pop(task).output}: {outcome.last_line}", file=sys.stderr)
        statuses.add(outcome.status)

    # Among the statuses of failure, the lowest is the gravest.
    return min(statuses - {DONE}, default=DONE)


def argument_parser() -> argparse.ArgumentParser:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.set_defaults(address=os.environ.get("RAY_ADDRESS"))
    add = parser.add_argument
    add("manifest", type=Path)
    add("--address", help="the cluster (RAY_ADDRESS); without one, or with local, a Ray of its own")
    add("--shards", type=int, default=8, help="for lines that name no number (8)")
    add("--cpus", type=float, default=2, help="the cores to reserve for each shard (2)")
    add("--retries", type=int, default=3, help="how often a shard is resumed (3)")
    add("--syncview", default="syncview", help="the program on the nodes")
    add("-y", "--overwrite", action="store_true", help="merges again where the output exists")
    return parser


def main() -> int:
    parser = argument_parser()
    options = parser.parse_args()
    try:
        recordings = read_manifest(options.manifest, options.shards)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    with tempfile.TemporaryDirectory() as home:
        start_ray(options.address, Path(home))
        return run_recordings(recordings, options)


if __name__ == "__main__":
    sys.exit(main())
