import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pathboost.boosting.early_stopping import EarlyStopping


@given(st.lists(st.integers(0, 9), min_size=1, max_size=30), st.integers(1, 6))
def test_best_index_is_the_first_minimum_not_improved_within_patience(errors, patience):
    improvements = [index for index, error in enumerate(errors) if error < min(errors[:index], default=99)]
    expected = next(
        index for index in improvements if min(errors[index : index + patience + 1]) == errors[index]
    )
    actual = EarlyStopping(patience).find_best_index(np.arange(len(errors)), np.array(errors, float))
    assert actual == (expected, expected + patience < len(errors))


def test_record_uses_the_released_keys():
    record = {"patience": 7, "growth": 0.5, "tolerance": 0.01, "target_error": 0.2, "earliest": 3}
    assert EarlyStopping.from_record(record).min_steps == 3
    assert EarlyStopping.from_record(record).to_record() == record
