"""The one learning loop. Imitation and PPO differ only in the actor's loss; the critic learns throughout."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from icarus_mj.policy.actor import Actor
from icarus_mj.policy.file import Policy
from icarus_mj.policy.heads import Steering
from randomization.streams import episode_keys
from train.config import TrainConfig
from train.critic import Critic, critic_input
from train.imitation import Teacher, imitation_loss
from train.objective import ppo_loss
from train.optimizer import Optimizer
from train.rollout import Rollouts

IMITATION, PPO = "imitation", "ppo"
WARMUP_UPDATES = 2  # over which imitation's learning rate rises


class Trainer:
    def __init__(self, cfg: TrainConfig, init: Policy | None = None) -> None:
        self.cfg, self.rollouts = cfg, Rollouts(cfg)
        fleet = self.rollouts.env.fleet
        limits = torch.from_numpy(np.stack([fleet.action_low, fleet.action_high, fleet.hover_action]))
        with torch.random.fork_rng():
            torch.manual_seed(self._seed("weights", 0))
            self.actor = Actor(cfg.policy, cfg.camera, cfg.action, limits)
            self.critic = Critic(critic_input(self.rollouts.obs).shape[1])
        if init:
            self.actor.load_state_dict({**init.actor.state_dict(), "head.limits": self.actor.head.limits})
        self._optimizer = Optimizer(self.actor, self.critic)
        self._teacher: Teacher | None = None
        self.updates, self.total_updates = 0, math.ceil(cfg.steps / cfg.rollout_steps)
        # These two are saved, so that extending a run lengthens only its PPO stage.
        self.imitation_updates = round(cfg.imitation.share * self.total_updates)
        self._frozen_updates = min(cfg.ppo.critic_warmup, self.total_updates // 4) if init and not self.imitation_updates else 0

    @property
    def steps(self) -> int:
        return self.updates * self.cfg.rollout_steps

    @property
    def stage(self) -> str:
        """Of the next update."""
        return IMITATION if self.updates < self.imitation_updates else PPO

    def update(self) -> dict[str, float]:
        """One rollout, and some epochs over it. Returns figures to log."""
        generator = torch.Generator().manual_seed(self._seed("update", self.updates))
        samples, figures = self.rollouts.collect(self.actor, self.critic, self._current_teacher(), generator)
        settings = self.cfg.imitation if self.stage == IMITATION else self.cfg.ppo
        count, parts = self.cfg.rollout_steps, defaultdict(list)
        if self.stage == IMITATION:
            order = torch.multinomial(samples["priority"], settings.epochs * count, True, generator=generator)
        else:
            order = torch.cat([torch.randperm(count, generator=generator) for _ in range(settings.epochs)])
        batches = order.tensor_split(settings.epochs * max(count // settings.minibatch, 1))
        for done, rows in enumerate(batches):
            anneal = self._anneal(self.updates + (done + 0.5) / len(batches))
            loss, terms = self._loss({name: column.index_select(0, rows) for name, column in samples.items()}, anneal)
            rate = anneal * settings.learning_rate * self.rollouts.curriculum.learning_rate_scale
            self._optimizer.step(loss, rate, self.cfg.ppo.critic_learning_rate, self.cfg.ppo.max_grad_norm)
            for name, term in terms.items():
                parts[name].append(term.item())
        # Only now, or the old and new log-probabilities would come from differently scaled inputs.
        self.actor.normalizer.update(samples["state"])
        self.critic.normalizer.update(samples["critic"])
        figures |= {name: float(np.mean(values)) for name, values in parts.items()}
        figures[f"{self.stage}/learning_rate"] = rate
        self.updates += 1
        return figures

    def state_dict(self) -> dict[str, Any]:
        counts = {"updates": self.updates, "imitation_updates": self.imitation_updates, "frozen_updates": self._frozen_updates}
        return {**counts, **{name: part.state_dict() for name, part in self._parts().items()}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.updates, self.imitation_updates, self._frozen_updates = state["updates"], state["imitation_updates"], state["frozen_updates"]
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _loss(self, batch: dict[str, Tensor], anneal: float) -> tuple[Tensor, dict[str, Tensor]]:
        policy, near = self.actor(batch["image"], batch["state"])
        if self.stage == IMITATION:
            (loss, terms), nearness_weight = imitation_loss(self.cfg.imitation, policy, batch), self.cfg.imitation.nearness_weight
        else:
            (loss, terms), nearness_weight = ppo_loss(self.cfg.ppo, policy, batch, anneal), self.cfg.ppo.nearness_weight
        terms["nearness"] = F.smooth_l1_loss(near, batch["nearness"], beta=0.05)
        value_loss = F.mse_loss(self.critic(batch["critic"]), batch["target"])
        named = {f"{self.stage}/{name}": term for name, term in terms.items()}
        return loss + nearness_weight * terms["nearness"] + value_loss, {**named, "critic/loss": value_loss}

    def _anneal(self, updates: float) -> float:
        """The share of the full learning rate. It falls linearly to 0 at the end of each stage."""
        if self.stage == IMITATION:
            return min(updates / WARMUP_UPDATES, 1.0, 1.25 * (1 - updates / self.imitation_updates))
        first = self.imitation_updates + self._frozen_updates
        return 0.0 if updates < first else 1 - (updates - first) / (self.total_updates - first)

    def _current_teacher(self) -> Teacher | None:
        if self.stage == PPO:
            self._teacher = None  # its fields are large
        elif self._teacher is None:
            assert isinstance(self.actor.head, Steering)
            self._teacher = Teacher(self.cfg.imitation, self.rollouts.env, self.actor.head)
        return self._teacher

    def _parts(self) -> dict[str, Any]:
        return {"actor": self.actor, "critic": self.critic, "optimizer": self._optimizer, "rollouts": self.rollouts}

    def _seed(self, purpose: str, number: int) -> int:
        return int(episode_keys(self.cfg.seed, purpose, [0], number)[0])
