"""The learning loop: a warm start by imitation, then PPO. Under torchrun, every rank runs it on its own worlds."""

import copy
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from icarus_mj import ranks
from icarus_mj.policy.actor import Output
from icarus_mj.policy.file import Policy, build_actor
from randomization.streams import episode_keys
from train.config import TrainConfig
from train.critic import Critic, critic_input
from train.figures import flight_figures
from train.gate_teacher import GateTeacher
from train.imitation import PLANNER, Teacher
from train.objective import nearness_loss, ppo_loss
from train.optimizer import Optimizer
from train.planner_teacher import PlannerTeacher
from train.rollout import Rollouts

IMITATION, PPO = "imitation", "ppo"
WARMUP = 48  # minibatches over which imitation's learning rate rises
Figures = Iterator[Mapping[str, float | Tensor]]


class Trainer:
    def __init__(self, cfg: TrainConfig, init: Policy | None = None) -> None:
        self.cfg, self.rollouts = cfg, Rollouts(cfg)
        env, obs = self.rollouts.env, self.rollouts.obs
        self.device = env.device
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self._seed("weights", 0, 0))
            self.actor = build_actor(cfg.policy, cfg, env.limits.cpu(), obs["state"].shape[1]).to(self.device)
            self.critic = Critic(critic_input(obs).shape[1], cfg.ppo.critic_layers).to(self.device)
        if init:
            self.actor.load_state_dict(init.actor.state_dict())
            self.actor.head.limits.copy_(env.limits)
        self.updates, self.total_updates = 0, math.ceil(cfg.steps / cfg.rollout_steps)
        # These two are saved, so that extending a run lengthens only its PPO stage.
        self.imitation_updates = round(cfg.imitation.share * self.total_updates)
        self._pretrained = bool(init or self.imitation_updates)
        self._teacher: Teacher | None = None
        if self.imitation_updates:
            teacher = PlannerTeacher if cfg.imitation.teacher == PLANNER else GateTeacher
            self._teacher = teacher(cfg.imitation, cfg, self.actor)
        self._actor_optimizer = Optimizer(self.actor, cfg.optimizer)
        self._critic_optimizer = Optimizer(self.critic, cfg.optimizer)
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
        generator = torch.Generator(self.device).manual_seed(self._seed("update", ranks.rank(), self.updates))
        # They are read only at the end, so that a GPU is not made to wait after each minibatch.
        figures = list(self._imitate(generator) if self.stage == IMITATION else self._reinforce(generator))
        self.updates += 1
        return _means(ranks.gathered(_means(figures)))

    def state_dict(self) -> dict[str, Any]:
        """Of the whole run. All ranks must call it."""
        counts = (self.updates, self.imitation_updates, self._pretrained)
        return {"counts": counts, **{name: part.state_dict() for name, part in self._parts().items()}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.updates, self.imitation_updates, self._pretrained = state["counts"]
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _imitate(self, generator: torch.Generator) -> Figures:
        assert self._teacher is not None
        cfg, views = self.cfg.imitation, self.cfg.rollout_steps // ranks.count()
        samples, flown = self._teacher.collect(self.updates, views)
        yield flight_figures(flown)
        order = _minibatches(len(samples["state"]), cfg.minibatch, cfg.epochs, generator)
        for number, rows in enumerate(order, self.updates * len(order)):
            rate = cfg.learning_rate * min((number + 1) / WARMUP, 1 - number / (self.imitation_updates * len(order)))
            batch = {name: column.index_select(0, rows) for name, column in samples.items()}
            output = self.actor(batch["seen"], batch["state"])
            yield self._step_actor(*self._teacher.loss(output, batch), output, batch, cfg.nearness_weight, rate)
        self._anchor.load_state_dict(self.actor.state_dict())

    def _reinforce(self, generator: torch.Generator) -> Figures:
        cfg, self._teacher = self.cfg.ppo, None  # the teacher's fields are large
        anchor = self._anchor if self._pretrained and cfg.anchor_weight else None
        rate_scale = self.rollouts.curriculum.learning_rate_scale
        samples, figures = self.rollouts.collect(self.actor, self.critic, generator, anchor)
        if self._pretrained and not self.rollouts.env.episode.all():  # all began together, and crashes end first
            figures = {name: value for name, value in figures.items() if not name.startswith("episode/")}
        yield figures
        warmup = min(cfg.critic_warmup, (self.total_updates - self.imitation_updates) // 4) * self._pretrained
        first = self.imitation_updates + warmup
        ready, anneal = self.updates >= first, (self.total_updates - self.updates) / (self.total_updates - first)
        rate = (cfg.anchored_learning_rate if anchor else cfg.learning_rate) * anneal * rate_scale
        # A network with memory is shown whole rollouts of its worlds, from the memory that they began with.
        span = cfg.horizon if self.cfg.policy.memory else 1
        count = len(samples["state"]) // span
        offsets = count * torch.arange(span, device=self.device)[:, None]
        for picks in _minibatches(count, max(cfg.minibatch // span, 1), cfg.epochs, generator):
            rows = (offsets + picks).flatten()
            batch = {name: column.index_select(0, rows) for name, column in samples.items()}
            value_loss = F.mse_loss(self.critic(batch["critic"]), batch["target"])
            self._critic_optimizer.step(value_loss, cfg.critic_learning_rate * rate_scale)
            yield {"critic/loss": value_loss.detach()}
            if ready:
                recalled = (batch["memory"][: len(picks)], batch["first"]) if "memory" in batch else ()
                output = self.actor(batch["seen"], batch["state"], *recalled)
                loss, terms = ppo_loss(cfg, output.policy, batch, anneal)
                yield self._step_actor(loss, terms, output, batch, cfg.nearness_weight, rate)
        # Only now, or the old and new log-probabilities would come from differently scaled inputs.
        self.critic.normalizer.update(samples["critic"])
        if ready:
            self.actor.normalizer.update(samples["state"])

    def _step_actor(
        self,
        loss: Tensor,
        terms: dict[str, Tensor],
        output: Output,
        batch: dict[str, Tensor],
        nearness_weight: float,
        rate: float,
    ) -> dict[str, float | Tensor]:
        if "nearness" in output.guesses:
            terms["nearness"] = nearness_loss(output.guesses["nearness"], batch["nearness"])
            loss = loss + nearness_weight * terms["nearness"]
        self._actor_optimizer.step(loss, rate)
        return {
            f"{self.stage}/learning_rate": rate,
            **{f"{self.stage}/{k}": term.detach() for k, term in terms.items()},
        }

    def _parts(self) -> dict[str, Any]:
        parts: dict[str, Any] = {"actor": self.actor, "anchor": self._anchor, "critic": self.critic}
        parts |= {"actor_optimizer": self._actor_optimizer, "critic_optimizer": self._critic_optimizer}
        if self._teacher and self.stage == IMITATION:
            parts["imitation"] = self._teacher
        return {**parts, "rollouts": self.rollouts}

    def _seed(self, purpose: str, rank: int, number: int) -> int:
        return int(episode_keys(self.cfg.seed, purpose, [rank], number)[0])


def _minibatches(count: int, size: int, epochs: int, generator: torch.Generator) -> list[Tensor]:
    """Of this rank's `count` samples, so that all ranks' together hold `size`."""
    orders = (torch.randperm(count, generator=generator, device=generator.device) for _ in range(epochs))
    return [rows for order in orders for rows in order.tensor_split(min(max(count * ranks.count() // size, 1), count))]


def _means(rows: list[Any]) -> dict[str, float]:
    columns = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            columns[name].append(float(value))
    return {name: float(np.mean(values)) for name, values in columns.items()}
