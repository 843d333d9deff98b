"""A run's actor and critic, as they begin."""

import torch

from icarus_mj.env import Env, Observation
from icarus_mj.memory import require_memory
from icarus_mj.policy.actor import Actor, image_of
from icarus_mj.policy.file import Policy, build_actor
from icarus_mj.policy.resnet import ResNet
from randomization.streams import episode_keys
from train.config import TrainConfig
from train.critic import Critic, critic_rows


def build_networks(
    cfg: TrainConfig, env: Env, obs: Observation, init: Policy | None, resumes: bool
) -> tuple[Actor, Critic]:
    """`obs` gives the inputs' sizes. A run that `resumes` has its weights, and so fetches no pretrained ones."""
    obs = {name: rows[:1] for name, rows in obs.items()}
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(int(episode_keys(cfg.seed, "weights", [0], 0)[0]))
        actor = build_actor(cfg.policy, cfg, env.limits.cpu(), obs["state"].shape[1]).to(env.device)
        seen = actor.glance(image_of(obs), obs["state"])
        example = critic_rows(cfg.ppo.critic, obs, actor(seen, obs["state"]).features)
        critic = Critic(cfg, example).to(env.device)
    if seen.is_cpu:  # only now is it known how large an encoder's features are
        sample = seen.nbytes + sum(each.nbytes for each in example.values())
        require_memory({"a rollout (num_envs, ppo.horizon, policy)": env.cfg.num_envs * cfg.ppo.horizon * sample})
    for network in () if resumes else (critic,) if init else (actor, critic):
        for part in network.modules():
            if isinstance(part, ResNet):
                part.load(cfg.policy.weights)
    if init:
        actor.load_state_dict(init.actor.state_dict())
        actor.head.limits.copy_(env.limits)
    return actor, critic
