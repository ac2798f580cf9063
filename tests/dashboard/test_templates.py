"""The table templates of the Data page."""

import pytest

from pathboost import read_dataset
from pathboost.dashboard.data.templates import TEMPLATES


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda template: template.label)
def test_template_reads_without_problems(template, tmp_path):
    (tmp_path / "template.csv").write_text(template.content)
    if "SMILES" not in template.content and "metal" not in template.content:
        for number, symbol in enumerate(("Ti", "V", "Cr"), 1):
            (tmp_path / f"complex_{number}.xyz").write_text(f"1\n\n{symbol} 0 0 0\n")
    data = read_dataset(tmp_path)
    assert len(data.with_target(data.rank_target_columns()[0])) == 3
    assert all(molecule.metals for molecule in data)
    assert [str(problem) for problem in data.problems if problem.position is not None] == []
