import gymnasium
import numpy as np
import pytest

pytest.importorskip("stable_baselines3")
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from icarus_mj.adapters.sb3 import IcarusVecEnv

HOVER, DIVE = [0, 0, 0, 0], [0, 0, -1, 0]


def test_it_reports_what_the_librarys_own_wrappers_do(brief_map):
    ours = IcarusVecEnv("corridor", 3, images=False, **brief_map)
    theirs = DummyVecEnv([lambda: Monitor(gymnasium.make("icarus_mj:Icarus/Corridor-v0", images=False, **brief_map))])
    ours.seed(7), theirs.seed(7)
    assert np.array_equal(ours.reset()["state"][:1], theirs.reset()["state"])
    time_outs = []
    for action in [HOVER] * 20 + [DIVE] * 19:
        obs, reward, done, (info, *others) = ours.step(np.array([action, DIVE, HOVER]))
        their_obs, their_reward, their_done, (their_info,) = theirs.step(np.array([action]))
        assert np.array_equal(obs["state"][:1], their_obs["state"]) and (reward[0], done[0]) == (
            their_reward,
            their_done,
        )
        assert [bool(each) for each in (info, *others)] == done.tolist() and others[0] is not others[1]
        if done[0]:
            assert np.array_equal(info["terminal_observation"]["state"], their_info["terminal_observation"]["state"])
            assert all(
                info[key] == their_info[key] for key in ("TimeLimit.truncated", "is_success", "outcome", "time_s")
            )
            assert all(info["episode"][key] == pytest.approx(their_info["episode"][key], abs=1e-4) for key in "rl")
            time_outs.append(info["TimeLimit.truncated"])
    assert time_outs == [True, False]


def test_neighbouring_seeds_share_no_episode():
    envs, rows = IcarusVecEnv("corridor", 4, images=False), set()
    for seed in (1, 2):
        envs.seed(seed)
        rows |= {row.tobytes() for row in envs.reset()["state"]}
    assert len(rows) == 8


@pytest.mark.filterwarnings("error::UserWarning")
def test_ppo_trains_on_images_through_time_outs(brief_map):
    envs = IcarusVecEnv("corridor", 2, quality="fast", render_mode="rgb_array", max_climb_m_s=0.1, **brief_map)
    model = PPO("MultiInputPolicy", envs, n_steps=24, batch_size=48, n_epochs=1, seed=0, device="cpu").learn(48)
    assert [episode["l"] for episode in model.ep_info_buffer] == [20, 20]
    assert evaluate_policy(model, envs, 2, return_episode_rewards=True)[1] == [20, 20]
    assert envs.render().shape == (512, 256, 3)
