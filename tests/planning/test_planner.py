import numpy as np
import torch

from icarus_mj import Env, EnvConfig, load_map
from icarus_mj.config import load_config
from icarus_mj.episodes import Trial, assigned
from icarus_mj.planning.planner import Planner
from icarus_mj.policy.heads import cell_rays
from icarus_mj.rendering.camera import CameraConfig
from icarus_mj.scene.worlds import Worlds
from icarus_mj.tasks.endings import Outcome
from icarus_mj.tasks.frames import body_axes_h
from icarus_mj.tasks.observations import UP_B
from train.imitation import ImitationConfig

# The directions to choose from. Just past a sharp bend, the way on can lie outside the policy's 90° view.
FAN = CameraConfig(width=96, height=48, fovy=70, lens="fisheye")


def first_outcomes(env):
    obs, planner, outcomes = (
        env.reset(),
        Planner(env.worlds, env.fleet.airframe.radius, ImitationConfig.speed_m_s, ImitationConfig.open_speed_m_s),
        {},
    )
    directions = torch.nn.functional.normalize(cell_rays(FAN, 4).flatten(0, 1), dim=1)
    while len(outcomes) < env.cfg.num_envs:
        advice = planner.advise(directions, env.fleet.pos, env.fleet.quat, env.fleet.vel_w)
        best = advice.regret.argmin(1, keepdim=True)
        velocity = (directions[best] @ body_axes_h(obs["state"][:, UP_B]))[:, 0] * advice.speed.gather(1, best)
        step = env.step(torch.cat([velocity, advice.yaw_rate.gather(1, best)], 1))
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
