"""Flying the policy for one horizon, and what is learned from it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from icarus_mj.env import Env, Step
from icarus_mj.policy.actor import Actor
from icarus_mj.policy.cells import split_cells
from icarus_mj.policy.normalizer import Normalizer
from icarus_mj.tasks.endings import Outcome
from randomization.curriculum import Curriculum
from train.config import TrainConfig, stage_configs
from train.critic import Critic, critic_input
from train.objective import advantages

CHUNK = 128  # images at a time: larger batches fall out of the cache


class Rollouts:
    """Owns the environment, and carries its episodes on from one rollout to the next."""

    def __init__(self, cfg: TrainConfig) -> None:
        self.cfg, self.env = cfg, Env(cfg)
        self.curriculum = Curriculum(cfg.curriculum, cfg.num_envs)
        self._stages = stage_configs(cfg)
        self.env.fleet.configure(self._stages[0])
        self.obs = self.env.reset()
        self._returns = Normalizer(1)  # rewards are divided by the spread of their discounted sums
        self._discounted = torch.zeros(cfg.num_envs)
        self._rows: dict[str, Tensor] = {}

    @torch.no_grad()
    def collect(
        self, actor: Actor, critic: Critic, generator: torch.Generator, anchor: Actor | None = None
    ) -> tuple[dict[str, Tensor], dict[str, float]]:
        """Samples (T × N, ...), valid until the next call, and figures to log."""
        ppo, steps = self.cfg.ppo, []
        for t in range(ppo.horizon):
            obs = self.obs
            seen = torch.cat([actor.perceive(images) for images in obs["image"].split(CHUNK)])
            policy = actor(seen, obs["state"])[0]
            if anchor:
                before = anchor(seen, obs["state"])[0]
                self._store(t, anchor_weights=before.log_weights, anchor_means=before.means)
            choice = policy.sample(generator)
            self._store(t, seen=seen, state=obs["state"], nearness=split_cells(obs["nearness"]))
            self._store(t, critic=critic_input(obs), component=choice.component, choice=choice.values)
            self._store(t, log_prob=policy.log_prob(choice))

            step = self.env.step(actor.head.action(choice, obs["state"]))
            ended, final_value = step.terminated | step.truncated, torch.zeros_like(step.reward)
            if step.truncated.any():
                final_value[step.ended.ids] = critic(critic_input(step.ended.obs))
            discounted = ppo.gamma * self._discounted + step.reward
            self._store(
                t, reward=step.reward, discounted=discounted, ended=ended, final_value=final_value * step.truncated
            )
            self.obs, self._discounted = step.obs, discounted * ~ended
            self._follow_curriculum(step)
            steps.append(step._replace(obs={}))

        rows = self._rows
        self._returns.update(rows["discounted"].view(-1, 1))
        value = torch.stack([critic(features) for features in (*rows["critic"], critic_input(self.obs))])
        reward = rows["reward"] / self._returns.std
        advantage = advantages(reward, value, rows["final_value"], rows["ended"], ppo.gamma, ppo.gae_lambda)
        target = advantage + value[:-1]
        samples = {**rows, "target": target, "advantage": (advantage - advantage.mean()) / (advantage.std() + 1e-8)}
        explained = float(1 - advantage.var() / (target.var() + 1e-8))
        figures = {
            **flight_figures(steps),
            "critic/explained_variance": explained,
            "curriculum/stage": self.curriculum.index,
        }
        return {name: rows.flatten(0, 1) for name, rows in samples.items()}, figures

    def state_dict(self) -> dict[str, Any]:
        parts: dict[str, Any] = {"env": self.env, "returns": self._returns, "curriculum": self.curriculum}
        return {"discounted": self._discounted, **{name: part.state_dict() for name, part in parts.items()}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.curriculum.load_state_dict(state["curriculum"])
        self.env.fleet.configure(self._stages[self.curriculum.index])
        self.env.load_state_dict(state["env"])
        self._returns.load_state_dict(state["returns"])
        self.obs, self._discounted = self.env.observe(), state["discounted"]

    def _store(self, t: int, **values: Tensor) -> None:
        for name, value in values.items():
            if name not in self._rows:
                self._rows[name] = value.new_empty(self.cfg.ppo.horizon, *value.shape)
            self._rows[name][t] = value

    def _follow_curriculum(self, step: Step) -> None:
        outcome = np.zeros(self.cfg.num_envs, np.int64)
        outcome[step.ended.ids] = step.ended.outcome
        if self.curriculum.update(outcome != Outcome.flying, outcome == Outcome.success):
            self.env.fleet.configure(self._stages[self.curriculum.index])


def flight_figures(steps: list[Step]) -> dict[str, float]:
    """Each reward term's mean, and how the episodes ended, if any did."""
    terms = {name: torch.cat([step.terms[name] for step in steps]) for name in steps[0].terms}
    figures = {f"reward/{name}": float(values.mean()) for name, values in terms.items()}
    outcomes = np.concatenate([step.ended.outcome for step in steps])
    if len(outcomes):
        figures |= {f"episode/{ending.name}": float((outcomes == ending).mean()) for ending in list(Outcome)[1:]}
        figures["episode/return"] = float(np.concatenate([step.ended.reward for step in steps]).mean())
        figures["episode/time_s"] = float(np.concatenate([step.ended.time_s for step in steps]).mean())
    return figures
