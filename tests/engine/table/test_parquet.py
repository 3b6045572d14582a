"""Parquet files that are far larger than they seem."""

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from briareus.errors import LimitExceeded, UnreadableFile
from briareus.table.formats import parquet
from tests.engine.table.support import assert_same, read, saved
from tests.support.tables import orders

LONG = "x" * 10_000


def written(table, **options):
    return saved(lambda file: pq.write_table(table, file, compression="zstd", write_statistics=False, **options))


def varint(number, size):
    """As Thrift has it, padded to `size` bytes."""
    return bytes(2 * number >> 7 * place & 127 | 128 * (place < size - 1) for place in range(size))


def understated(content, number):
    """With 1 wherever the footer has `number`."""
    start, size = -8 - int.from_bytes(content[-8:-4], "little"), -(-(2 * number).bit_length() // 7)
    assert varint(number, size) in content[start:]
    return content[:start] + content[start:].replace(varint(number, size), varint(1, size))


@pytest.fixture
def never_loaded(monkeypatch):
    monkeypatch.setattr(pl, "read_parquet", lambda *_, **__: pytest.fail("The file was loaded."))


def test_pages_are_measured_whatever_the_footer_says(never_loaded):
    content = written(pa.table({"x": [f"{LONG}{n}" for n in range(1000)]}), use_dictionary=False)
    size = pq.read_metadata(pa.BufferReader(content)).row_group(0).column(0).total_uncompressed_size
    with pytest.raises(LimitExceeded, match="DECOMPRESSED_BYTES"):
        read(understated(content, size), limits={"decompressed_bytes": 10**6})


def test_rows_are_counted_whatever_the_footer_says(never_loaded):
    with pytest.raises(UnreadableFile, match="damaged"):
        read(understated(written(pa.table({"x": [1] * 100_000})), 100_000), limits={"rows": 1000})


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (pa.array([LONG] * 1000), {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
        (pa.array([LONG.encode()] * 1000, pa.binary(len(LONG))), {}),
    ],
    ids=["shared prefixes", "fixed width"],
)
def test_an_encoding_that_swells_is_refused_before_it_is_loaded(never_loaded, cells, options):
    with pytest.raises(LimitExceeded, match="DECOMPRESSED_BYTES"):
        read(written(pa.table({"x": cells}), **options), limits={"decompressed_bytes": 10**6})


@pytest.mark.parametrize("store_schema", [True, False], ids=["categorical", "text"])
def test_one_long_text_in_every_row_counts_each_time(store_schema):
    cells = pa.DictionaryArray.from_arrays(pa.array([0] * 500_000, pa.int32()), [LONG])
    with pytest.raises(LimitExceeded, match="DECOMPRESSED_BYTES"):
        read(written(pa.table({"x": cells}), store_schema=store_schema))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_an_honest_file_with_shared_prefixes_is_read(monkeypatch, version):
    monkeypatch.setattr(parquet, "_MEASURED_AT_ONCE", 50_000)
    options = {"use_dictionary": False, "column_encoding": {"order": "DELTA_BYTE_ARRAY"}, "data_page_version": version}
    assert_same(read(written(orders().to_arrow(), row_group_size=150, **options)), read(orders()))


def test_a_panic_in_polars_is_an_ordinary_refusal(monkeypatch):
    def panic(*_, **__):
        raise pl.exceptions.PanicException("a cell's value")

    monkeypatch.setattr(pl, "read_parquet", panic)
    with pytest.raises(UnreadableFile, match="damaged"):
        read(saved(orders().write_parquet))
