"""Runs the shards of syncview jobs as Ray tasks, and merges each job's when they are done.

The manifest has a line of JSON for each recording:

    {"output": "out/monday.jsonl", "shards": 8, "arguments": ["infer", "a.mp4", "b.mp4", "--model", "net.onnx"]}

Every node needs syncview, and the same files under the same paths. Running it again resumes what is unfinished.
"""

import argparse
import ctypes
import json
import os
import signal
import site
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

# Ray reads its environment when it is imported, so that waits until the options are known.
if TYPE_CHECKING:
    import ray

DONE, FAILED, USAGE, SOME_SETS_FAILED = 0, 1, 2, 3
Outcome = tuple[int, str]


@dataclass(frozen=True)
class Recording:
    output: Path
    shards: int
    arguments: list[str]

    def is_merged(self) -> bool:
        # A folder may have been made beforehand. Its lines get their name last.
        return (self.output / "sets.jsonl" if self.arguments[0] == "tensors" else self.output).exists()

    def shard(self, index: int) -> str:
        return str(self.output.with_name(f"{self.output.name}.shards") / f"{index}-of-{self.shards}")


def read_manifest(path: Path, shards: int) -> list[Recording]:
    recordings: list[Recording] = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        if not line.strip():
            continue
        try:
            entry = {"shards": shards, **json.loads(line)}
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path}:{number}: not a JSON object ({error})") from None
        match entry:
            case {"output": str(output), "shards": int(count), "arguments": ["sets" | "tensors" | "infer", *rest]} if (
                count > 0 and Path(output).name and len(entry) == 3 and all(isinstance(word, str) for word in rest)
            ):
                recordings.append(Recording(Path(output).absolute(), count, entry["arguments"]))
            case _:
                wanted = '"output", "arguments" as strings that begin with sets, tensors or infer, and at most "shards"'
                raise ValueError(f"{path}:{number}: a line must have {wanted}")
        if any(other.output == recordings[-1].output for other in recordings[:-1]):
            raise ValueError(f"{path}:{number}: an earlier line has the same output")
    return recordings


def run(command: list[str], folder: str) -> Outcome:
    """The exit status and the last line. Raises, so that Ray tries again, if a signal or a failure ended it."""
    prctl, set_parent_death_signal = ctypes.CDLL(None).prctl if sys.platform == "linux" else None, 1
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, "HOME": os.environ.get("SYNCVIEW_HOME", str(Path.home()))},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            check=False,
            # If Ray's worker dies, so must the program, or the next try would find the shard in use.
            preexec_fn=lambda: prctl and prctl(set_parent_death_signal, signal.SIGKILL),
        )
    except OSError as error:
        return FAILED, f"{command[0]} cannot be run on {os.uname().nodename}: {error}"
    last = (done.stderr.splitlines() or [f"ended with status {done.returncode}"])[-1]
    if done.returncode not in (DONE, USAGE, SOME_SETS_FAILED):
        raise RuntimeError(last)
    return done.returncode, last


def merge(command: list[str], folder: str, *shards: Outcome) -> Outcome:
    refused = [outcome for outcome in shards if outcome[0] not in (DONE, SOME_SETS_FAILED)]
    return refused[0] if refused else run(command, folder)


def submit(recording: Recording, options: argparse.Namespace) -> "ray.ObjectRef[Outcome]":
    import ray

    wants_gpu = recording.arguments[0] != "sets" and ray.cluster_resources().get("GPU", 0) > 0
    cpus = min(options.cpus, max(node["Resources"].get("CPU", 0) for node in ray.nodes()) or options.cpus)
    task = ray.remote(run).options(
        num_cpus=cpus, num_gpus=int(wants_gpu), max_retries=options.retries, retry_exceptions=True
    )
    outputs = [recording.shard(index) for index in range(recording.shards)]
    Path(outputs[0]).parent.mkdir(parents=True, exist_ok=True)
    program, command, rest = options.syncview, recording.arguments[0], recording.arguments[1:]
    shards = [
        task.remote([program, command, f"--shard={index}/{len(outputs)}", "--resume", "-o", output, *rest], os.getcwd())
        for index, output in enumerate(outputs)
    ]
    joining = [program, "merge", "-o", str(recording.output), *(["-y"] if options.overwrite else []), *outputs]
    return ray.remote(merge).options(max_retries=options.retries).remote(joining, os.getcwd(), *shards)


def start(address: str | None, home: Path) -> None:
    """Joins a cluster, or starts a Ray that keeps to this machine."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if not address:
        # Despite its name, this keeps Ray on the loopback address on any system.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        # Even with reporting off, Ray asks the clouds' metadata servers where it is, unless its home has this file.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        os.environ.update(PYTHONUSERBASE=site.getuserbase(), SYNCVIEW_HOME=str(Path.home()), HOME=str(home))
    import ray

    ray.init(address or "local", include_dashboard=None if address else False)


def finish(recordings: list[Recording], options: argparse.Namespace) -> int:
    import ray

    waiting = {}
    for recording in recordings:
        if recording.is_merged() and not options.overwrite:
            print(f"{recording.output}: exists already, and is left alone", file=sys.stderr)
        else:
            waiting[submit(recording, options)] = recording
    statuses = set()
    while waiting:
        [done], _ = ray.wait(list(waiting))
        try:
            status, words = ray.get(done)
        except ray.exceptions.RayError as error:
            status, words = FAILED, str(error).strip().splitlines()[-1]
        print(f"{waiting.pop(done).output}: {words}", file=sys.stderr)
        statuses.add(status)
    return min(statuses - {DONE}, default=DONE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument(
        "--address", default=os.environ.get("RAY_ADDRESS"), help="the cluster (RAY_ADDRESS); else a local Ray"
    )
    parser.add_argument("--shards", type=int, default=8, help="for lines that name no number (8)")
    parser.add_argument("--cpus", type=float, default=2, help="the cores to reserve for each shard (2)")
    parser.add_argument("--retries", type=int, default=3, help="how often a shard is resumed (3)")
    parser.add_argument("--syncview", default="syncview", help="the program on the nodes")
    parser.add_argument("-y", "--overwrite", action="store_true", help="merges again where the output exists")
    options = parser.parse_args()
    try:
        recordings = read_manifest(options.manifest, options.shards)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    with tempfile.TemporaryDirectory() as home:
        start(options.address, Path(home))
        return finish(recordings, options)


if __name__ == "__main__":
    sys.exit(main())
