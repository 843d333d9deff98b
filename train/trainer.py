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
from icarus_mj.errors import InputError
from icarus_mj.policy.actor import Output
from icarus_mj.policy.file import Policy
from randomization.streams import episode_keys
from train.auxiliary import LOSSES
from train.config import TrainConfig
from train.figures import flight_figures
from train.gate_teacher import GateTeacher
from train.imitation import Teacher
from train.method_config import PLANNER
from train.networks import build_networks
from train.objective import ppo_loss
from train.optimizer import Optimizer
from train.planner_teacher import PlannerTeacher
from train.rollout import Rollouts
from train.schedule import Schedule

IMITATION, PPO = "imitation", "ppo"
WARMUP = 48  # minibatches over which imitation's learning rate rises
IMITATION_MAX_NORM = 1.0  # of its gradient
Figures = Iterator[Mapping[str, float | Tensor]]


class Trainer:
    """If it `resumes`, `load_state_dict` will follow, and so no pretrained weights are fetched."""

    def __init__(self, cfg: TrainConfig, init: Policy | None = None, resumes: bool = False) -> None:
        self.cfg, self.rollouts = cfg, Rollouts(cfg)
        self.device = self.rollouts.env.device
        self.actor, self.critic = build_networks(cfg, self.rollouts.env, self.rollouts.obs, init, resumes)
        self.updates, self.total_updates = 0, math.ceil(cfg.steps / cfg.rollout_steps)
        # Saved, so that extending a run lengthens only its PPO stage.
        self.imitation_updates = round(cfg.imitation.share * self.total_updates)
        self._teacher: Teacher | None = None
        if self.imitation_updates:
            teacher = PlannerTeacher if cfg.imitation.teacher == PLANNER else GateTeacher
            self._teacher = teacher(cfg.imitation, cfg, self.actor)
        self._optimizer = Optimizer([self.actor, self.critic], cfg.optimizer, cfg.ppo.adam_betas, cfg.ppo.adam_epsilon)
        self._schedule = Schedule(cfg.ppo)
        # The policy as it was before PPO, if it had learned anything by then.
        self._anchor = copy.deepcopy(self.actor) if init or self.imitation_updates else None

    @property
    def steps(self) -> int:
        return self.updates * self.cfg.rollout_steps

    @property
    def stage(self) -> str:
        """Of the next update."""
        return IMITATION if self.updates < self.imitation_updates else PPO

    def update(self) -> dict[str, float]:
        """Learns from `cfg.rollout_steps` new samples. Returns figures to log."""
        (seed,) = episode_keys(self.cfg.seed, "update", [ranks.rank()], self.updates)
        generator = torch.Generator(self.device).manual_seed(int(seed))
        # They are read only at the end, so that a GPU is not made to wait after each minibatch.
        stage, rows = self.stage, self._imitate(generator) if self.stage == IMITATION else self._reinforce(generator)
        figures = _means(ranks.gathered(_means(list(rows))))
        if not math.isfinite(figures[f"{stage}/gradient_norm"]):
            raise InputError(f"the gradient is not finite after {self.steps:,} steps; lower {stage}.learning_rate")
        if "ppo/kl" in figures:
            self._schedule.adapt(figures["ppo/kl"])
        self.updates += 1
        return figures

    def state_dict(self) -> dict[str, Any]:
        """Of the whole run. All ranks must call it."""
        counts = (self.updates, self.imitation_updates)
        return {"counts": counts, **{name: part.state_dict() for name, part in self._parts().items()}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.updates, self.imitation_updates = state["counts"]
        self._anchor = copy.deepcopy(self.actor) if "anchor" in state else None
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _imitate(self, generator: torch.Generator) -> Figures:
        assert self._teacher is not None and self._anchor is not None
        cfg, views = self.cfg.imitation, self.cfg.rollout_steps // ranks.count()
        samples, flown = self._teacher.collect(self.updates, views)
        yield flight_figures(flown)
        order = _minibatches(len(samples["state"]), cfg.minibatch, cfg.epochs, generator)
        for number, rows in enumerate(order, self.updates * len(order)):
            rate = cfg.learning_rate * min((number + 1) / WARMUP, 1 - number / (self.imitation_updates * len(order)))
            batch = {name: column.index_select(0, rows) for name, column in samples.items()}
            output = self.actor(batch["seen"], batch["state"])
            loss, terms = _with_guesses(*self._teacher.loss(output, batch), output, batch, cfg)
            terms["gradient_norm"] = self._optimizer.step(loss, (rate, 0.0), IMITATION_MAX_NORM)
            yield {"imitation/learning_rate": rate} | {f"imitation/{k}": term.detach() for k, term in terms.items()}
        self._anchor.load_state_dict(self.actor.state_dict())

    def _reinforce(self, generator: torch.Generator) -> Figures:
        cfg, self._teacher = self.cfg.ppo, None  # the teacher's fields are large
        actor, critic, anchor = self.actor, self.critic, self._anchor if cfg.anchor_weight else None
        rate_scale = self.rollouts.curriculum.learning_rate_scale
        samples, figures = self.rollouts.collect(actor, critic, generator, anchor)
        if self._anchor and figures["episode/worlds"] < 1:  # all began together, and crashes end first
            figures = {k: v for k, v in figures.items() if not k.startswith("episode/") or k == "episode/worlds"}
        yield figures
        warmup = min(cfg.critic_warmup, (self.total_updates - self.imitation_updates) // 4) if self._anchor else 0
        first = self.imitation_updates + warmup
        ready, left = self.updates >= first, (self.total_updates - self.updates) / (self.total_updates - first)
        rates = self._schedule.rate(left, bool(anchor)) * rate_scale, cfg.critic_learning_rate * rate_scale
        if ready:
            yield {"ppo/learning_rate": rates[0]}
        if cfg.popart:
            critic.rescale(samples["target"], cfg.popart_rate)
            samples["target"] = (samples["target"] - critic.shift) / critic.scale
            yield {"critic/shift": critic.shift, "critic/scale": critic.scale}

        for batch, recalled in self._batches(samples, generator):
            losses: list[Tensor] = []
            terms: dict[str, Tensor] = {}
            if ready:
                output = actor(batch["seen"], batch["state"], *recalled)
                loss, terms = ppo_loss(cfg, output.policy, batch, self._schedule.entropy_weight(left))
                loss, terms = _with_guesses(loss, terms, output, batch, cfg)
                losses.append(loss)
                if cfg.critic == "shared" and output.features is not None:
                    batch["critic"] = output.features
            value_loss = F.mse_loss(critic(batch), batch["target"])
            loss = sum(losses, cfg.value_weight * value_loss)
            terms["gradient_norm"] = self._optimizer.step(loss, rates, cfg.max_grad_norm, cfg.clip_together)
            yield {"critic/loss": value_loss.detach()} | {f"ppo/{k}": term.detach() for k, term in terms.items()}

        # Only now, or the old and new log-probabilities would come from differently scaled inputs.
        if critic.normalizer:
            critic.normalizer.update(samples["critic"])
        if ready and self.cfg.policy.normalize:
            actor.normalizer.update(samples["state"])

    def _batches(
        self, samples: dict[str, Tensor], generator: torch.Generator
    ) -> Iterator[tuple[dict[str, Tensor], tuple[Tensor, ...]]]:
        """A network with a GRU is shown whole rollouts of its worlds, with the memory that they began with."""
        cfg = self.cfg.ppo
        span = cfg.horizon if self.cfg.policy.memory else 1
        count = len(samples["state"]) // span
        offsets = count * torch.arange(span, device=self.device)[:, None]
        for picks in _minibatches(count, max(cfg.minibatch // span, 1), cfg.epochs, generator):
            rows = (offsets + picks).flatten() if span > 1 else picks
            batch = {name: column.index_select(0, rows) for name, column in samples.items()}
            yield batch, (batch["memory"][: len(picks)], batch["first"]) if span > 1 else ()

    def _parts(self) -> dict[str, Any]:
        parts: dict[str, Any] = {"actor": self.actor, "critic": self.critic}
        parts |= {"optimizer": self._optimizer, "schedule": self._schedule}
        if self._anchor:
            parts["anchor"] = self._anchor
        if self._teacher and self.stage == IMITATION:
            parts["imitation"] = self._teacher
        return {**parts, "rollouts": self.rollouts}


def _with_guesses(
    loss: Tensor, terms: dict[str, Tensor], output: Output, batch: dict[str, Tensor], cfg: Any
) -> tuple[Tensor, dict[str, Tensor]]:
    """Adds the auxiliary losses that the batch has labels for, each by the stage's NAME_weight."""
    for name in (name for name in LOSSES if name in output.guesses and name in batch):
        terms[name] = LOSSES[name](output.guesses[name], batch[name])
        loss = loss + getattr(cfg, f"{name}_weight") * terms[name]
    return loss, terms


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
