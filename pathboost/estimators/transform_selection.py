"""Choosing a target's transform, from its distribution and the cross-validated errors of the candidates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pathboost.estimators.target_transform import AUTO, LOG, LOGIT, NONE, TargetTransform, find_full_scale
from pathboost.estimators.validation import estimate_mean

_MIN_ROWS = 15  # with fewer, no difference between candidates can be shown
_MIN_LOG_RATIO = 10  # of the central 95% of a target for which the logarithm is tried
_MAX_ZERO_FRACTION = 0.2  # of a target for which the logarithm is tried
_MAX_LOG_MEDIAN = 0.05  # median / maximum of a possible fraction for which the logarithm is tried
_MIN_FLOOR_RATIO = 30  # maximum / minimum of a non-negative target whose predictions stop at 0
_MIN_GAIN = 0.15  # the relative decrease in error that makes a transform clearly better
_MIN_STANDARD_ERRORS = 2  # of that decrease
_MAX_LOSS = 0.05  # the relative increase in absolute error that vetoes a transform
_SCALE_NAMES = {NONE: "its own scale", LOG: "a logarithmic scale", LOGIT: "a logit scale"}


class TrialScores(NamedTuple):
    """Out-of-fold scores of candidate transforms, for a sample of the rows that have an exact target."""

    target: np.ndarray  # (rows,), in the target's unit
    scores: np.ndarray  # (candidates, rows), each in its candidate's scale
    weights: np.ndarray
    units: np.ndarray  # see `estimate_mean`


def choose_transform(
    requested: str,
    target: np.ndarray,
    censoring: np.ndarray | None,
    run_trial: Callable[[Sequence[TargetTransform]], TrialScores] | None,
) -> TargetTransform:
    """Return the `requested` transform or, for AUTO, the best one. `run_trial` is None without validation."""
    if requested != AUTO:
        summary = f"The target is learned on {_SCALE_NAMES[requested]}, as requested."
        return replace(TargetTransform.fit(requested, target), summary=summary)
    names = _list_candidate_names(target, censoring)
    has_floor = bool(names) or 0 <= _MIN_FLOOR_RATIO * target.min() < target.max()
    best = TargetTransform(floor=0.0 if has_floor else -np.inf)
    if not names:
        reason = "it is neither strongly skewed nor a fraction"
    elif run_trial is None:
        reason = "no other was tried without cross-validation"
    elif len(target) < _MIN_ROWS:
        reason = "there are too few molecules to compare it with another"
    else:
        candidates = [best, *(TargetTransform.fit(name, target) for name in names)]
        best = candidates[_find_best_candidate(candidates, run_trial(candidates))]
        reason = "it was clearly better in cross-validation than the target's own"
        if best.name == NONE:
            alternatives = " or ".join(_SCALE_NAMES[name] for name in names)
            reason = f"{alternatives} was not clearly better in cross-validation"
    summary = f"The target is learned on {_SCALE_NAMES[best.name]}: {reason}."
    if best.name == NONE and has_floor:
        summary += " Predictions stop at 0."
    return replace(best, summary=summary)


def _list_candidate_names(target: np.ndarray, censoring: np.ndarray | None) -> list[str]:
    """Return the transforms that suit the distribution of `target`."""
    exact_values = target if censoring is None or censoring.all() else target[censoring == 0]
    is_fraction = _fills_fraction_range(target)
    # Many yields near 0 favour the logarithm, which then overshoots among the best yields.
    if is_fraction and np.median(exact_values) > _MAX_LOG_MEDIAN * target.max():
        return [LOGIT]
    # Many rows at one bound would hide the skew of the exact values.
    is_skewed = target.min() >= 0 and (_is_right_skewed(target) or _is_right_skewed(exact_values))
    return [name for name, applies in ((LOG, is_skewed), (LOGIT, is_fraction)) if applies]


def _is_right_skewed(target: np.ndarray) -> bool:
    """Return whether `target` is non-negative, spans a wide ratio, and is more symmetric as a logarithm."""
    if target.min() < 0 or np.mean(target == 0) > _MAX_ZERO_FRACTION:
        return False
    low, middle, high = np.quantile(target[target > 0], [0.025, 0.5, 0.975])
    if high <= _MIN_LOG_RATIO * low:
        return False
    skew = 1 - 2 * (middle - low) / (high - low)
    log_skew = 1 - 2 * np.log(middle / low) / np.log(high / low)
    return skew > min(abs(log_skew), 0.5)


def _fills_fraction_range(target: np.ndarray) -> bool:
    """Return whether `target` covers at least half of the range 0 to 1 or 0 to 100, and comes near an end."""
    full_scale = find_full_scale(target)
    if full_scale is None or len(np.unique(target)) < 3:
        return False
    lowest = target.min() / full_scale
    highest = target.max() / full_scale
    return highest - lowest >= 0.5 and highest <= 1.25 and (lowest <= 0.1 or highest >= 0.9)


def _find_best_candidate(candidates: Sequence[TargetTransform], trial: TrialScores) -> int:
    """Return the index of the best candidate that is clearly better than the first, or else 0.

    Errors on different scales are compared by their Laplace likelihood in the target's unit, as in the Box-Cox
    method. The plain absolute error would depend on the few largest values of a skewed target, but it still has
    a veto, so that an additive target whose noise grows with its size stays additive.
    """
    if len(trial.target) < 2:
        return 0
    absolute_errors = []
    losses = []
    for candidate, scores in zip(candidates, trial.scores, strict=True):
        # Clipped, because the exact rows of a censored target are those below its bound.
        predictions = np.clip(candidate.invert(scores), trial.target.min(), trial.target.max())
        absolute_errors.append(np.abs(predictions - trial.target))
        errors = np.abs(scores - candidate.apply(trial.target))
        mean_error = max(np.average(errors, weights=trial.weights), np.finfo(float).tiny)
        log_slopes = np.log(candidate.compute_slopes(trial.target))
        losses.append(errors / mean_error + np.log(mean_error) + log_slopes)

    def is_clear_gain(differences: np.ndarray, min_gain: float) -> bool:
        gain, standard_error = estimate_mean(differences, trial.weights, trial.units)
        return gain > max(min_gain, _MIN_STANDARD_ERRORS * standard_error)

    plain_error = np.average(absolute_errors[0], weights=trial.weights)
    winners = [
        index
        for index in range(1, len(candidates))
        if is_clear_gain(absolute_errors[0] - absolute_errors[index], _MIN_GAIN * plain_error)
        or (
            is_clear_gain(losses[0] - losses[index], _MIN_GAIN)
            and not is_clear_gain(absolute_errors[index] - absolute_errors[0], _MAX_LOSS * plain_error)
        )
    ]
    return min(winners, key=lambda index: np.average(losses[index], weights=trial.weights), default=0)
