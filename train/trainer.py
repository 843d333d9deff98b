"""The learning loop: a warm start by imitation, then PPO."""

import copy
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from icarus_mj.policy.file import Policy, build_actor
from randomization.streams import episode_keys
from train.config import TrainConfig
from train.critic import Critic, critic_input
from train.imitation import Teacher, imitation_loss
from train.objective import ppo_loss
from train.optimizer import Optimizer
from train.rollout import Rollouts, flight_figures

IMITATION, PPO = "imitation", "ppo"
WARMUP = 48  # minibatches over which imitation's learning rate rises


class Trainer:
    def __init__(self, cfg: TrainConfig, init: Policy | None = None) -> None:
        self.cfg, self.rollouts = cfg, Rollouts(cfg)
        fleet = self.rollouts.env.fleet
        limits = torch.from_numpy(np.stack([fleet.action_low, fleet.action_high, fleet.hover_action]))
        with torch.random.fork_rng():
            torch.manual_seed(self._seed("weights", 0))
            self.actor = build_actor(cfg.policy, cfg, limits, self.rollouts.obs["state"].shape[1])
            self.critic = Critic(critic_input(self.rollouts.obs).shape[1])
        if init:
            self.actor.load_state_dict({**init.actor.state_dict(), "head.limits": self.actor.head.limits})
        self._actor_optimizer, self._critic_optimizer = Optimizer(self.actor), Optimizer(self.critic)
        self.updates, self.total_updates = 0, math.ceil(cfg.steps / cfg.rollout_steps)
        # These two are saved, so that extending a run lengthens only its PPO stage.
        self.imitation_updates = round(cfg.imitation.share * self.total_updates)
        self._pretrained = bool(init or self.imitation_updates)
        self._teacher = Teacher(cfg.imitation, cfg, self.actor) if self.imitation_updates else None
        self._anchor = copy.deepcopy(self.actor)  # the policy as it was before PPO

    @property
    def steps(self) -> int:
        return self.updates * self.cfg.rollout_steps

    @property
    def stage(self) -> str:
        """Of the next update."""
        return IMITATION if self.updates < self.imitation_updates else PPO

    def update(self) -> dict[str, float]:
        """Learns from `cfg.rollout_steps` new samples. Returns figures to log."""
        logged = defaultdict(list)
        for figures in self._imitate() if self.stage == IMITATION else self._reinforce():
            for name, value in figures.items():
                logged[name].append(value)
        self.updates += 1
        return {name: float(np.mean(values)) for name, values in logged.items()}

    def state_dict(self) -> dict[str, Any]:
        counts = (self.updates, self.imitation_updates, self._pretrained)
        return {"counts": counts, **{name: part.state_dict() for name, part in self._parts().items()}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.updates, self.imitation_updates, self._pretrained = state["counts"]
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _imitate(self) -> Iterator[dict[str, float]]:
        assert self._teacher is not None
        cfg, generator = self.cfg.imitation, torch.Generator().manual_seed(self._seed("update", self.updates))
        samples, flown = self._teacher.collect(self.updates, self.cfg.rollout_steps)
        yield flight_figures(flown)
        self.actor.normalizer.update(samples["state"])
        order = _minibatches(len(samples["state"]), cfg.minibatch, cfg.epochs, generator)
        for number, rows in enumerate(order, self.updates * len(order)):
            rate = cfg.learning_rate * min((number + 1) / WARMUP, 1 - number / (self.imitation_updates * len(order)))
            batch = {name: column.index_select(0, rows) for name, column in samples.items()}
            policy, near, _ = self.actor(batch["seen"], batch["state"])
            yield self._step_actor(*imitation_loss(cfg, policy, batch), near, batch, cfg.nearness_weight, rate)
        self._anchor.load_state_dict(self.actor.state_dict())

    def _reinforce(self) -> Iterator[dict[str, float]]:
        cfg, count, self._teacher = (self.cfg.ppo, self.cfg.rollout_steps, None)  # the teacher's fields are large
        generator = torch.Generator().manual_seed(self._seed("update", self.updates))
        anchor = self._anchor if self._pretrained and cfg.anchor_weight else None
        samples, figures = self.rollouts.collect(self.actor, self.critic, generator, anchor)
        if self._pretrained and not self.rollouts.env.episode.all():  # all began together, and crashes end first
            figures = {name: value for name, value in figures.items() if not name.startswith("episode/")}
        yield figures
        warmup = min(cfg.critic_warmup, (self.total_updates - self.imitation_updates) // 4) * self._pretrained
        first = self.imitation_updates + warmup
        ready, anneal = self.updates >= first, (self.total_updates - self.updates) / (self.total_updates - first)
        rate = (cfg.anchored_learning_rate if anchor else cfg.learning_rate) * anneal
        rate *= self.rollouts.curriculum.learning_rate_scale
        for rows in _minibatches(count, cfg.minibatch, cfg.epochs, generator):
            batch = {name: column.index_select(0, rows) for name, column in samples.items()}
            value_loss = F.mse_loss(self.critic(batch["critic"]), batch["target"])
            self._critic_optimizer.step(value_loss, cfg.critic_learning_rate)
            yield {"critic/loss": value_loss.item()}
            if ready:
                policy, near, _ = self.actor(batch["seen"], batch["state"])
                yield self._step_actor(*ppo_loss(cfg, policy, batch, anneal), near, batch, cfg.nearness_weight, rate)
        # Only now, or the old and new log-probabilities would come from differently scaled inputs.
        self.critic.normalizer.update(samples["critic"])
        if ready:
            self.actor.normalizer.update(samples["state"])

    def _step_actor(
        self,
        loss: Tensor,
        terms: dict[str, Tensor],
        near: Tensor,
        batch: dict[str, Tensor],
        nearness_weight: float,
        rate: float,
    ) -> dict[str, float]:
        terms["nearness"] = F.smooth_l1_loss(near["nearness"], batch["nearness"], beta=0.05)
        self._actor_optimizer.step(loss + nearness_weight * terms["nearness"], rate)
        return {
            f"{self.stage}/learning_rate": rate,
            **{f"{self.stage}/{name}": term.item() for name, term in terms.items()},
        }

    def _parts(self) -> dict[str, Any]:
        networks: dict[str, Any] = {
            "actor": self.actor,
            "anchor": self._anchor,
            "critic": self.critic,
            "rollouts": self.rollouts,
        }
        if self._teacher and self.stage == IMITATION:
            networks["imitation"] = self._teacher.env
        return {**networks, "actor_optimizer": self._actor_optimizer, "critic_optimizer": self._critic_optimizer}

    def _seed(self, purpose: str, number: int) -> int:
        return int(episode_keys(self.cfg.seed, purpose, [0], number)[0])


def _minibatches(count: int, size: int, epochs: int, generator: torch.Generator) -> list[Tensor]:
    orders = (torch.randperm(count, generator=generator) for _ in range(epochs))
    return [rows for order in orders for rows in order.tensor_split(max(count // size, 1))]
