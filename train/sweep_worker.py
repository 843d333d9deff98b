"""A worker: takes a sweep's runs one at a time, trains each in this process, and scores it."""

import copy
import gc
import math
import random
import shlex
import signal
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

from optuna import Trial, TrialPruned
from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import TrialState

from icarus_mj import storage
from icarus_mj.errors import InputError, blamed
from icarus_mj.memory import require_memory
from icarus_mj.policy.file import LAST
from train import setup, sweep_table
from train.memory import run_needs
from train.run import stops_handled
from train.start import started
from train.sweep_file import Arm, Sweep, difference
from train.sweep_score import Scores, promotions
from train.sweep_storage import STORAGE_ERRORS
from train.sweep_study import Study, outcome
from train.trainer import Trainer

POLL_S = 5.0  # on average, while other workers have all that is left
TRIED_ENVS = 2


class Watched(Trainer):
    """Calls `watch` between updates, which may end the run by raising."""

    watch: Callable[[], None]

    def update(self) -> dict[str, float]:
        self.watch()
        return super().update()


class Worker:
    def __init__(self, sweep: Sweep, out: Path, only: Sequence[str]) -> None:
        """Sets up every arm in miniature, since a missing map or airframe shows only then."""
        for name in only:
            if name not in sweep.configs:
                raise InputError(f"--only {name}: no such arm ({', '.join(sweep.configs)})")
        self._sweep, self._out = sweep, out
        self._signals: list[int] = []
        self._arms = [arm for arm in sweep.arms if arm.family in (only or sweep.configs)]
        self.failed: list[str] = []
        seen: dict[str, str] = {}
        for arm in (arm for arm in sweep.families if arm.name in (only or sweep.configs)):
            for drawn in sweep.extremes():
                with blamed(" ".join(["arm", arm.name, *drawn])):
                    plan = sweep.plan(arm, drawn)
                    require_memory(run_needs(plan.cfg))
                    small = replace(plan.cfg, num_envs=min(plan.cfg.num_envs, TRIED_ENVS))
                    sweep.scorer.try_out(Trainer(small, plan.init).actor, plan.cfg)
            if (twin := seen.setdefault(repr(sweep.configs[arm.name]), arm.name)) != arm.name:
                print(f"note: the arms {twin} and {arm.name} have the same settings")

    def work(self, study: Study) -> int:
        """Goes on until no run is left or a signal comes, and returns that signal's number or 0."""
        print(f"sweep: {self._out}", flush=True)
        with stops_handled(self._interrupt):
            try:
                self._take_runs(study)
            except KeyboardInterrupt:  # on its way here, it freed the run
                self._signals.append(signal.SIGINT)
        return self._signals[0] if self._signals else 0

    def _interrupt(self, number: int, _: object) -> None:
        """For a signal that no run defers."""
        self._signals.append(number)
        raise KeyboardInterrupt

    def _take_runs(self, study: Study) -> None:
        said_waiting = False
        while not self._signals and (left := self._left(study)):
            if any(self._attempt(study, arm, seed, len(left)) for arm, seed, ready in left if ready):
                sweep_table.write(self._sweep, study, self._out)
                gc.collect()  # a trainer's buffers are large, and it is in a cycle
                said_waiting = False
                continue
            if not said_waiting:
                print(f"waiting for other workers, with {len(left)} left; Ctrl-C leaves it to them", flush=True)
            said_waiting = True
            time.sleep(POLL_S * random.uniform(0.5, 1.5))  # two that gave way to each other must not meet again

    def _left(self, study: Study) -> list[tuple[Arm, int, bool]]:
        """The unfinished runs, seed by seed, and whether each may begin. The first seed draws for and prunes an arm."""
        cfg, runs, left = self._sweep.cfg, study.runs(), []
        for seed in cfg.seeds:
            for arm in self._arms:
                first = runs[arm.run(cfg.seeds[0])]
                verdict = outcome(first)
                if outcome(runs[arm.run(seed)]) or arm.run(seed) in self.failed:
                    continue
                if verdict and verdict.state == TrialState.PRUNED:
                    continue
                known = verdict if cfg.prune.checks else first or not self._sweep.space
                left.append((arm, seed, bool(seed == cfg.seeds[0] or known or arm.run(cfg.seeds[0]) in self.failed)))
        return left

    def _attempt(self, study: Study, arm: Arm, seed: int, left: int) -> bool:
        """Whether the run was this worker's to try."""
        name = arm.run(seed)
        try:
            with study.attempt(arm, seed) as trial:
                if trial is None:
                    return False
                print(f"\n{name} ({left} left)", *arm.words, *study.drawn(trial.params), flush=True)
                try:
                    self._run(study, trial, arm, seed)
                except (OSError, UpdateFinishedTrialError, *STORAGE_ERRORS):
                    raise  # the next run would fare no better
                except Exception as error:  # such as a diverged network, which must not cost the other runs
                    if not isinstance(error, InputError):
                        traceback.print_exc()
                    reason = " ".join(f"{type(error).__name__}: {error}".split())
                    print(f"{name} failed: {reason}", flush=True)
                    trial.set_user_attr("error", reason[:500])
                    self.failed.append(name)
        except UpdateFinishedTrialError:
            print(f"{name}: this worker was silent for too long, so the attempt does not count", flush=True)
        return True

    def _run(self, study: Study, trial: Trial, arm: Arm, seed: int) -> None:
        sweep, folder, drawn = self._sweep, self._out / arm.run(seed), study.drawn(trial.params)
        plan, (preset, overrides, init) = sweep.plan(arm, drawn, seed), sweep.command(arm, drawn, seed)
        if plan.init_sha256 != sweep.init_sha256:
            raise InputError(f"init: {init} has changed since the sweep began")
        if (folder / LAST).exists():
            saved = setup.resumed(folder, [])
            was, now = (asdict(each.cfg) | {"init_sha256": each.init_sha256} for each in (saved, plan))
            if change := difference(was, now):
                raise InputError(f"{folder} was trained with {change}; move it, or change --out")
            plan = saved._replace(cfg=plan.cfg)  # on this worker's device
        command = ["python", "-m", "train.ppo", *[preset] * bool(preset), *overrides, *["--init", init] * bool(init)]
        with started(plan, folder, shlex.join(command), Watched) as run:
            cfg, trainer = plan.cfg, cast(Watched, run.trainer)
            trainer.watch = self._checks(trainer, trial, study, arm) if seed == sweep.cfg.seeds[0] else lambda: None
            run.signals = self._signals
            if plan.checkpoint:
                print(f"going on from {trainer.steps:,} steps", flush=True)
            try:
                if run.train():
                    return
            except TrialPruned:
                print(f"pruned at {trainer.steps:,} steps", flush=True)
                study.finish(trial, {"steps": trainer.steps}, None)
                return
            scores = sweep.scorer.score(trainer.actor, cfg)
            scores |= promotions(storage.load(folder / LAST)["history"], cfg.rollout_steps)
        study.finish(trial, {"steps": trainer.steps, "scores": scores}, self._objective(scores))
        rates = ", ".join(f"{name} {scores[name]:.1%}" for name in ("success", "collision"))
        print(f"scored: {rates}, return {scores['return']:.4g}", flush=True)

    def _checks(self, trainer: Trainer, trial: Trial, study: Study, arm: Arm) -> Callable[[], None]:
        """Checks are at shares of the budget, so that runs of any `steps` compare."""
        prune, scorer = self._sweep.cfg.prune, self._sweep.scorer
        made = {check for each in study.runs()[arm.run(trainer.cfg.seed)] for check in each.intermediate_values}

        def watch() -> None:
            check = trainer.updates * (prune.checks + 1) // trainer.total_updates
            if check and check not in made:
                made.add(check)
                # A copy, so that training goes on exactly as it would have.
                scores = scorer.score(copy.deepcopy(trainer.actor), trainer.cfg, prune.episodes)
                trial.report(self._objective(scores), check)
                if trial.should_prune():
                    raise TrialPruned

        return watch

    def _objective(self, scores: Scores) -> float:
        if not all(map(math.isfinite, scores.values())):
            raise InputError("its scores are not finite")
        return scores.get(self._sweep.cfg.objective, 0.0)  # without a success, there is no speed
