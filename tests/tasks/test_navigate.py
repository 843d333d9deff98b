import numpy as np
import pytest
import torch

from icarus_mj import Env, EnvConfig, InputError, generate, load_map
from icarus_mj.config import load_config
from icarus_mj.episodes import Trial, assigned
from icarus_mj.flights import fly
from icarus_mj.scene.geoms import SPHERE
from icarus_mj.scene.worlds import Worlds
from icarus_mj.tasks.endings import Outcome
from icarus_mj.tasks.obstacles import nearest_spheres
from train.setup import fresh


def config(*settings, num_envs=1):
    return load_config(EnvConfig, {"num_envs": num_envs, "images": False}, overrides=settings)


def test_the_plane_counts_only_within_the_bounds():
    (env := Env(config(num_envs=4))).reset()
    task, ends = env.task, np.array([[0.1, 0.9, 0], [0.1, 1.1, 0], [-0.01, 0, 0], [0.1, 0.9, 0]])
    task["goal"][:], task["normal"][:3, 0], task["bounds"][:] = 0, 1, torch.tensor([[-5.0, -1, -1], [0, 1, 1]])
    env.fleet.path[:] = np.linspace(ends - [0.2, 0, 0], ends, 6, axis=1)
    assert task.judge(np.ones(4, np.float32), env.last_action).transition.passed.tolist() == [True, False, False, False]


def test_the_nearest_spheres_are_those_of_a_plain_sort():
    scenes = [generate("spheres-hard", 1), generate("spheres-easy", 2)]
    ids, points = np.arange(200) % 2, np.random.default_rng(0).uniform([-15, -10, 0], [70, 10, 10], (200, 3))
    found = nearest_spheres(Worlds.of(scenes), ids, points)
    for world, point, rows in zip(ids, points, found, strict=True):
        spheres = scenes[world].geoms[scenes[world].geoms["kind"] == SPHERE]
        every = np.column_stack([spheres["pos"] - point, spheres["half"][:, 0]])
        ranges = np.linalg.norm(every[:, :3], axis=1)
        near = every[ranges.argsort()][: min((ranges < 10).sum(), 10)]
        np.testing.assert_allclose(rows, np.vstack([near, *[[10, 10, 10, 0]] * (10 - len(near))]), atol=1e-4)
    assert {0, 10} < set((found[..., 3] > 0).sum(1))


def test_practice_changes_training_and_never_a_judged_flight(write_map):
    trials = [Trial(load_map(write_map('<geom size=".3" pos="1 0 1.5"/>', goal='pos="2 0 1.5" size=".5"')), 0, 0.0)]
    rules = "task.practice={touch_ends: false, goal_ends: false, time_limit_s: 2, bounds_m: [[-1,-1,0], [9,1,2]]}"
    cfg, ahead = (
        config(rules, "task.observations=[obstacles]", "task.rewards.spheres=1"),
        torch.tensor([[2.0, 0, 0, 0]]),
    )
    env = Env(cfg, assigned(trials, 1, "test"))
    np.testing.assert_allclose(env.reset()["state"][0, :8], [1, 0, 0, 0.3, 10, 10, 10, 0], atol=1e-6)
    steps = [env.step(ahead) for _ in range(40)]
    ended = steps[-1].ended
    assert (ended.outcome, ended.time_s) == (Outcome.timeout, 2) and ended.min_clearance_m < 0 < ended.pose[0, 0] - 3
    assert ended.obs["state"][0, 0].item() == pytest.approx(1 - ended.pose[0, 0]) and steps[-1].obs["state"][0, 0] == 1
    assert max(step.terms["spheres"] for step in steps) > 0.9 and steps[-1].terms["spheres"] == 0
    assert next(fly(lambda obs: ahead, cfg, trials, "test")).outcome == Outcome.collision
    env.task.cfg = config("task.observations=[obstacles]", "task.practice.time_limit_s=0.05").task  # a later stage
    assert env.step(ahead).truncated
    with pytest.raises(InputError, match=r"task\.practice\.starts_m must be"):
        config("task.practice.starts_m=[[0,0,0],[1,1,-1]]")


def test_agile_flight_pays_the_reference_reward_for_what_it_observes():
    env, seen = Env(fresh("agile-flight", ["num_envs=16", "task.practice.starts_m=[[5,-9,1],[50,9,9]]"], None).cfg), []
    env.reset()
    for _ in range(40):
        step = env.step(torch.tensor([[1.0, 2, 0, 20]]).expand(16, 4))
        state = step.obs["state"].clone()
        state[step.ended.ids], going = step.ended.obs["state"], ~step.terminated
        wanted, _, vel, spheres = state.split([3, 9, 3, 40], 1)
        ranges, radii = spheres.view(16, 10, 4)[..., :3].norm(dim=2), spheres[:, 3::4]
        near = ((-ranges).exp() * (ranges <= radii + 0.5)).sum(1)
        rates = torch.from_numpy(env.fleet.rate_b).float().norm(dim=1)
        expected = 0.03 - 0.01 * (vel - wanted).norm(dim=1) - 0.0001 * rates - 0.01 * near
        np.testing.assert_allclose(step.reward[going], expected[going], atol=1e-6)
        np.testing.assert_allclose(step.reward[~going], expected[~going] - 1, atol=1e-3)
        seen += [(near.max() > 0, step.terminated.any())]
    assert np.any(seen, 0).all() and wanted[0].tolist() == [3, 0, 0] and env.worlds.goal_normal[:, 0].all()
