"""Writes the LeRobot datasets v2, v3 and pictures, with episodes of 4, 6 and 5 rows at 10 a second.

Row n of the whole has the state [n, -n] and the picture n. The working folder has those as all.mp4, as 0.mp4 to 2.mp4
for each episode, and as 00.png and so on.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

EPISODES = [range(4), range(4, 10), range(10, 15)]
TASKS = ["pick", "place"]


def made(name: str) -> Path:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return Path(name)


def write_rows(name: str, rows: list[dict[str, Any]]) -> None:
    if name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(rows), made(name), row_group_size=7)
    else:
        made(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def rows_of(episode: int) -> list[dict[str, Any]]:
    # The timestamps are useless, and indices are floats, as in some published datasets.
    return [
        {"state": [n, -n], "timestamp": 0.0, "episode_index": float(episode), "index": n, "task_index": n % 2}
        for n in EPISODES[episode]
    ]


def write_info(root: str, version: str, camera: str, data_path: str, video_path: str) -> None:
    features = {
        "state": {"dtype": "int64", "shape": [2], "names": {"motors": ["up", "down"]}},
        "cam": {"dtype": camera, "shape": [72, 128, 3], "names": None},
        "task_index": {"dtype": "int64", "shape": [1], "names": None},
    }
    info = {"codebase_version": version, "fps": 10.0, "chunks_size": 2, "total_episodes": 3, "total_frames": 15}
    write_rows(
        f"{root}/meta/info.json", [{**info, "features": features, "data_path": data_path, "video_path": video_path}]
    )


tasks = [{"task_index": number, "task": task} for number, task in enumerate(TASKS)]
listed: list[dict[str, Any]] = [{"episode_index": number, "length": len(rows)} for number, rows in enumerate(EPISODES)]

for root, camera in [("v2", "video"), ("pictures", "image")]:
    write_info(root, "v2.1", camera, "{episode_chunk:03d}/{episode_index}.parquet", "{video_key}/{episode_index}.mp4")
    write_rows(f"{root}/meta/tasks.jsonl", tasks)
    write_rows(f"{root}/meta/episodes.jsonl", listed)
    for episode in range(3):
        rows = rows_of(episode)
        if camera == "video":
            shutil.copy(f"{episode}.mp4", made(f"v2/cam/{episode}.mp4"))
        else:
            rows = [{**it, "cam": {"bytes": Path(f"{it['index']:02}.png").read_bytes(), "path": "x"}} for it in rows]
        write_rows(f"{root}/{episode // 2:03}/{episode}.parquet", rows)

write_info("v3", "v3.0", "video", "data/{chunk_index}-{file_index:03d}.parquet", "{video_key}/{file_index}.mp4")
write_rows("v3/meta/tasks.parquet", tasks)
write_rows("v3/data/0-000.parquet", [row for episode in range(3) for row in rows_of(episode)])
shutil.copy("all.mp4", made("v3/cam/0.mp4"))
for episode, numbers in enumerate(EPISODES):
    is_last = episode == 2
    # The last episode's first row is listed wrongly, and its end is a frame short.
    places = {
        "data/chunk_index": 0,
        "data/file_index": 0,
        "dataset_from_index": numbers.start + 2 * is_last,
        "videos/cam/file_index": 0,
        "videos/cam/from_timestamp": numbers.start / 10,
        "videos/cam/to_timestamp": (numbers.stop - is_last) / 10,
    }
    write_rows(f"v3/meta/episodes/chunk-000/file-{episode:03}.parquet", [{**listed[episode], **places}])
