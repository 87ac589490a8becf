"""Writes Parquet files into the working folder, and in expected.json what pyarrow reads in types.parquet."""

import json
from decimal import Decimal
from pathlib import Path

import numpy
import pyarrow as pa
import pyarrow.parquet as pq

START = 1_750_000_000
MILLISECONDS = pa.array([0, 100, 200])

numbers = {
    "truth": pa.array([True, None, False]),
    "i8": pa.array([-128, 127, None], pa.int8()),
    "u32": pa.array([2**32 - 1, 0, 1], pa.uint32()),
    "u64": pa.array([2**64 - 1, 2**53 + 1, 1], pa.uint64()),
    "f16": pa.array(numpy.array([0.1, -2, 65504], numpy.float16)),
    "f32": pa.array([0.1, None, 1e30], pa.float32()),
    "small": pa.array([Decimal("-0.05"), Decimal("12.34"), None], pa.decimal128(5, 2)),
    "wide": pa.array([Decimal("-1e40"), Decimal("0.00001"), Decimal(0)], pa.decimal256(50, 5)),
}
notes = pa.array(["12", None, "a, b"]).dictionary_encode()
types = pa.table({"time_ms": MILLISECONDS, **numbers, "note": notes, "blob": [b"\xff", b"", None]})
for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]:
    pq.write_table(types, f"{codec}.parquet", compression=codec, row_group_size=2)
pq.write_table(types, "types.parquet", data_page_version="2.0", use_dictionary=False, store_decimal_as_integer=True)

rows = pq.read_table("types.parquet", columns=list(numbers)).to_pylist()
expected = [
    [it if it is None or it > 2**53 and isinstance(it, int) else float(it) for it in row.values()] for row in rows
]
Path("expected.json").write_text(json.dumps(expected))

nested = {
    "time_ms": MILLISECONDS,
    "fixed": pa.array([[1, 2], [3, 4], [5, None]], pa.list_(pa.int32(), 2)),
    "ragged": [[], None, [7, 8]],
    "points": [[{"x": 1, "y": 2}, {"x": 3, "y": 4}], [None], []],
    "pose": [{"grid": [[1, 2], [3]]}, None, {"grid": [[], [4, 5]]}],
}
pq.write_table(pa.table(nested), "nested.parquet")

for unit, ticks in [("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)]:
    stamps = pa.array([START * ticks + step for step in range(3)], pa.timestamp(unit, "Asia/Tokyo"))
    table = pa.table({"x": [5, 3, 4], "when": stamps})
    pq.write_table(table, f"{unit}.parquet")
pq.write_table(table, "int96.parquet", use_deprecated_int96_timestamps=True)

pq.write_table(pa.table({"start": [0.5, 0.0], "end": [0.6, 0.1], "label": ["b", "a"]}), "labels.parquet")

lists = [[row] for row in range(999)] + [[999, 1000]]
pq.write_table(pa.table({"v": lists}), "untimed.parquet", row_group_size=300, data_page_size=100, write_batch_size=7)

# As pandas saves a filtered frame whose time is a timedelta.
frame = pa.table({"time": pa.array([0, 50_000, 100_000], pa.duration("us")), "x": [1, 2, 3]})
described = {"columns": [{"field_name": "time", "numpy_type": "timedelta64[us]"}]}
frame = frame.append_column("__index_level_0__", pa.array([1, 4, 9]))
pq.write_table(frame.replace_schema_metadata({"pandas": json.dumps(described)}), "pandas.parquet")
