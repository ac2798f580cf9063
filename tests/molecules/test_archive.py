import errno
import json
import zipfile

import numpy as np
import pytest

from pathboost import InputError, read_dataset
from pathboost.molecules import archive
from pathboost.molecules.diagnostics import ProblemKind
from tests.molecules.samples import INPUTS


@pytest.fixture
def data(write_file):
    graph = (
        'graph [ node [ id 0 kind "a" w 1.5 ] node [ id 1 kind "b" ] edge [ source 0 target 1 d 2 t "x" ] ]'
    )
    return read_dataset(INPUTS, write_file("graph.gml", graph))


def test_round_trip(data, tmp_path):
    archive.save_dataset(data, tmp_path / "saved")
    loaded = archive.load_dataset(tmp_path / "saved")
    assert loaded.table.equals(data.table)
    assert (loaded.problems, loaded.roles, loaded.origins) == (data.problems, data.roles, data.origins)
    for molecules in (
        loaded.molecules,
        archive.molecules_from_arrays(archive.molecules_to_arrays(data.molecules)),
    ):
        for expected, actual in zip(data, molecules, strict=True):
            for name in expected.__slots__:
                np.testing.assert_equal(getattr(actual, name), getattr(expected, name))


def test_truncated_or_newer_file_is_rejected(data, tmp_path, monkeypatch):
    path = tmp_path / "saved"
    archive.save_dataset(data, path)
    monkeypatch.setattr(archive, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="newer"):
        archive.load_dataset(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        archive.load_dataset(path)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_ZSTANDARD, 99])
def test_changed_compression_method_is_reported_as_corruption(data, tmp_path, method):
    path = tmp_path / "saved"
    archive.save_dataset(data, path)
    content = bytearray(path.read_bytes())
    content[content.index(b"PK\1\2") + 10] = method  # in the first entry of the zip's directory
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        archive.load_dataset(path)


def test_full_disk_preserves_the_existing_file(data, write_file, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = write_file("output/saved", "old")
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        archive.save_dataset(data, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_format_1_problems_are_migrated(read_content, tmp_path):
    data = read_content("a.csv", "smiles,gap\nCCO,1\nOCC,1\nC(O)C,2\nC(,3\n")
    kinds = [problem.kind for problem in data.problems]
    assert kinds == [ProblemKind.OTHER, ProblemKind.DUPLICATE, ProblemKind.CONFLICTING_DUPLICATE]
    path = tmp_path / "saved.npz"
    archive.save_dataset(data, path)
    with np.load(path) as stored:
        arrays = dict(stored)
    manifest = json.loads(arrays.pop("manifest").tobytes())
    manifest["version"] = 1
    for problem in manifest["problems"]:
        del problem["kind"], problem["columns"]
    np.savez(path, manifest=np.frombuffer(json.dumps(manifest).encode(), np.uint8), **arrays)
    assert archive.load_dataset(path).problems == data.problems
