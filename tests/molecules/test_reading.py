"""Archives, joins, streaming and limits."""

import gzip
import io
import json
import tarfile
import zipfile
from compression import zstd

import joblib
import pytest
from typer.testing import CliRunner

from pathboost import InputError, read_dataset
from pathboost.cli import commands
from pathboost.exceptions import PositionalJoinRequiredError
from pathboost.molecules.io import limits, records
from pathboost.molecules.io.sources import COMPRESSED_SUFFIXES
from pathboost.molecules.reading import stream_dataset
from tests.molecules.samples import (
    INPUTS,
    format_xyz,
    list_errors,
    list_formulas,
    list_warnings,
    make_tetrahalide,
)

FILES = {f"{metal}.xyz": format_xyz(make_tetrahalide(metal), "0 1") for metal in ("Ti", "V", "Zr")}
UNNAMED_FRAMES = "".join(FILES.values())


def make_zip(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


@pytest.fixture
def structures(write_file):
    return write_file("s.zip", make_zip(FILES))


@pytest.mark.parametrize(
    "files",
    [
        FILES,
        {f"deep/{name.upper()}.gz": gzip.compress(text.encode()) for name, text in FILES.items()},
        {"s.zip": make_zip(FILES | {"__MACOSX/._Ti.xyz": b"\0\5", "README.txt": "Hello"})},
        {f"{name}.zst": zstd.compress(text.encode()) for name, text in FILES.items()},
        {"s.zip": make_zip(FILES, zipfile.ZIP_ZSTANDARD)},
        {"s.zip": make_zip({"inner.zip": make_zip(FILES)})},
        {"s.tar.gz": make_tar({f"./{name}": text for name, text in FILES.items()})},
        {"all.xyz": "".join(format_xyz(make_tetrahalide(metal), metal) for metal in ("Ti", "V", "Zr"))},
        {f"{name[:-4]}/opt.xyz": text for name, text in FILES.items()},
    ],
)
def test_structures_join_by_id_in_the_tables_order(write_file, tmp_path, files):
    for name, content in files.items():
        write_file(name, content)
    write_file("y.csv", "gap,complex,charge\n3,Zr,-1\n1,Ti.xyz,0\n2,v,1\n")
    data = read_dataset(tmp_path)
    assert [(m.metals[0], m.values["gap"], m.charge) for m in data] == [
        ("Zr", 3, -1),
        ("Ti", 1, 0),
        ("V", 2, 1),
    ]
    assert (data.roles.id, data.problems) == ("complex", [])


@pytest.mark.parametrize("suffix", COMPRESSED_SUFFIXES)
def test_id_with_a_compression_suffix_joins(write_file, structures, suffix):
    data = read_dataset(structures, write_file("y.csv", f"file,gap\nTi.xyz{suffix},1\n"))
    assert list_formulas(data) == ["Cl4Ti"]


def test_ids_that_match_nothing_or_twice_are_reported(write_file):
    archive_path = write_file("s.zip", make_zip(FILES | {"other/V.xyz": FILES["Zr.xyz"]}))
    data = read_dataset(archive_path, write_file("y.csv", "id,gap\nTi,1\nHf,2\nV,3\nTi,4\n"))
    assert data.table["gap"].tolist() == [1, 4]
    assert "appears in 2 rows" in list_warnings(data)[0]
    actual = "\n".join(list_errors(data))
    assert "data row 2 (file line 3), Hf: no structure has this id" in actual
    assert "'V' matches more than one structure" in actual
    assert "Zr: no row of y.csv" in actual


def test_numbered_files_join_on_the_id_and_not_on_another_integer_column(write_file):
    archive_path = write_file(
        "s.zip", make_zip({f"00{i}.xyz": text for i, text in enumerate(FILES.values(), 1)})
    )
    data = read_dataset(archive_path, write_file("y.csv", "rank,id\n1,3\n2,1\n3,2\n"))
    assert list_formulas(data) == ["Cl4Zr", "Cl4Ti", "Cl4V"]


def test_several_tables(write_file, structures):
    tables = {
        "a.csv": "id,Gap\nV,2\n",
        "b.csv": "id,gap\nTi,1\nZr,3\n",
        "c.csv": "name,mass\nZr,91\nV,51\nTi,48\n",
    }
    data = read_dataset(structures, *(write_file(name, text) for name, text in tables.items()))
    assert data.table[["Gap", "mass"]].to_numpy().tolist() == [[2, 51], [1, 48], [3, 91]]
    assert [molecule.name for molecule in data] == ["V", "Ti", "Zr"]


def test_smiles_table_takes_values_from_another_and_geometries_where_they_exist(write_file, structures):
    smiles = write_file("a.csv", "id,smiles\nTi,C\nV,C\nZr,C\nHf,Cl[Hf]Cl\n")
    assert list_formulas(read_dataset(smiles, structures)) == ["Cl4Ti", "Cl4V", "Cl4Zr", "Cl2Hf"]
    assert list_formulas(read_dataset(smiles, write_file("y.csv", "id,gap\nHf,1\n"))) == ["Cl2Hf"]


def test_positional_join_requires_opt_in(write_file, structures):
    frames = write_file("all.xyz", UNNAMED_FRAMES)
    table = write_file("y.csv", "gap\n1\n2\n3\n")
    with pytest.raises(PositionalJoinRequiredError):
        read_dataset(frames, table)
    assert read_dataset(frames, table, join_by_position=True).table["gap"].tolist() == [1, 2, 3]
    with pytest.raises(InputError, match="2 rows for 3 structures"):
        read_dataset(frames, write_file("short.csv", "gap\n1\n2\n"), join_by_position=True)
    with pytest.raises(InputError, match=r"no id in column 'id' \('a'.*'Ti'"):
        read_dataset(structures, write_file("other.csv", "id,gap\na,1\nb,2\nc,3\n"), join_by_position=True)


def test_invalid_frame_does_not_shift_a_join_by_position(write_file):
    frames = write_file("all.xyz", UNNAMED_FRAMES.replace("V ", "Zz "))
    data = read_dataset(frames, write_file("y.csv", "gap\n1\n2\n3\n"), join_by_position=True)
    assert data.table["gap"].tolist() == [1, 3]


def test_damaged_and_unknown_files_are_reported_without_dropping_valid_files(write_file, structures):
    truncated = write_file("cut.xyz.gz", gzip.compress(UNNAMED_FRAMES.encode())[:-20])
    data = read_dataset(
        structures, truncated, write_file("bad.zip", b"PK no"), write_file("figure.png", b"\x89PNG")
    )
    assert len(data) == 3
    assert sorted(problem.file for problem in data.problems) == ["bad.zip", "cut.xyz.gz", "figure.png"]


def test_a_damaged_zstandard_member_is_reported_without_dropping_valid_files(write_file):
    frame_start = zstd.compress(b"")[:4]
    data = read_dataset(
        write_file("s.zip", make_zip(FILES, zipfile.ZIP_ZSTANDARD).replace(frame_start, b"oops", 1))
    )
    assert list_formulas(data) == ["Cl4V", "Cl4Zr"]
    assert "Ti.xyz, Ti: the file is damaged" in list_errors(data)[0]


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_dataset(tmp_path / "nothing.csv")


@pytest.mark.parametrize(("name", "pack"), [("s.zip", make_zip), ("s.tgz", make_tar)])
def test_archive_members_are_never_extracted(write_file, tmp_path, monkeypatch, name, pack):
    archive = write_file(
        f"in/here/{name}", pack({"../../up.xyz": UNNAMED_FRAMES, str(tmp_path / "root.xyz"): UNNAMED_FRAMES})
    )
    monkeypatch.chdir(archive.parent)
    assert len(read_dataset(archive)) == 6
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [archive]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.zip", make_zip({"a.xyz": UNNAMED_FRAMES * 50})),
        ("a.xyz.gz", gzip.compress(UNNAMED_FRAMES.encode() * 50)),
    ],
)
def test_unpacked_size_is_limited(read_content, monkeypatch, name, content):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read_content(name, content)


