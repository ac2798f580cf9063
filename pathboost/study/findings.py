"""Plain sentences on what a model has found: its paths, its ligands, and what lies on no path."""

import numpy as np
import pandas as pd

from pathboost.paths.terms import TermKind
from pathboost.study.explainer import Explainer
from pathboost.study.ligand_ranking import sort_by_evidence
from pathboost.study.scale import format_count, format_path, format_share
from pathboost.study.verdict import VerdictKind

_MAX_PATH_FINDINGS = 4
_MIN_PATH_FINDINGS = 2
_MAX_LIGANDS_PER_SIGN = 3
_MAX_PATHLESS_TERMS = 3
_PATHLESS_KINDS = {
    "Metal centre": [TermKind.METAL_PROPERTY],
    "Whole molecule": [TermKind.WHOLE_MOLECULE, TermKind.GRAPH_ATTRIBUTE],
    "Table columns": [TermKind.TABLE_COLUMN],
}
NO_PATH_STATISTICS = (
    "This model was saved by an earlier version, which stored no figures for paths. "
    "They are worked out as soon as you give it molecules."
)


def list_path_findings(explainer: Explainer, metal: str | None) -> list[str]:
    """Return up to five sentences: the most important significant paths, and the share that paths hold."""
    if explainer.verdict.is_failed:
        return ["No path can be said to matter, because the model predicts no better than its baseline."]
    ranking = explainer.get_path_ranking(metal)
    if ranking.empty:
        return ["The model uses no path here.", describe_effect_shares(explainer, metal)]
    significant = ranking[ranking["is_significant"]]
    findings = [describe_path(explainer, path, metal) for path in significant.index[:_MAX_PATH_FINDINGS]]
    if len(findings) < _MIN_PATH_FINDINGS:
        findings.append(_describe_missing_evidence(explainer, "other path" if findings else "path"))
    if significant.empty:
        names = _join_words(list(map(format_path, ranking.index[:3])))
        findings.append(f"The model relies most on {names}, which may be chance.")
    return [*findings, describe_effect_shares(explainer, metal)]


def describe_path(explainer: Explainer, path: str, metal: str | None) -> str:
    """Return one sentence on the effect of `path`, a row of `get_path_ranking(metal)`, or on the lack of evidence."""
    row = explainer.get_path_ranking(metal).loc[path]
    scale = explainer.scale
    name = format_path(path)
    if explainer.verdict.is_failed:
        return _describe_failure(explainer, name, row["support"])
    evidence = _describe_evidence(explainer, row)
    if not np.isfinite(row["effect"]):
        return f"The count of {name} does not vary, so its effect cannot be measured ({evidence})."
    if row["is_significant"]:
        return f"Each {name}{' path' if row['length'] > 1 else ''} {scale.describe_change(row['effect'])} ({evidence})."
    return (
        f"The data do not establish an effect of {name}. "
        f"The model gives {scale.format_amount(row['effect'])} for each ({evidence})."
    )


def describe_effect_shares(explainer: Explainer, metal: str | None) -> str:
    """State how the variance of the predictions divides among paths, the metal and the whole molecule."""
    shares = explainer.get_effect_shares(metal)
    subject = f"the predictions for {metal}" if metal else "the predictions"
    text = f"Paths account for {format_share(shares['paths'])} of the variation in {subject}"
    others = [f"the metal centre for {format_share(shares['metal'])}"] if explainer.metal_counts else []
    others.append(f"{name_atomless_part(explainer)} for {format_share(shares['whole molecule'])}")
    return f"{text}, {_join_words(others) if len(others) > 1 else 'and ' + others[0]}."


def name_atomless_part(explainer: Explainer) -> str:
    """Name what the share "whole molecule" stands for, which includes any input columns."""
    return "the table's columns and the whole molecule" if explainer.model.columns else "the whole molecule"


def list_ligand_findings(explainer: Explainer, metal: str | None) -> list[str]:
    """Return sentences on the ligands that most clearly lower and raise the target, and on the measurements."""
    if explainer.verdict.is_failed:
        return ["No ligand can be said to matter, because the model predicts no better than its baseline."]
    effects = explainer.ligands.get_effects(metal)
    significant = sort_by_evidence(effects[effects["is_significant"]])
    if significant.empty:
        return [_describe_missing_evidence(explainer, "ligand")]
    scale = explainer.scale
    findings = []
    for verb, rows in (
        ("lower", significant[significant["effect"] < 0]),
        ("raise", significant[significant["effect"] > 0]),
    ):
        shown = rows.head(_MAX_LIGANDS_PER_SIGN)[["name", "effect"]].to_numpy()
        if items := [f"{name} at {scale.format_amount(effect)}" for name, effect in shown]:
            subject = (
                f"ligands that most clearly {verb} {scale.quantity} are"
                if len(items) > 1
                else f"ligand that clearly {verb}s {scale.quantity} is"
            )
            findings.append(f"The {subject} {_join_words(items)} per copy.")
    measured = significant[significant["pairs"] > 0]
    if len(measured):
        agreeing_count = int((np.sign(measured["difference"]) == np.sign(measured["effect"])).sum())
        findings.append(
            f"Complexes in the data that differ in one ligand alone give the same sign for {agreeing_count:,} of the "
            f"{format_count(len(measured), 'significant ligand')} with such a pair."
        )
    return findings


def describe_ligand(explainer: Explainer, key: int, metal: str | None) -> str:
    """Return one sentence on the effect of the ligand `key`, or on the lack of evidence."""
    row = explainer.ligands.get_effects(metal).loc[key]
    if explainer.verdict.is_failed:
        return _describe_failure(explainer, row["name"], row["support"])
    detail = f"against a typical ligand in the same sites ({_describe_evidence(explainer, row)})"
    if row["is_significant"]:
        return f"Each copy {explainer.scale.describe_change(row['effect'])}, {detail}."
    return (
        f"The data do not establish an effect of {row['name']}. The model gives "
        f"{explainer.scale.format_amount(row['effect'])} for each copy, {detail}."
    )


def list_pathless_terms(explainer: Explainer, metal: str | None) -> dict[str, list[str]]:
    """Return the most important terms of the metal centre and of the whole molecule, by a title, if there are any."""
    kinds = explainer.get_importance("absolute", metal, True).set_index("path")["kind"]
    terms = {
        title: kinds.index[kinds.isin(members)][:_MAX_PATHLESS_TERMS].tolist()
        for title, members in _PATHLESS_KINDS.items()
    }
    return {title: names for title, names in terms.items() if names}


def _describe_evidence(explainer: Explainer, row: pd.Series) -> str:
    interval = explainer.scale.format_range(row["effect_low"], row["effect_high"])
    support = f"in {format_count(row['support'], *explainer.molecule_nouns)}"
    return f"95% interval {interval}; {support}" if interval else support


def _describe_failure(explainer: Explainer, name: str, support: int) -> str:
    count = format_count(support, *explainer.molecule_nouns)
    return f"{name} occurs in {count}. The model does not beat its baseline, so it shows no effect."


def _describe_missing_evidence(explainer: Explainer, noun: str) -> str:
    if explainer.verdict.kind is VerdictKind.NOT_VALIDATED or explainer.model.validation_ is None:
        return f"No {noun} has been tested against chance. Train with automatic stopping to get that test."
    return f"No {noun} has an effect that these data can tell from chance."


def _join_words(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
