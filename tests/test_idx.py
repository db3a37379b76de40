import gzip
import lzma
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from digitlab.errors import DigitlabError
from digitlab.sources.files import on_disk
from digitlab.sources.idx import read_idx
from tests.helpers import idx_bytes

SHAPES = array_shapes(min_dims=0, max_dims=4, min_side=0)
ARRAYS = arrays(st.sampled_from(["u1", "i1", "i2", "i4", "f4", "f8"]), SHAPES)
PACKERS = st.sampled_from([bytes, gzip.compress, lambda data: lzma.compress(data, preset=0)])
VALID = idx_bytes(np.arange(240, dtype=np.uint8).reshape(2, 12, 10))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("idx") / "file.gz"

    def read(content):
        path.write_bytes(content)
        return read_idx(on_disk(path.name, path))

    return read


def test_a_file_written_out_by_hand(read):
    content = bytes.fromhex("0000 0b 02 00000001 00000002 0102 fffe")
    assert read(content).tolist() == [[258, -2]]


@given(ARRAYS, PACKERS)
def test_any_array_round_trips(read, array, pack):
    np.testing.assert_array_equal(read(pack(idx_bytes(array))), array, strict=True)


@given(ARRAYS, PACKERS, st.integers(0, 60), st.integers(0, 300), st.binary(max_size=6))
def test_any_damage_gives_our_error_or_a_valid_array(read, array, pack, start, cut, junk):
    content = pack(idx_bytes(array))
    damaged = content[:start] + junk + content[start + cut :]
    try:
        result = read(damaged)
    except DigitlabError as error:
        assert "file.gz" in str(error)
    else:
        assert idx_bytes(result) in (damaged, idx_bytes(array))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an IDX file"),
        (b"\n<!DOCTYPE html><title>403</title>", "HTML page"),
        (VALID[:10], "truncated within its header"),
        (VALID[:-1], "promises 240 bytes .* truncated to 239"),
        (VALID + b"\0", "holds more"),
        (gzip.compress(VALID)[:-9], "truncated or damaged archive"),
        (b"\0\0\x0a\x01", "not an IDX file"),
    ],
)
def test_errors_name_the_cause(read, content, message):
    with pytest.raises(DigitlabError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("count", "values", "message"),
    [(2**32 - 1, 0, "past the limit"), (4_000_000, 0, "truncated"), (1, 10**8, "holds more")],
)
def test_false_claims_take_no_memory(read, count, values, message):
    header = b"\0\0\x08\x03" + np.array([count, 28, 28], ">u4").tobytes()
    content = gzip.compress(header + bytes(values), 1)
    tracemalloc.start()
    with pytest.raises(DigitlabError, match=message):
        read(content)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * 10**7