def test_nesting_is_limited(read_content):
    content = make_zip(FILES)
    for _ in range(limits.MAX_ARCHIVE_DEPTH):
        content = make_zip({"a.zip": content})
    with pytest.raises(InputError, match="nested"):
        read_content("a.zip", content)


@pytest.mark.parametrize("chunk_size", [1, 3, 100])
def test_stream_yields_every_row_once(write_file, chunk_size):
    path = write_file(
        "a.csv", "id,smiles\n" + "".join(f"m{i},{'C(' if i % 3 == 0 else 'C' * i}\n" for i in range(10))
    )
    rows = {}
    for data in stream_dataset(path, chunk_size=chunk_size):
        assert len(data) + len(list_errors(data)) <= chunk_size
        rows |= {origin.position: molecule.name for origin, molecule in zip(data.origins, data, strict=True)}
        rows |= {problem.position: f"bad {problem.name}" for problem in data.problems}
    assert rows == {i: f"{'bad ' * (i % 3 == 0)}m{i}" for i in range(10)}


def test_stream_joins_by_id(write_file, structures):
    chunks = list(
        stream_dataset(structures, write_file("y.csv", "id,gap\nZr,3\nHf,4\nV,2\nTi,1\n"), chunk_size=2)
    )
    assert [[molecule.values["gap"] for molecule in data] for data in chunks] == [[1, 2], [3], []]
    assert [(problem.position, problem.name) for problem in chunks[2].problems] == [(3, "Hf")]
    assert [data.table_order for data in chunks] == [[3, 2], [0], [1]]


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_parallel_read_equals_serial_read(monkeypatch, backend):
    serial = read_dataset(INPUTS, n_jobs=1)
    monkeypatch.setattr("pathboost.parallel._PROCESS_STARTUP_SECONDS", -1)
    monkeypatch.setattr(records, "_BATCH_SIZE", 4)
    with joblib.parallel_config(backend):
        parallel = read_dataset(INPUTS, n_jobs=2)
    assert (list_formulas(parallel), parallel.problems) == (list_formulas(serial), serial.problems)
    assert parallel.table.equals(serial.table)


def test_inspect(write_file):
    path = str(write_file("a.csv", "name,smiles,gap\n[red]a,Cl[Au]P(C)(C)C,\nb,C(,2\nc,CC,3\n"))
    actual = json.loads(CliRunner().invoke(commands, ["inspect", path, "--json"]).stdout)
    first = actual["molecules"][0]
    assert [first[key] for key in ("id", "formula", "metals", "donors")] == [
        "[red]a",
        "C3H9AuClP",
        ["Au"],
        ["Cl", "P"],
    ]
    assert first["row"]["gap"] is None
    assert actual["problems"][0]["name"] == "b"
    text = CliRunner().invoke(commands, ["inspect", path]).stdout
    assert "[red]a" in text
    assert "data row 2" in text
