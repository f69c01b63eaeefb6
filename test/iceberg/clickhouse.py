"""Prints the columns and the rows that ClickHouse reads in each table as a line of JSON."""

import json
import pathlib
import sys
from typing import Any

import chdb

SELECTIONS = {"binary": "base64Encode({})", "list<binary>": "arrayMap(b -> base64Encode(b), {})"}
SETTINGS = """SETTINGS session_timezone = 'UTC', date_time_output_format = 'simple',
    output_format_decimal_trailing_zeros = 1, output_format_json_quote_denormals = 1"""


def query(text: str) -> dict[str, Any]:
    answer = chdb.query(f"{text} {SETTINGS}", "JSONCompact").bytes()
    return json.loads(answer, parse_int=str, parse_float=str)


def spell(value: Any) -> Any:
    if isinstance(value, list):
        return [spell(item) for item in value]
    return json.dumps(value) if isinstance(value, bool) else value


def restore_nulls(names: list[str], row: list[Any]) -> list[Any]:
    """An array of ClickHouse cannot be NULL, so it is empty where the row has a raw value."""
    values = dict(zip(names, row, strict=True))
    raw = json.loads(values.get("_raw_values") or "{}")
    return [None if name in raw and value == [] else value for name, value in values.items()]


def read(folder: str) -> dict[str, Any]:
    """ClickHouse has one type for text and bytes, so the table's own types tell them apart."""
    version = pathlib.Path(folder, "metadata/version-hint.text").read_text().strip()
    metadata = json.loads(pathlib.Path(folder, f"metadata/v{version}.metadata.json").read_bytes())
    (schema,) = (s for s in metadata["schemas"] if s["schema-id"] == metadata["current-schema-id"])
    columns, selections = [], []
    for field in schema["fields"]:
        name, kind = field["name"], field["type"]
        if isinstance(kind, dict):
            kind = f"list<{kind['element']}>"
        columns.append({"name": name, "type": kind})
        selections.append(SELECTIONS.get(kind, "{}").format(f"`{name}`"))
    rows = query(f"SELECT {', '.join(selections)} FROM icebergLocal('{folder}')")["data"]
    names = [column["name"] for column in columns]
    return {"columns": columns, "rows": [spell(restore_nulls(names, row)) for row in rows]}


for path in sys.argv[1:]:
    print(json.dumps(read(path)))
