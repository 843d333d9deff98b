"""Stable-Baselines3's PPO learns to fly three gates, on a new track in every episode.

python examples/train_sb3.py [--steps 800000] [--seed 0]
"""

import argparse

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from icarus_mj.adapters.sb3 import IcarusVecEnv

COURSE = {
    "images": False,
    "world": {"track": {"gates": 3, "time_limit_s": 15}},
    "action": "velocity",
    "control_hz": 20,
    "physics_hz": 100,
    "max_speed_m_s": 4,
    "max_climb_m_s": 2,
    "task": {"cruise_m_s": 3},  # flying faster earns no more
}


def success_rate(model: PPO, envs: VecNormalize, episodes: int) -> float:
    """On tracks that training has not met."""
    envs.training, won = False, []
    envs.seed(model.seed + 1_000_000)

    def note(local: dict, _: dict) -> None:
        if local["done"]:
            won.append(local["info"]["is_success"])

    evaluate_policy(model, envs, episodes, callback=note)
    return float(np.mean(won))


def main(argv: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=800_000)
    parser.add_argument("--num-envs", type=int, default=256)
    parser.add_argument("--episodes", type=int, default=1024, help="of the final test")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)

    envs = VecNormalize(IcarusVecEnv("race", args.num_envs, **COURSE))
    settings = {"n_steps": 32, "batch_size": 4 * args.num_envs, "n_epochs": 4, "learning_rate": 1e-3, "gamma": 0.98}
    model = PPO("MultiInputPolicy", envs, policy_kwargs={"log_std_init": -1}, seed=args.seed, verbose=1, **settings)
    model.learn(args.steps, log_interval=10)
    rate = success_rate(model, envs, args.episodes)
    print(f"all three gates in {rate:.1%} of {args.episodes} episodes")
    return rate


if __name__ == "__main__":
    main()
