import html
import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from pathboost import load_model


def test_without_molecules_the_terms_are_ranked(run_cli):
    expected = load_model("gap.pathboost").importance(metal="Pt")["path"].tolist()
    found = run_cli("explain gap.pathboost --metal pt --json -o terms.csv").json["importance"]
    assert [row["path"] for row in found] == pd.read_csv("terms.csv")["path"].tolist() == expected
    assert len(run_cli("explain gap.pathboost --top 3").stdout.splitlines()) == 4


def test_terms_sum_to_the_prediction(run_cli):
    named, typed = run_cli("explain gap.pathboost data.csv Cl[Pt]I --name M3 --json -o terms.csv").json[
        "molecules"
    ]
    sums = pd.read_csv("terms.csv").groupby("name").sum().iloc[:, -1]
    assert (named["name"], len(typed["atoms"])) == ("m3", 3)
    for each in (named, typed):
        total = each["baseline"] + sum(term["contribution"] for term in each["terms"])
        assert total == pytest.approx(each["prediction"]) == sums[each["name"]]


def test_the_two_classes_have_opposite_log_odds(run_cli):
    run_cli("fit data.csv -t wide --n-iter 20")
    one, other = (run_cli("explain model.pathboost F[Pt]C --json --class", label).json for label in "01")
    assert one["molecules"][0]["total"] == pytest.approx(-other["molecules"][0]["total"])
    assert "Prediction: 1 (" in run_cli("explain model.pathboost F[Pt]C").stdout


def test_names_are_sanitized_in_file_names_and_on_the_terminal(run_cli):
    Path("new.smi").write_text("Cl[Pt]Cl ../<b>\n")
    outcome = run_cli("explain gap.pathboost new.smi --drawings out")
    (drawing,) = Path("out").iterdir()
    assert drawing.name == "1_b.svg" and ElementTree.parse(drawing).getroot().tag.endswith("svg")
    assert "../<b>" in outcome.stdout
    assert "'?[2J'" in run_cli("explain gap.pathboost new.smi --name", "\x1b[2J").stderr


def test_a_saved_model_is_tested_only_on_molecules_that_it_has_not_seen(run_cli):
    fitted = run_cli("fit data.csv -t gap --test-column split --json").json
    reported = run_cli("report gap.pathboost data.csv --json").json
    assert (reported["test_rows"], reported["test"]) == (fitted["test_rows"], fitted["test"])
    assert run_cli("report model.pathboost --json").json["rows"] == 0
    run_cli("fit data.csv -t gap --n-iter 2 -o all.pathboost")
    assert run_cli("report all.pathboost data.csv --unseen --json").json["test"] is None


def test_a_model_that_has_no_training_hashes_has_no_test_rows(run_cli, table):
    model = load_model("gap.pathboost")
    model.metadata_ = {}
    model.save("plain.bin")
    assert "--target" in run_cli("report plain.bin data.csv").stderr
    outcome = run_cli("report plain.bin data.csv -t gap --json")
    assert outcome.json["test_rows"] == 0 and "--unseen" in outcome.stderr
    assert run_cli("report plain.bin data.csv -t gap --unseen --json").json["test_rows"] == len(table)


@pytest.mark.parametrize("line", ["data.csv --target gap", "gap.pathboost data.csv"])
def test_the_code_in_a_report_reproduces_its_score(run_cli, capsys, line):
    score = run_cli(f"report {line} --json").json["test"]["MAE"]
    code = re.search(r'<pre id="code">(.*?)</pre>', Path("report.html").read_text("utf-8"), re.S)[1]
    exec(html.unescape(code), {})
    assert f"'MAE': {score}" in capsys.readouterr().out
