import numpy as np
import pytest

from icarus_mj.errors import InputError
from icarus_mj.physics.config import FleetConfig
from icarus_mj.vehicle.trials import launch, record
from randomization import events
from randomization.dynamics import MAX_LATENCY_S
from randomization.streams import uniform


@pytest.fixture(autouse=True)
def own_table():
    before = dict(events.RANDOMIZERS)
    yield
    events.RANDOMIZERS.clear()
    events.RANDOMIZERS.update(before)


def launched(function, worlds=4, wind=None):
    return launch(FleetConfig(action="rotors", randomizers=[events.randomizer(function).__name__]), worlds, wind)


def test_a_randomizer_changes_the_vehicle_that_flies_whatever_the_batch():
    def payload(draws, keys):
        draws["dynamics.mass"] += 0.1 + 0.2 * uniform(keys)

    loaded, plain = launched(payload), launch(FleetConfig(action="rotors"), 4, None)
    extra = loaded.draws["dynamics.mass"] - plain.draws["dynamics.mass"]
    assert ((extra > 0.1) & (extra < 0.3)).all() and len(set(extra)) == 4
    np.testing.assert_array_equal(launched(payload, 2).mass_ratio, loaded.mass_ratio[:2])
    heavy, light = (record(fleet, fleet.hover_action, 20, ["pos"])["pos"][-1, :, 2] for fleet in (loaded, plain))
    assert (heavy < light - 0.1).all()


def test_values_stay_possible_and_the_benchmarks_wind_stays_the_benchmarks():
    def extreme(draws, keys):
        draws["dynamics.action_latency"], draws["wind.speed"], draws["wind.gust"] = 9.0, 7.0, 0.0

    draws, benchmark = launched(extreme).draws, launched(extreme, wind=2.0).draws
    assert (draws["dynamics.action_latency"] == MAX_LATENCY_S).all() and (draws["wind.speed"] == 7).all()
    assert (benchmark["wind.speed"] == 2).all() and (benchmark["wind.gust"] == 0.3).all()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda draws, keys: draws.update(mass=1.0), "set 'mass', which is not one of dynamics.mass"),
        (lambda draws, keys: draws.update({"dynamics.inertia": np.ones(4)}), r"the shape \(4, 3\)"),
        (lambda draws, keys: draws["wind.speed"].fill(np.nan), "made wind.speed infinite or NaN"),
        (lambda draws, keys: {"dynamics.mass": 1.0}, "return nothing"),
    ],
)
def test_mistakes_are_named(function, message):
    with pytest.raises(InputError, match=message):
        launched(function)


def test_an_unknown_name_is_refused():
    with pytest.raises(InputError, match="no imported @randomizer is named 'paylod'"):
        launch(FleetConfig(randomizers=["paylod"]), 1, None)
