"""Flying the policy for one horizon, and what is learned from it."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from icarus_mj import ranks
from icarus_mj.env import Step
from icarus_mj.errors import InputError
from icarus_mj.policy.actor import Actor
from icarus_mj.policy.cells import split_cells
from icarus_mj.policy.normalizer import Normalizer, moments
from icarus_mj.tasks.endings import Outcome
from randomization.curriculum import Curriculum
from train import shards
from train.config import TrainConfig, stage_configs
from train.critic import Critic, critic_input
from train.figures import flight_figures
from train.objective import advantages
from train.sight import Sight


def _try_out(stage: TrainConfig, number: int) -> None:
    """Begins an episode in each of a later stage's worlds, so that a mistake there does not wait for the promotion."""
    try:
        for name in stage.world.weights:
            world = replace(stage.world, mix={name: 1.0})
            changes = {"num_envs": ranks.count(), "images": False, "renderer": "builtin", "device": "cpu"}
            shards.sharded_env(stage, "train", world=world, physics="batch", world_threads=0, **changes).reset()
    except InputError as error:
        raise InputError(f"curriculum stage {number}: {error}") from None


class Rollouts:
    """Owns this rank's environment, and carries its episodes on from one rollout to the next."""

    def __init__(self, cfg: TrainConfig) -> None:
        self.cfg, self._stages = cfg, stage_configs(cfg)
        for number, stage in enumerate(self._stages[1:], 2):
            _try_out(stage, number)
        self.env = shards.sharded_env(self._stages[0], "train")
        self.curriculum = Curriculum(cfg.curriculum, cfg.num_envs)
        self._firsts = np.zeros((1, cfg.num_envs), np.int64)  # each stage's first episode in each world
        self.obs = self.env.reset()
        self._spread = Normalizer(1).to(self.env.device)  # of what `ppo.reward_scale` names
        self._discounted = self.obs["state"].new_zeros(self.env.cfg.num_envs)
        self._memory = self._discounted.new_zeros(self.env.cfg.num_envs, cfg.policy.memory)
        self._sight = Sight()
        self._rows: dict[str, Tensor] = {}

    @torch.no_grad()
    def collect(
        self, actor: Actor, critic: Critic, generator: torch.Generator, anchor: Actor | None = None
    ) -> tuple[dict[str, Tensor], dict[str, float]]:
        """Samples (T × N, ...), valid until the next call, and figures to log."""
        ppo, rows = self.cfg.ppo, self._rows
        steps = [self._step(t, actor, critic, generator, anchor) for t in range(ppo.horizon)]
        reward = rows["reward"]
        if ppo.reward_scale != "none":
            self._spread.update(rows["discounted" if ppo.reward_scale == "return" else "reward"].view(-1, 1))
            reward = reward / self._spread.std
        value = torch.cat([critic(rows["critic"].flatten(0, 1)), critic(critic_input(self.obs))]).view(
            -1, len(reward[0])
        )
        advantage = advantages(reward, value, rows["final_value"], rows["ended"], ppo.gamma, ppo.gae_lambda)
        target = advantage + value[:-1]
        mean, variance = moments(advantage.view(-1, 1))
        samples = {**rows, "target": target, "advantage": ((advantage - mean) / (variance.sqrt() + 1e-8)).float()}
        figures = {
            **flight_figures(steps),
            "critic/explained_variance": float(1 - advantage.var() / (target.var() + 1e-8)),
            "curriculum/stage": self.curriculum.index,
        }
        self._follow_curriculum(steps)
        return {name: column.flatten(0, 1) for name, column in samples.items()}, figures

    def state_dict(self) -> dict[str, Any]:
        carried = {"discounted": self._discounted.cpu(), "memory": self._memory.cpu(), "past": self._sight.history()}
        return {
            "shards": shards.gathered_state(self.env, **carried),
            "spread": self._spread.state_dict(),
            "curriculum": self.curriculum.state_dict(),
            "firsts": torch.from_numpy(self._firsts),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.curriculum.load_state_dict(state["curriculum"])
        self._spread.load_state_dict(state["spread"])
        self._enter_stage(state["firsts"].numpy())
        if own := shards.restore(self.env, state["shards"]):
            self._discounted, self._memory = (own[name].to(self.env.device) for name in ("discounted", "memory"))
            self._sight.restore(own["past"].to(self.env.device))
        self.obs = self.env.observe()

    @torch.inference_mode()
    def _step(self, t: int, actor: Actor, critic: Critic, generator: torch.Generator, anchor: Actor | None) -> Step:
        obs, state, seen = self.obs, self.obs["state"], self._sight.look(actor, self.obs)
        output = actor(seen, state, self._memory)
        if anchor:
            before = anchor(seen, state, self._memory).policy
            self._store(t, anchor_weights=before.log_weights, anchor_means=before.means)
        if "nearness" in output.guesses:
            self._store(t, nearness=split_cells(obs["nearness"]))
        if self.cfg.policy.memory:
            self._store(t, memory=self._memory, first=obs["first"])
        choice = output.policy.sample(generator)
        self._store(t, seen=seen, state=state, critic=critic_input(obs), log_prob=output.policy.log_prob(choice))
        self._store(t, component=choice.component, choice=choice.values)

        step = self.env.step(actor.head.action(choice, state))
        ended, final_value = step.terminated | step.truncated, torch.zeros_like(step.reward)
        outcome = step.ended.outcome
        goes_on = (outcome == Outcome.timeout) | (outcome == Outcome.success) & self.cfg.ppo.bootstrap_success
        if goes_on.any():
            final_value[step.ended.ids[goes_on]] = critic(critic_input(step.ended.obs))[goes_on]
        discounted = self.cfg.ppo.gamma * self._discounted + step.reward
        self._store(t, reward=step.reward, discounted=discounted, ended=ended, final_value=final_value)
        self.obs, self._discounted, self._memory = step.obs, discounted * ~ended, output.memory * ~ended[:, None]
        self._sight.forget(step.ended.ids)
        return step._replace(obs={})

    def _store(self, t: int, **values: Tensor) -> None:
        for name, value in values.items():
            if name not in self._rows:
                self._rows[name] = value.new_empty(self.cfg.ppo.horizon, *value.shape)
            self._rows[name][t] = value

    def _follow_curriculum(self, steps: list[Step]) -> None:
        """Every rank follows all ranks' episodes. A promotion takes effect with the next rollout."""
        if self.curriculum.index == len(self._stages) - 1:
            return
        own = np.zeros((len(steps), self.env.cfg.num_envs), np.int8)
        for row, step in zip(own, steps, strict=True):
            row[step.ended.ids] = step.ended.outcome
        outcomes = np.hstack(ranks.gathered(own))
        if any(self.curriculum.update(row != Outcome.flying, row == Outcome.success) for row in outcomes):
            self._enter_stage(np.vstack([self._firsts, np.concatenate(ranks.gathered(self.env.episode)) + 1]))

    def _enter_stage(self, firsts: np.ndarray) -> None:
        self._firsts, stage = firsts, self._stages[self.curriculum.index]
        self.env.fleet.configure(stage)
        self.env.cfg.task = self.env.task.cfg = stage.task
        self.env.source = shards.staged_source(self._stages[: len(firsts)], firsts, "train")
