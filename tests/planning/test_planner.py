import numpy as np
import torch

from eval import baselines
from icarus_mj import Env, EnvConfig, load_map
from icarus_mj.config import load_config
from icarus_mj.episodes import Trial, assigned
from icarus_mj.planning.planner import Planner
from icarus_mj.policy.heads import cell_rays
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.scene.worlds import Worlds
from icarus_mj.tasks.endings import Outcome


def first_outcomes(env):
    obs, act, outcomes = env.reset(), baselines.planner(env), {}
    while len(outcomes) < env.cfg.num_envs:
        step = env.step(act(obs))
        obs, outcomes = step.obs, dict(zip(step.ended.ids, step.ended.outcome, strict=True)) | outcomes
    return np.array(list(outcomes.values()))


def test_the_planner_flies_hard_corridors_in_wind():
    settings = ["num_envs=100", "quality=fast", "world.difficulty=hard", "wind.speed.values=[5]"]
    cfg = load_config(EnvConfig, overrides=settings)
    assert (first_outcomes(Env(cfg)) == Outcome.success).mean() >= 0.98


def test_it_keeps_within_the_bounds_of_a_warehouse_whose_racks_it_could_fly_over():
    cfg = load_config(EnvConfig, overrides=["num_envs=16", "quality=fast", "world={kind: warehouse, difficulty: hard}"])
    assert (first_outcomes(Env(cfg)) == Outcome.success).all()


def test_it_goes_round_a_pocket_that_the_straight_line_leads_into(write_map):
    walls = [
        (".1 2 2", "5 0 2"),
        ("1.5 .1 2", "3.5 2 2"),
        ("1.5 .1 2", "3.5 -2 2"),
        ("7 5 .1", "4 0 0"),
        ("7 5 .1", "4 0 3"),
    ]
    body = "".join(f'<geom type="box" size="{size}" pos="{pos}"/>' for size, pos in walls)
    trial = Trial(load_map(write_map(body, goal='pos="9 0 1.5" size="0.5"')), np.uint64(0), 0.0)
    assert first_outcomes(Env(EnvConfig(num_envs=1), assigned([trial], 1, "test"))) == [Outcome.success]


def test_cornered_it_creeps_and_turns_to_the_way_on(write_map):
    wall = '<geom type="box" size=".1 3 4" pos="0.8 -1 1.5"/><geom type="box" size="4 .1 4" pos="0 -4 1.5"/>'
    planner = Planner(Worlds.of([load_map(write_map(wall))]), 0.19, 2.65)
    directions = torch.nn.functional.normalize(cell_rays(CameraConfig(), 4).flatten(0, 1), dim=1)
    advice = planner.advise(directions, np.array([[0, 0, 1.5]]), np.array([[1.0, 0, 0, 0]]), np.zeros((1, 3)))
    best = advice.regret[0].argmin()
    assert advice.speed[0, best] < 0.7 and advice.yaw_rate[0, best] > 1


def test_it_goes_round_the_outside_of_a_maps_geoms(write_map):
    path = write_map(
        '<geom type="plane" size="0 0 1"/><geom type="box" size=".1 2 1.5" pos="4 0 1.5"/>',
        goal='pos="8 0 1.5" size=".5"',
    )
    cfg = load_config(EnvConfig, {"num_envs": 8, "quality": "fast", "world": {"mix": {str(path): 1}}})
    assert (first_outcomes(Env(cfg)) == Outcome.success).all()
