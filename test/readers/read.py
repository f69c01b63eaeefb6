"""Reads plainrow's files with other people's libraries, and prints each record as JSON."""

import base64
import csv
import datetime
import decimal
import importlib
import io
import json
import pathlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any

import fastavro
import pyarrow.parquet as pq
from google.protobuf import proto
from google.protobuf.message import Message

Record = dict[str, Any]


def read_csv(folder: pathlib.Path, guarded: bool) -> Iterator[Record]:
    for path in sorted(folder.glob("*/part-*.csv")):
        with path.open(newline="", encoding="utf-8") as file:
            rows = csv.reader(file, quoting=csv.QUOTE_NOTNULL, strict=True)
            cells = [[c.removeprefix("'") if c and guarded else c for c in row] for row in rows]
        for row in cells[1:]:
            record = dict(zip(cells[0], row, strict=True))
            yield record | {"raw_values": json.loads(record["raw_values"] or "null")}


def read_avro(folder: pathlib.Path) -> Iterator[Record]:
    for path in sorted(folder.glob("*/part-*.avro")):
        with path.open("rb") as file:
            yield from fastavro.reader(file)


def read_parquet(folder: pathlib.Path) -> Iterator[Record]:
    for path in sorted(folder.glob("*/part-*.parquet")):
        table = pq.ParquetFile(path, page_checksum_verification=True).read()
        yield from table.to_pylist(maps_as_pydicts="strict")


def plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if not isinstance(value, Message):
        return value
    name = value.DESCRIPTOR.name
    if name == "Timestamp":
        return value.ToJsonString()
    if name.endswith("List"):
        return [plain(item) for item in value.items]
    fields = {field.name: plain(content) for field, content in value.ListFields()}
    return next(iter(fields.values()), None) if name.endswith("Item") else fields


def read_protobuf(folder: pathlib.Path) -> Iterator[Record]:
    """Has protoc generate code from the schema beside each file."""
    paths = sorted(folder.glob("*/part-*.pb"))
    with tempfile.TemporaryDirectory() as code:
        for n, path in enumerate(paths):
            schema = path.with_suffix(".proto").read_text(encoding="utf-8")
            # One process cannot load two versions of a package.
            pathlib.Path(code, f"m{n}.proto").write_text(schema.replace("plainrow.", f"m{n}."))
        protoc = pathlib.Path(sys.executable).with_name("protoc")
        names = [f"m{n}.proto" for n in range(len(paths))]
        subprocess.run([protoc, "--python_out=.", *names], cwd=code, check=True)
        sys.path.append(code)
        for n, path in enumerate(paths):
            row, data = importlib.import_module(f"m{n}_pb2").Row, io.BytesIO(path.read_bytes())
            while (message := proto.parse_length_prefixed(row, data)) is not None:
                yield plain(message) | {"raw_values": dict(message.raw_values) or None}


def spell(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: spell(content) for name, content in value.items()}
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime.date):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, float):
        return json.dumps(value)
    if value is None or isinstance(value, str | int):
        return value
    return [spell(item) for item in value]


def main(kind: str, folder: pathlib.Path) -> None:
    records = {
        "csv": read_csv(folder, guarded=True),
        "unguarded": read_csv(folder, guarded=False),
        "avro": read_avro(folder),
        "parquet": read_parquet(folder),
        "protobuf": read_protobuf(folder),
    }[kind]
    for record in records:
        print(json.dumps(spell(record)))


if __name__ == "__main__":
    main(sys.argv[1], pathlib.Path(sys.argv[2]))
