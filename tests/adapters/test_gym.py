import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from icarus_mj import Env, InputError

CORRIDOR, RACE = "icarus_mj:Icarus/Corridor-v0", "icarus_mj:Icarus/Race-v0"
HOVER, DIVE = [0, 0, 0, 0], [0, 0, -1, 0]


def same(a, b):
    return a.keys() == b.keys() and all(np.array_equal(a[key], b[key]) for key in a)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", ["Corridor", "Forest", "Warehouse", "Spheres", "Race"])
def test_the_checker_finds_nothing(name):
    check_env(gymnasium.make(f"icarus_mj:Icarus/{name}-v0", privileged=name == "Forest").unwrapped)


def test_the_race_has_its_own_rates_and_actions_from_minus_one_to_one():
    envs = gymnasium.make_vec(RACE, 4, images=False)
    obs, _ = envs.reset(seed=0)
    cfg, (low, high, hover) = envs.env.cfg, envs.env.limits
    assert (cfg.task.name, cfg.action, cfg.control_hz, cfg.physics_hz) == ("race", "rates", 50, 200)
    assert set(obs) == {"state", "imu"} and envs.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
    envs.step(np.outer([-1, 1, 0, 0.5], np.ones(4)))
    assert torch.allclose(envs.env.last_action, torch.stack([low, high, hover, (hover + high) / 2]))


def test_the_vector_env_gives_what_the_bare_one_does(brief_map):
    envs = gymnasium.make_vec(CORRIDOR, 3, quality="fast", physical_actions=True, privileged=True, **brief_map)
    envs.reset(seed=5)
    bare, actions, outcomes = Env(envs.env.cfg), np.float32([HOVER, [0, 0, -4, 0], HOVER]), set()
    bare.reset()
    for _ in range(25):
        (obs, reward, terminated, truncated, info), step = envs.step(actions), bare.step(torch.from_numpy(actions))
        assert obs in envs.observation_space and same(obs, {key: step.obs[key] for key in obs}) and len(obs) == 5
        assert np.array_equal([reward, terminated, truncated], [step.reward, step.terminated, step.truncated])
        assert np.array_equal(np.flatnonzero(info.get("_final_obs", [])), step.ended.ids)
        for row, world in enumerate(step.ended.ids):
            final = info["final_info"]
            assert same(info["final_obs"][world], {key: step.ended.obs[key][row] for key in obs})
            assert np.array_equal(final["dynamics.inertia"][world], step.ended.draws["dynamics.inertia"][row])
            assert final["path_m"][world] == step.ended.path_m[row] and final["_path_m"][world]
            outcomes.add((world, final["outcome"][world], truncated[world]))
    assert outcomes == {(0, "timeout", True), (1, "collision", False), (2, "timeout", True)}


def test_a_single_env_shows_the_last_observation_and_then_waits(brief_map):
    env, envs = (make(CORRIDOR, images=False, **brief_map) for make in (gymnasium.make, gymnasium.make_vec))
    env.reset(seed=1), envs.reset(seed=1)
    for action, outcome in [(DIVE, "collision"), (HOVER, "timeout")]:
        info = {}
        while not info:
            (obs, _, terminated, truncated, info), (after, *_, infos) = env.step(action), envs.step([action])
        assert (info["outcome"], truncated, terminated) == (outcome, outcome == "timeout", outcome != "timeout")
        assert same(obs, infos["final_obs"][0])
        with pytest.raises(InputError, match="the episode has ended"):
            env.step(action)
        assert np.array_equal(env.reset()[0]["state"], after["state"][0])


def test_unseeded_copies_differ_and_seeded_ones_agree():
    def first(**options):
        return gymnasium.make(CORRIDOR, images=False, **options).reset()[0]

    assert not same(first(), first()) and same(first(seed=4), first(seed=4))


@pytest.mark.parametrize("camera", [{}, {"intrinsics": [40, 30, 20, 35]}])
def test_frames_are_the_cameras_view_enlarged_even_without_images_and_at_the_end(camera):
    options = {"quality": "fast", "camera": camera, "sensors": {"strength": 0}, "imaging": {"strength": 0}, "seed": 2}
    seeing, blind = (
        gymnasium.make(CORRIDOR, **options),
        gymnasium.make(CORRIDOR, images=False, render_mode="rgb_array", **options),
    )

    def error(obs):
        return np.abs(blind.render().reshape(64, 4, 64, 4, 3).mean((1, 3)) - obs["image"]).mean()

    (first, _), _, info = seeing.reset(), blind.reset(), {}
    assert error(first) < 6
    while not info:
        (last, *_, info), _ = seeing.step(DIVE), blind.step(DIVE)
    assert error(last) < 6 < error(first) / 2
    blind.reset()
    assert error(seeing.reset()[0]) < 6


def test_a_vector_env_renders_each_world():
    envs = gymnasium.make_vec(CORRIDOR, 2, quality="fast", render_mode="rgb_array", camera={"width": 96})
    envs.reset(seed=0)
    a, b = envs.render()
    assert a.shape == (256, 384, 3) and a.dtype == np.uint8 and (a != b).any() and envs.metadata["render_fps"] == 20


def test_mistakes_are_named():
    envs = gymnasium.make_vec(CORRIDOR, 2, images=False)
    with pytest.raises(InputError, match="call reset before step"):
        envs.step([HOVER] * 2)
    with pytest.raises(InputError, match="seed must be at most"):
        envs.reset(seed=2**63)
    with pytest.raises(InputError, match="reset takes no options, not reset_mask"):
        envs.reset(options={"reset_mask": np.ones(2, bool)})
    envs.reset()
    with pytest.raises(InputError, match=r"shape \(2, 4\), for vx, vy, vz, yaw_rate; not \(4,\)"):
        envs.step(HOVER)
    with pytest.raises(InputError, match="world 1 holds a NaN"):
        envs.step([HOVER, [np.nan] * 4])
    with pytest.raises(InputError, match=r"use gymnasium\.make_vec"):
        gymnasium.make(CORRIDOR, num_envs=8)
    with pytest.raises(InputError, match="render_mode must be None or 'rgb_array'"):
        gymnasium.make_vec(CORRIDOR, render_mode="depth_array")
