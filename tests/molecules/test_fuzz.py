"""A corrupted file yields valid molecules or raises InputError, and never another exception."""

import re

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pathboost import InputError, read_dataset
from tests.molecules.formats.test_cif import HALF_PTCL4, format_cif
from tests.molecules.samples import INPUTS, read_sample

SEEDS = [(path.suffix, path.read_bytes()) for path in sorted(INPUTS.iterdir()) if path.suffix != ".json"]
SEEDS += [
    (".cif", format_cif([(*site, 0.5, 1) for site in HALF_PTCL4], extra=("occupancy", "disorder_group")).encode()),
    (".graphml", "\n".join(nx.generate_graphml(read_sample("nico4_upper_case.xyz").to_networkx())).encode()),
    (".smi", b"smiles\tname\tcharge\n[Fe]*.c1cc[cH-]c1 |m:1:2.3.4.5.6|\tcp\t1\n"),
    (".gml", b'graph [ q 1 node [ id 0 element "C" charge 0 x 0 y 1 z 2 ] node [ id 1 element "Pt" x 1 y 0 z 1 ]\n'
     b"edge [ source 0 target 1 order 2 ] ]"),
]  # fmt: skip
REPLACEMENT_TOKENS = [
    *b'0 -1 1 2 9 999 99999999999999999999 1e999 1e-9 nan inf * ? . [ ] " ; , = | # Du H D Fe $$$$'.split()
]
REPLACEMENT_TOKENS += [b"", b"\n", b"\0", b"\xff", "²".encode(), b"9" * 5000]


def mutate_content(content, random):
    tokens = re.findall(rb"\s+|[\w.+-]+|.", content, re.S)
    for _ in range(random.randint(1, 4)):
        start = random.randrange(len(tokens) + 1)
        stop = start + random.choice([0, 1, 1, 1, 1, 5, 30])
        tokens[start:stop] = random.choice(
            [[random.choice(REPLACEMENT_TOKENS)], [random.choice(REPLACEMENT_TOKENS)], tokens[start:stop] * 2]
        )
    return b"".join(tokens)


def assert_reads_or_raises_input_error(path):
    try:
        data = read_dataset(path)
    except InputError as error:
        assert path.name in str(error)
        return
    assert len(data.table) == len(data)
    data.rank_target_columns()
    for molecule in data:
        graph = molecule.to_networkx()
        assert (len(graph), graph.size(), nx.number_of_selfloops(graph)) == (
            molecule.n_atoms,
            len(molecule.bonds),
            0,
        )


@pytest.fixture(scope="module")
def fuzz_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@settings(max_examples=400)
@given(seed=st.sampled_from(SEEDS), random=st.randoms(use_true_random=True))
def test_corrupted_file(fuzz_directory, seed, random):
    path = fuzz_directory / f"damaged{seed[0]}"
    path.write_bytes(mutate_content(seed[1], random))
    assert_reads_or_raises_input_error(path)
