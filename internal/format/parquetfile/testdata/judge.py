"""Has PyArrow read a file of plainrow's, check its statistics, and write it again in other ways."""

import math
import pathlib
import sys

import pyarrow as pa
import pyarrow.parquet as pq


def comparable(column: pa.ChunkedArray) -> list:
    """Returns the values as their statistics have them, with None for an array that is NULL or empty."""
    values = column.combine_chunks()
    extra = []
    if pa.types.is_list(values.type):
        ends = values.offsets.to_pylist()
        extra = [None for start, end in zip(ends, ends[1:]) if start == end]
        values = values.values
    if pa.types.is_timestamp(values.type):
        values = values.view(pa.int64())
    elif pa.types.is_date(values.type):
        values = values.view(pa.int32())
    elif pa.types.is_string(values.type):
        values = values.view(pa.binary())
    return values.to_pylist() + extra


def check_statistics(file: pq.ParquetFile) -> None:
    for number in range(file.num_row_groups):
        table = file.read_row_group(number)
        table.validate(full=True)
        for i, column in enumerate(table.columns):
            chunk = file.metadata.row_group(number).column(i)
            stats, values = chunk.statistics, comparable(column)
            present = [v for v in values if v is not None]
            assert chunk.has_offset_index, chunk
            assert not any("DELTA" in name for name in chunk.encodings), chunk
            assert stats.null_count == len(values) - len(present), chunk
            if not present or any(isinstance(v, float) and math.isnan(v) for v in present):
                assert not stats.has_min_max, chunk
            elif isinstance(present[0], bytes):
                if stats.has_min_max:
                    assert stats.min_raw <= min(present) and stats.max_raw >= max(present), chunk
                    assert isinstance(stats.min, str | bytes) and isinstance(stats.max, str | bytes)
            else:
                is_time = stats.logical_type.type in ("DATE", "TIMESTAMP")
                bounds = (stats.min_raw, stats.max_raw) if is_time else (stats.min, stats.max)
                assert bounds == (min(present), max(present)), chunk
                assert chunk.has_column_index, chunk


def encodings(file: pq.ParquetFile, by_type: dict[str, str]) -> dict[str, str]:
    return {c.path: by_type[c.physical_type] for c in file.schema if c.physical_type in by_type}


def main(source: pathlib.Path, folder: pathlib.Path) -> None:
    file = pq.ParquetFile(source, page_checksum_verification=True)
    check_statistics(file)
    deltas = {
        "INT32": "DELTA_BINARY_PACKED",
        "INT64": "DELTA_BINARY_PACKED",
        "BYTE_ARRAY": "DELTA_BYTE_ARRAY",
        "FIXED_LEN_BYTE_ARRAY": "DELTA_BYTE_ARRAY",
        "BOOLEAN": "RLE",
    }
    split = dict.fromkeys(["INT32", "INT64", "FLOAT", "DOUBLE"], "BYTE_STREAM_SPLIT")
    split["BYTE_ARRAY"] = "DELTA_LENGTH_BYTE_ARRAY"
    plain = {"use_dictionary": False, "store_decimal_as_integer": True}
    ways = {
        "default": {},
        "fallback": {"compression": "gzip", "dictionary_pagesize_limit": 500},
        "brotli": {"compression": "brotli"},
        "v2": {"compression": "zstd", "data_page_version": "2.0", "write_page_index": True},
        "plain": plain | {"compression": "none", "write_page_checksum": True},
        "deltas": plain | {"data_page_version": "2.0", "column_encoding": encodings(file, deltas)},
        "split": plain | {"compression": "lz4", "column_encoding": encodings(file, split)},
    }
    table = file.read()
    for name, options in ways.items():
        small = {"data_page_size": 1000, "write_batch_size": 150, "row_group_size": 900}
        pq.write_table(table, folder / f"{name}.parquet", **small, **options)

    for unit, count in {"ms": -1, "us": -1000, "ns": -1000000}.items():
        moment = pa.field("at", pa.timestamp(unit, "UTC"), metadata={"PARQUET:field_id": "1"})
        moments = pa.table([[count]], schema=pa.schema([moment]))
        pq.write_table(moments, folder / f"{unit}.moment")
    pq.write_table(moments, folder / "int96.moment", use_deprecated_int96_timestamps=True)

    number = pa.field("n", pa.uint64(), metadata={"PARQUET:field_id": "1"})
    pq.write_table(pa.table([[2**64 - 1]], schema=pa.schema([number])), folder / "unsigned")


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]))
