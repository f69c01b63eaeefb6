"""Reads Iceberg tables with PyIceberg, for the tests that post their requests to a port."""

import base64
import datetime
import decimal
import functools
import http.server
import json
import math
import pathlib
import sys
import traceback
from typing import Any

import duckdb
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.expressions import AlwaysTrue, And, BooleanExpression, EqualTo, IsNaN, IsNull
from pyiceberg.table import StaticTable, Table

Request = dict[str, Any]
Row = dict[str, Any]


@functools.cache
def connect(settings: str) -> RestCatalog:
    return RestCatalog("lake", **json.loads(settings))


def load(request: Request, name: str) -> Table:
    if request.get("folder"):
        folder = pathlib.Path(request["folder"], request["namespace"], name)
        return StaticTable.from_metadata(str(folder))
    return connect(json.dumps(request["catalog"])).load_table((request["namespace"], name))


def spell(value: Any) -> str | list[Any] | None:
    """Gives a value's text, with every digit that it has."""
    match value:
        case None | str():
            return value
        case list():
            return [spell(item) for item in value]
        case bool():
            return "true" if value else "false"
        case bytes():
            return base64.b64encode(value).decode()
        case decimal.Decimal():
            return format(value, "f")
        case datetime.datetime():
            return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    return str(value)


def can_filter(name: str, value: Any) -> bool:
    """PyIceberg takes a dot in a name for nesting, and finds no float that is infinite."""
    return "." not in name and value not in (math.inf, -math.inf)


def matching(row: Row) -> BooleanExpression:
    expression: BooleanExpression = AlwaysTrue()
    for name, value in row.items():
        if value is None:
            expression = And(expression, IsNull(name))
        elif isinstance(value, float) and math.isnan(value):
            expression = And(expression, IsNaN(name))
        else:
            expression = And(expression, EqualTo(name, value))
    return expression


def find_lost_rows(table: Table, rows: list[Row], lookups: int) -> list[str]:
    """Looks for some rows by all their values. A wrong bound or partition value hides them."""
    names = [field.name for field in table.schema().fields if field.field_type.is_primitive]
    lost = []
    for row in rows[:: max(1, len(rows) // lookups)]:
        wanted = {name: row[name] for name in names if can_filter(name, row[name])}
        equal_rows = sum(repr({name: r[name] for name in wanted}) == repr(wanted) for r in rows)
        found = table.scan(matching(wanted)).to_arrow().num_rows
        if found != equal_rows:
            lost.append(f"{found} rows for {wanted!r}")
    return lost


def read(request: Request) -> dict[str, Any]:
    table = load(request, request["table"])
    scan = table.scan(snapshot_id=request.get("snapshot"))
    rows = scan.to_arrow().to_pylist()
    fields = scan.projection().fields
    lookups = request.get("lookups")
    return {
        "columns": [
            {"id": f.field_id, "name": f.name, "type": str(f.field_type), "comment": f.doc}
            for f in fields
        ],
        "rows": [[spell(row[field.name]) for field in fields] for row in rows],
        "lost": find_lost_rows(table, rows, lookups) if lookups else [],
    }


def query(request: Request) -> dict[str, Any]:
    """Runs SQL on what PyIceberg has read. DuckDB never sees the lake itself."""
    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=settings) as db:
        db.execute(f'CREATE SCHEMA "{request["namespace"]}"; USE "{request["namespace"]}"')
        for name in request["tables"]:
            db.from_arrow(load(request, name).scan().to_arrow()).create(name)
        rows = db.execute(request["query"]).fetchall()
    return {"rows": [[spell(value) for value in row] for row in rows]}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            answer = {"read": read, "query": query}[request["action"]](request)
        except Exception:
            answer = {"error": traceback.format_exc(limit=-4)}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


if __name__ == "__main__":
    http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
