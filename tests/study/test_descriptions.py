from dataclasses import replace

import numpy as np

from pathboost.study.descriptions import describe_connectivity_error
from pathboost.study.plan import Plan
from pathboost.study.run import train


def test_the_error_from_connectivity_is_stated_beside_a_geometry_models(example):
    run = train(example, Plan("gap", "eV"))
    without_coordinates = [
        replace(each, coordinates=None) for each in example.subset(np.flatnonzero(run.is_test))
    ]
    error = np.abs(run.model.predict(without_coordinates) - run.predictions["observed"][run.is_test]).mean()
    assert f"{error:#.3g} eV" in describe_connectivity_error(run)
    assert describe_connectivity_error(train(example, Plan("gap", parameters={"recipe": "classic"}))) == ""
