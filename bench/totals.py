"""Takes the folder of an Iceberg table and a query of orders, and prints the answer."""

import sys

import duckdb
from pyiceberg.table import StaticTable

folder, query = sys.argv[1:]
orders = StaticTable.from_metadata(folder).scan().to_arrow()
duckdb.register("orders", orders)
print(*duckdb.sql(query).fetchall()[0])
