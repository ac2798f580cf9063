"""Output of quantum chemistry programs."""

import gzip
import shutil

import pytest

from pathboost import InputError, read_dataset
from tests.molecules.samples import format_xyz, list_errors, list_formulas, list_warnings, make_tetrahalide

COLUMNS = ["energy (Ha)", "HOMO (eV)", "LUMO (eV)", "dipole (D)"]
XTB_SINGLE_POINT = """\
     |                           x T B                           |
          program call               : xtb input.xyz --chrg -1 --uhf 5
          coordinate file            : input.xyz
         :: total charge              -1.000000000000 e     ::
        21        1.0000           -0.1000000              -2.7211 (HOMO)
        22                          0.1000000               2.7211 (LUMO)
molecular dipole:
                 x           y           z       tot (Debye)
 q only:        0.000       0.000       0.100
   full:        0.000       0.000       0.200       0.508
          | TOTAL ENERGY              -21.500000000000 Eh   |
 * finished run on 2023/12/11 at 14:11:35.816
"""


@pytest.mark.parametrize(
    ("name", "formula", "charge", "expected"),
    [
        ("Gaussian_Mo4OCl4-sp.log", "Cl4MoO", -2, [-202.713634, 3.6431, 6.7536, 1.0675]),
        ("FChk_Mo4OCl4-sp.fchk", "Cl4MoO", -2, [-202.713634, 3.6431, 6.7537, 1.0675]),
        ("QChem_MoOCl4_sp.out", "Cl4MoO", -2, [-202.806891, 3.2382, 6.3947, 1.2987]),
        ("ORCA_dvb_gopt.out", "C10H10", 0, [-382.055133, -4.0662, 1.1159, 0]),
        ("XTB_dvb_opt.out", "C10H10", 0, [-26.438242, -10.1737, -7.1555, 0]),
    ],
)
def test_real_output(shared_data, name, formula, charge, expected):
    (molecule,) = read_dataset(shared_data / "logs" / name)
    assert (molecule.formula, molecule.charge, molecule.multiplicity) == (formula, charge, 1)
    assert [molecule.values[column] for column in COLUMNS] == pytest.approx(expected, abs=1e-4)
    assert molecule.values["gap (eV)"] == pytest.approx(expected[2] - expected[1], abs=2e-4)


def test_archive_of_compressed_outputs_needs_no_table(shared_data, write_file, tmp_path):
    for path in (shared_data / "logs").iterdir():
        write_file(f"jobs/{path.name}.gz", gzip.compress(path.read_bytes(), 1))
    data = read_dataset(shutil.make_archive(tmp_path / "jobs", "zip", tmp_path / "jobs"))
    assert (len(data), list_errors(data), data.rank_target_columns()[0]) == (5, [], "gap (eV)")


@pytest.mark.parametrize("fraction", [0.2, 0.6, 0.95])
def test_truncated_outputs_are_error_rows(shared_data, write_file, tmp_path, fraction, capsys):
    write_file("complete.xyz", format_xyz(make_tetrahalide()))
    for path in (shared_data / "logs").iterdir():
        if path.suffix != ".fchk":
            content = path.read_bytes()
            write_file(path.name, content[: int(fraction * len(content))])
    data = read_dataset(tmp_path)
    assert list_formulas(data) == ["Cl4Ti"]
    assert ["failed" in error for error in list_errors(data)] == [True] * 4
    assert not capsys.readouterr().err


def test_unfinished_second_job_is_an_error(shared_data, read_content):
    text = (shared_data / "logs/Gaussian_Mo4OCl4-sp.log").read_text()
    with pytest.raises(InputError, match="did not finish"):
        read_content("a.log", text + " Link1:  Proceeding to internal job step number  2.\n")


def test_unconverged_optimization_is_an_error(read_content):
    with pytest.raises(InputError, match="optimization did not converge"):
        read_content("a.out", XTB_SINGLE_POINT + "*** FAILED TO CONVERGE GEOMETRY OPTIMIZATION ***\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xtb_single_point_uses_its_input_geometry(write_file, tmp_path, encoding):
    output = write_file("job.out", XTB_SINGLE_POINT.replace("\n", "  \r\n").encode(encoding))
    with pytest.raises(InputError, match="no geometry"):
        read_dataset(output)
    write_file("input.xyz", format_xyz(make_tetrahalide("Fe")))
    (molecule,) = read_dataset(tmp_path)
    assert (molecule.name, molecule.formula, molecule.charge, molecule.multiplicity) == (
        "job",
        "Cl4Fe",
        -1,
        6,
    )
    assert [molecule.values[column] for column in COLUMNS] == pytest.approx([-21.5, -2.7211, 2.7211, 0.508])


def test_other_log_files_are_skipped_with_a_warning(write_file, tmp_path):
    write_file("a.xyz", format_xyz(make_tetrahalide()))
    write_file("a.log", "")
    write_file("slurm-1.out", "module load turbomole Jaguar GAMESS\nNumber of atoms in job: 5\n")
    data = read_dataset(tmp_path)
    assert (list_formulas(data), list_errors(data)) == (["Cl4Ti"], [])
    assert "slurm-1.out" in list_warnings(data)[0]
