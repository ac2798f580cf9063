import html
import re
from dataclasses import replace

import numpy as np
import pytest

from pathboost import read_dataset
from pathboost.boosting.recipes import RECIPES
from pathboost.molecules.archive import save_dataset
from pathboost.plots.report import render_report
from pathboost.study.plan import Plan
from pathboost.study.run import Run, train

MARKUP = "</script><img src=x onerror=alert(1)>"


def extract_body(report):
    return report.rpartition("</head>")[2]


def run_embedded_code(report):
    namespace = {}
    exec(html.unescape(re.search(r'<pre id="code">(.*)</pre>', extract_body(report), re.S)[1]), namespace)
    return namespace


@pytest.mark.parametrize("recipe", RECIPES)
def test_embedded_code_reproduces_run(example, recipe, tmp_path, monkeypatch):
    plan = Plan("gap", "eV", split="per-metal", seed=3, parameters={"recipe": recipe, "n_iter": 30})
    run = train(example.subset(slice(0, None, 8)), plan)
    monkeypatch.chdir(tmp_path)
    save_dataset(run.data, tmp_path / "data.npz")
    report = render_report(run)
    assert run_embedded_code(report)["run"].predictions.equals(run.predictions)
    assert not re.search(r"(src|href)=\"http", extract_body(report)) and "The worst miss" in report


def test_embedded_code_reads_source_files_or_loads_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "it's.csv").write_text("a,b,y\n" + "".join(f"CC,{'C' * n}O,{n}\n" for n in range(1, 31)))
    run = train(read_dataset("it's.csv", smiles="b"), Plan("y", parameters={"n_iter": 10}))
    assert run_embedded_code(render_report(run, ["it's.csv"], {"smiles": "b"}))["run"].predictions.equals(
        run.predictions
    )
    capsys.readouterr()
    run.model.save("model.pathboost")
    run_embedded_code(render_report(Run.from_model(run.model, "saved")))
    assert "importance" in capsys.readouterr().out


@pytest.mark.parametrize("class_boundaries", [[2.0], [1.5, 2.5]])
def test_classifier_report_escapes_user_text(example, class_boundaries):
    data = example.subset(slice(0, None, 8))
    data.molecules = [replace(molecule, name=f"{MARKUP}{row}") for row, molecule in enumerate(data)]
    data.table[MARKUP] = [f"{MARKUP}{band}" for band in np.digitize(data.table["gap"], class_boundaries)]
    report = render_report(train(data, Plan(MARKUP, MARKUP, classes=True, parameters={"n_iter": 20}), MARKUP))
    assert "<img src=x" not in report and "\\u003cimg" not in extract_body(report)
    assert report.count("<h3>In log-odds of") == (3 if len(class_boundaries) == 2 else 1)
