import numpy as np
import pytest

from eventlens_base.randomness import FEWEST_UNITS, paired_bootstrap, stream


def share_called_ahead(units, lead, trials=300):
    """Observations of one unit share its luck, as the events of one sequence do."""
    ahead = 0
    for trial in range(trials):
        rng = stream(trial, "clusters")
        unit = np.repeat(np.arange(units), rng.integers(5, 30, units))
        differences = lead + rng.normal(size=units)[unit] + rng.normal(size=len(unit))
        ahead += paired_bootstrap(differences, unit, rng)["low"] > 0
    return ahead / trials


@pytest.mark.parametrize("units", [FEWEST_UNITS, 40])
def test_equal_methods_are_rarely_told_apart(units):
    assert share_called_ahead(units, lead=0) <= 0.05


def test_a_real_lead_is_found():
    assert share_called_ahead(40, lead=0.7, trials=50) > 0.9


def test_too_few_units_cannot_tell_however_many_observations():
    units = np.repeat(np.arange(FEWEST_UNITS - 1), 1000)
    interval = paired_bootstrap(np.ones(len(units)), units, stream(0))
    assert interval == {"difference": 1.0, "low": None, "high": None}
