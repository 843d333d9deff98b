"""Flying the policy for one horizon, and what is learned from it."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from icarus_mj import ranks
from icarus_mj.env import Observation, Step
from icarus_mj.errors import blamed
from icarus_mj.physics.config import GROUPS
from icarus_mj.policy.actor import Actor
from icarus_mj.policy.normalizer import moments
from icarus_mj.tasks.endings import Outcome
from randomization.curriculum import Curriculum
from train import auxiliary, shards
from train.config import TrainConfig, stage_configs
from train.critic import Critic, Rows, critic_rows
from train.figures import flight_figures
from train.objective import advantages
from train.reward_scale import RewardScale
from train.sight import Sight


def _try_out(stage: TrainConfig, number: int) -> None:
    """Begins an episode in each of a later stage's worlds, so that a mistake there does not wait for the promotion."""
    with blamed(f"curriculum stage {number}"):
        for name in stage.world.weights:
            world = replace(stage.world, mix={name: 1.0})
            changes = {"num_envs": ranks.count(), "images": False, "renderer": "builtin", "device": "cpu"}
            shards.sharded_env(stage, "train", world=world, physics="batch", world_threads=0, **changes).reset()


class Rollouts:
    """Owns this rank's environment, and carries its episodes on from one rollout to the next."""

    def __init__(self, cfg: TrainConfig) -> None:
        self.cfg, self._stages, repeat = cfg, stage_configs(cfg), cfg.action_repeat
        self._ppo = replace(cfg.ppo, gamma=cfg.ppo.gamma**repeat, gae_lambda=cfg.ppo.gae_lambda**repeat)  # of a sample
        for number, stage in enumerate(self._stages[1:], 2):
            _try_out(stage, number)
        self.env = shards.sharded_env(self._stages[0], "train", control_hz=cfg.control_hz // repeat)
        self.curriculum = Curriculum(cfg.curriculum, cfg.num_envs)
        self._firsts = np.zeros((1, cfg.num_envs), np.int64)  # each stage's first episode in each world
        self.obs = self.env.reset()
        terms = dict.fromkeys(name for stage in self._stages for name in stage.task.rewards)
        self._scale, self._sight = RewardScale(self._ppo, terms).to(self.env.device), Sight()
        self._memory = self.obs["state"].new_zeros(self.env.cfg.num_envs, cfg.policy.memory)  # the GRU's
        self._goes_on = np.zeros(len(Outcome), bool)  # the endings past which values go on
        self._goes_on[[Outcome.timeout, Outcome.success]] = cfg.ppo.bootstrap_timeout, cfg.ppo.bootstrap_success
        self._images: dict[str, Tensor] = {}  # (T, N, ...) each, written over by every rollout
        self._rows: dict[str, list[Tensor]] = defaultdict(list)  # the rest of this rollout, step by step
        self._finals: list[Rows] = []  # for the critic, of the last observations of episodes whose values go on

    @torch.no_grad()
    def collect(
        self, actor: Actor, critic: Critic, generator: torch.Generator, anchor: Actor | None = None
    ) -> tuple[dict[str, Tensor], dict[str, float]]:
        """Samples (T × N, ...), valid until the next call, and figures to log. Targets are in scaled reward."""
        ppo, env = self._ppo, self.env
        self._rows, self._finals = defaultdict(list), []
        steps = [self._step(t, actor, generator, anchor) for t in range(ppo.horizon)]
        samples = {name: torch.cat(parts) for name, parts in self._rows.items()}
        samples |= {name: rows.flatten(0, 1) for name, rows in self._images.items()}
        outcomes = np.zeros((ppo.horizon, env.cfg.num_envs), np.int8)
        for row, step in zip(outcomes, steps, strict=True):
            row[step.ended.ids] = step.ended.outcome
        outcome = torch.as_tensor(outcomes, device=env.device)
        ended = outcome != Outcome.flying

        reward, sizes = self._scale(steps, env.cfg.task.rewards, ended)
        value, final_value = self._values(actor, critic, samples, np.flatnonzero(self._goes_on[outcomes]))
        advantage = advantages(reward, value, final_value, ended, ppo.gamma, ppo.gae_lambda).flatten()
        target = advantage + value[:-1].flatten()
        figures = {
            **flight_figures(steps, sizes),
            "episode/worlds": float((env.episode > 0).mean()),
            "critic/explained_variance": float(1 - advantage.var() / (target.var() + 1e-8)),
            "curriculum/stage": self.curriculum.index,
        }
        if ppo.normalize_advantages:
            mean, variance = moments(advantage)
            advantage = ((advantage - mean) / (variance.sqrt() + 1e-8)).float()
        if "collision" in samples:
            guess, decay = samples["collision"][-env.cfg.num_envs :], math.exp(-env.dt_s / ppo.forecast_s)
            samples["collision"] = auxiliary.forecasts(outcome == Outcome.collision, ended, guess, decay).flatten()
        self._follow_curriculum(outcomes)
        return samples | {"target": target, "advantage": advantage}, figures

    def state_dict(self) -> dict[str, Any]:
        sums = {name: value.cpu() for name, value in self._scale.sums.items()}
        return {
            "shards": shards.gathered_state(self.env, sums=sums, memory=self._memory.cpu(), past=self._sight.history()),
            "scale": self._scale.state_dict(),
            "curriculum": self.curriculum.state_dict(),
            "firsts": torch.from_numpy(self._firsts),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.curriculum.load_state_dict(state["curriculum"])
        self._scale.load_state_dict(state["scale"])
        self._enter_stage(state["firsts"].numpy())
        if own := shards.restore(self.env, state["shards"]):
            device = self.env.device
            self._scale.sums = {name: value.to(device) for name, value in own["sums"].items()}
            self._memory = own["memory"].to(device)
            self._sight.restore(own["past"].to(device))
        self.obs = self.env.observe()

    @torch.inference_mode()
    def _step(self, t: int, actor: Actor, generator: torch.Generator, anchor: Actor | None) -> Step:
        """All that can wait for the whole rollout does, since each call to torch costs more here than its sums."""
        obs, state, seen = self.obs, self.obs["state"], self._sight.look(actor, self.obs)
        output = actor(seen, state, self._memory)
        choice = output.policy.sample(generator)
        rows = {"seen": seen, "state": state, "component": choice.component, "choice": choice.values}
        rows |= {"log_prob": output.policy.log_prob(choice)} | critic_rows(self.cfg.ppo.critic, obs, output.features)
        rows |= auxiliary.labels(output.guesses, self.env, obs)
        if anchor:
            before = anchor(seen, state, self._memory).policy
            rows |= {"anchor_weights": before.log_weights, "anchor_means": before.means}
        if self.cfg.policy.memory:
            rows |= {"memory": self._memory, "first": obs["first"]}
        self._store(t, rows)

        step = self.env.step(actor.head.action(choice, state, self.cfg.action_repeat))
        self.obs, self._memory, ended = step.obs, output.memory, step.ended
        if (goes_on := np.flatnonzero(self._goes_on[ended.outcome])).size:
            last = {name: value[goes_on] for name, value in ended.obs.items()}
            self._finals.append(self._critic_rows(actor, last, ended.ids[goes_on]))
        if self.cfg.policy.memory:
            self._memory = self._memory * ~step.obs["first"][:, None]
        self._sight.forget(ended.ids)
        return step._replace(obs={}, ended=ended._replace(obs={}))

    def _store(self, t: int, rows: dict[str, Tensor]) -> None:
        """Images go straight to their place, since joining them afterwards would take twice the memory."""
        for name, value in rows.items():
            if not (self.cfg.images and name in ("seen", "image")):
                self._rows[name].append(value)
                continue
            if name not in self._images:
                self._images[name] = value.new_empty(self.cfg.ppo.horizon, *value.shape)
            self._images[name][t] = value

    def _critic_rows(self, actor: Actor, obs: Observation, ids: NDArray[np.int64]) -> Rows:
        """For these worlds' next observations, on which the actor has not acted."""
        kind, features = self.cfg.ppo.critic, None
        if kind == "shared":
            features = actor(self._sight.peek(actor, obs, ids), obs["state"], self._memory[ids]).features
        return critic_rows(kind, obs, features)

    def _values(
        self, actor: Actor, critic: Critic, samples: dict[str, Tensor], finals: NDArray[np.intp]
    ) -> tuple[Tensor, Tensor]:
        """As `advantages` takes them. `finals` are the samples that `_finals` came after."""
        worlds = self.env.cfg.num_envs
        later = [self._critic_rows(actor, self.obs, np.arange(worlds)), *self._finals]
        value = critic.values({name: samples[name] for name in later[0]})
        beyond = critic.values({name: torch.cat([rows[name] for rows in later]) for name in later[0]})
        final_value = torch.zeros_like(value)
        final_value[finals] = beyond[worlds:]
        return torch.cat([value, beyond[:worlds]]).view(-1, worlds), final_value.view(-1, worlds)

    def _follow_curriculum(self, own: NDArray[np.int8]) -> None:
        """Every rank follows all ranks' episodes. A promotion takes effect with the next rollout."""
        if self.curriculum.index == len(self._stages) - 1:
            return
        outcomes = np.hstack(ranks.gathered(own))
        if any(self.curriculum.update(row != Outcome.flying, row == Outcome.success) for row in outcomes):
            self._enter_stage(np.vstack([self._firsts, np.concatenate(ranks.gathered(self.env.episode)) + 1]))

    def _enter_stage(self, firsts: np.ndarray) -> None:
        self._firsts, stage = firsts, self._stages[self.curriculum.index]
        self.env.fleet.configure(replace(self.env.cfg, **{name: getattr(stage, name) for name in GROUPS}))
        self.env.cfg.task = self.env.task.cfg = stage.task
        self.env.source = shards.staged_source(self._stages[: len(firsts)], firsts, "train")
