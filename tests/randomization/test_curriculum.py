import json

import numpy as np
import pytest

from icarus_mj.config import load_config
from icarus_mj.errors import InputError
from icarus_mj.physics.config import FleetConfig
from icarus_mj.vehicle.trials import launch, record
from randomization.curriculum import PRESETS, Curriculum, CurriculumConfig
from randomization.streams import episode_keys


def curriculum(*settings, worlds=2):
    settings = ("preset=wind", "window=5", "learning_rate_factor=0.7", *settings)
    return Curriculum(load_config(CurriculumConfig, overrides=settings), worlds)


def finish(course, outcomes, world=0):
    return [course.update(np.arange(2) == world, [outcome] * 2) for outcome in outcomes]


def test_promotion_needs_a_full_window_at_the_rate():
    course = curriculum()
    assert finish(course, [0, 0, 1, 1, 1, 1]) == [False] * 5 + [True]
    assert (course.stage.name, course.learning_rate_scale) == ("steady", 0.7)
    assert finish(curriculum(), [1] * 5) == [False] * 4 + [True]


def test_only_episodes_begun_in_a_stage_count():
    course = curriculum("window=1")
    assert finish(course, [1, 1]) == [True, False]  # the second was drawn before the promotion
    assert finish(course, [1, 1], world=1) == [False, True]


def test_the_last_stage_stays():
    course = curriculum()
    assert sum(finish(course, [1] * 100)) == 3
    assert (course.stage.name, course.success_rate) == ("fields", 1.0)


def test_state_is_plain_data_and_resumes():
    course, resumed = curriculum(), curriculum()
    finish(course, [1] * 8)
    resumed.load_state_dict(json.loads(json.dumps(course.state_dict())))
    assert finish(resumed, [1] * 6, world=1) == finish(course, [1] * 6, world=1) == [0, 0, 0, 1, 0, 0]


def test_ones_own_stages():
    stages = "stages=[{name: easy, strength: 0.5, overrides: [wind.strength=0]}, {name: all}]"
    cfg = load_config(FleetConfig, overrides=curriculum("preset=none", stages).stage.settings)
    assert (cfg.dynamics.strength, cfg.wind.strength, cfg.sensors.strength) == (0.5, 0, 0.5)
    with pytest.raises(InputError, match="together with the preset"):
        curriculum(stages)


def test_a_fleet_takes_each_wind_stage_at_its_next_resets():
    fleet, ids, found = launch(FleetConfig(), 200, None), np.arange(200), []
    for stage in PRESETS["wind"]:
        running = fleet.draws["wind.speed"]
        fleet.configure(load_config(FleetConfig, overrides=stage.settings))
        np.testing.assert_array_equal(fleet.draws["wind.speed"], running)
        fleet.reset(ids, episode_keys(0, "test", ids, 1), [0, 0, 1], 0.0, [0, 0, 0])
        gusty = record(fleet, 0.0, 2, ["wind_w"])["wind_w"].std(axis=0).max() > 1e-9
        found.append((round(fleet.draws["wind.speed"].mean() * 2) / 2, gusty, fleet.draws["wind.cell_speed"].any()))
    assert found == [(0, False, False), (1, False, False), (2.5, True, False), (5, True, True)]
    with pytest.raises(InputError, match="airframe cannot change"):
        fleet.configure(FleetConfig(airframe="x500"))
