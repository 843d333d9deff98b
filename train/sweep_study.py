"""A sweep's Optuna study: which runs are finished, and which worker has each of the others.

An Optuna trial is one attempt at one run. An attempt that is stopped or killed fails, and the run's next attempt takes
over its settings and checks. So a run may have many trials, of which at most one is live or finished.
"""

import platform
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import PartialFixedSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, Trial, TrialState

from icarus_mj.config import load_config
from icarus_mj.env_config import EnvConfig
from icarus_mj.errors import InputError, require_format
from train import sweep_folder
from train.config import TrainConfig
from train.sweep_file import Arm, Sweep, difference, word
from train.sweep_storage import BEAT_S, STORAGE_ERRORS, connected, quiet

FORMAT = 1  # of what is kept in the study, and of the tables
FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)
FAMILY = "arm"  # the parameter by which a search tells the file's arms apart


class Study:
    def __init__(self, sweep: Sweep, out: Path, storage: optuna.storages.RDBStorage, create: bool) -> None:
        cfg, self._sweep, self._out, self._storage = sweep.cfg, sweep, out, storage
        if not create and cfg.name not in optuna.get_all_study_names(storage):
            raise InputError(f"the storage holds no sweep named {cfg.name}")
        pruner = optuna.pruners.PercentilePruner(100 * cfg.prune.keep, cfg.prune.after)
        self._study = optuna.create_study(
            storage=storage, pruner=pruner, study_name=cfg.name, direction="maximize", load_if_exists=True
        )
        self._id, self._place = storage.get_study_id_from_name(cfg.name), [platform.node(), str(out.resolve())]
        self._space: dict[str, BaseDistribution] = dict(sweep.space)
        if sweep.space and len(sweep.families) > 1:
            self._space[FAMILY] = CategoricalDistribution(sorted(sweep.configs))
        if (kept := self._study.user_attrs.get("format")) is None:
            if self._study.trials:
                raise InputError(f"the storage's study {cfg.name} is not a sweep's; set name=...")
            self._study.set_user_attr("format", FORMAT)
        else:
            require_format(cfg.name, kept, FORMAT)
        self._agree(sweep.configs)

    def runs(self) -> defaultdict[str, list[FrozenTrial]]:
        """Each run's attempts, in order. Those of workers that have fallen silent have failed."""
        with quiet():
            optuna.storages.fail_stale_trials(self._study)
        runs = defaultdict(list)
        for trial in self._study.get_trials(deepcopy=False):
            if "run" in trial.user_attrs:
                runs[trial.user_attrs["run"]].append(trial)
        return runs

    @contextmanager
    def attempt(self, arm: Arm, seed: int) -> Iterator[Trial | None]:
        """A trial of the run, or None if another worker has it. The trial fails unless it is finished in the block."""
        lock = sweep_folder.lock(self._out, name := arm.run(seed))
        try:
            held = lock.acquire(blocking=False)
        except TimeoutError:
            yield None
            return
        with held:
            for rival in self._claims(name):
                # Alive, a worker of this same folder would hold the lock.
                if rival.state == TrialState.RUNNING and rival.user_attrs["place"] == self._place:
                    self._study.tell(rival.number, state=TrialState.FAIL, skip_if_finished=True)
            if self._claims(name):
                yield None
                return
            # Only now, so that an arm can be edited until it has begun.
            for part, settings in self._agree([arm.family]).items():
                self._study.set_user_attr(part, settings)
            trial = self._ask(arm)
            try:
                with self._beating(trial):
                    yield trial if self._wins(trial, arm, seed) else None
            finally:
                self._study.tell(trial, state=TrialState.FAIL, skip_if_finished=True)

    def drawn(self, params: dict[str, Any]) -> list[str]:
        """The overrides that the search chose."""
        return [word(key, params[key]) for key in self._sweep.space]

    def finish(self, trial: Trial, result: dict[str, Any], value: float | None) -> None:
        """Without a value, the run was pruned."""
        trial.set_user_attr("result", result)
        self._study.tell(trial, value, TrialState.PRUNED if value is None else TrialState.COMPLETE)

    def _claims(self, name: str) -> list[FrozenTrial]:
        trials = self._study.get_trials(deepcopy=False, states=(TrialState.RUNNING, *FINISHED))
        return [trial for trial in trials if trial.user_attrs.get("claim") == name]

    def _settled(self, arm: Arm) -> dict[str, Any]:
        """The parameters of the arm's first attempt, at any seed."""
        trials = self._study.get_trials(deepcopy=False)
        return next((trial.params for trial in trials if trial.user_attrs.get("arm") == arm.name), {})

    def _ask(self, arm: Arm) -> Trial:
        sampler = {"tpe": TPESampler, "random": RandomSampler}[self._sweep.cfg.sampler]
        with quiet():
            fixed = {FAMILY: arm.family} | self._settled(arm)
            self._study.sampler = PartialFixedSampler(fixed, sampler(seed=self._sweep.arms.index(arm)))
            return self._study.ask(self._space)

    def _wins(self, trial: Trial, arm: Arm, seed: int) -> bool:
        """Each worker states its claim before it looks for others', so of two that race, at least one gives way."""
        name = arm.run(seed)
        trial.set_user_attr("place", self._place)
        trial.set_user_attr("claim", name)
        if any(rival.number != trial.number for rival in self._claims(name)):
            return False
        if (self._settled(arm) or trial.params) != trial.params:  # drawn by a worker that has since come and gone
            return False
        checks = {check: value for each in self.runs()[name] for check, value in each.intermediate_values.items()}
        for check, value in checks.items():
            trial.report(value, check)
        for key, label in {"arm": arm.name, "seed": seed, "run": name}.items():
            trial.set_user_attr(key, label)
        return True

    @contextmanager
    def _beating(self, trial: Trial) -> Iterator[None]:
        trial_id, over = (
            self._storage.get_trial_id_from_study_id_trial_number(self._id, trial.number),
            threading.Event(),
        )

        def beat() -> None:
            while not over.wait(BEAT_S):
                with suppress(*STORAGE_ERRORS):  # the next may get through
                    self._storage.record_heartbeat(trial_id)

        self._storage.record_heartbeat(trial_id)  # before any claim: a trial without one is never thought stale
        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            over.set()

    def _agree(self, arms: Iterable[str]) -> dict[str, Any]:
        """Refuses settings other than those that earlier runs had. Returns the parts that are not yet on record."""
        sweep, cfg, kept = self._sweep, self._sweep.cfg, self._study.user_attrs
        rules = {key: getattr(cfg, key) for key in ("init", "objective")} | {"prune": asdict(cfg.prune)}
        rules["init_sha256"] = sweep.init_sha256
        rules["search"] = {key: repr(each) for key, each in self._space.items()}
        rules["score"] = asdict(cfg.score) | {"wind_m_s": sweep.scorer.wind_m_s}
        parts: list[tuple[str, Any, Any]] = [(f"arm {arm}", TrainConfig, asdict(sweep.configs[arm])) for arm in arms]
        parts += [("the sweep", None, rules), ("scoring", EnvConfig, asdict(sweep.scorer.conditions))]
        for part, schema, now in parts:
            if part in kept and difference(kept[part], now):
                # Read as a config, it gains the keys of a later release, as its checkpoints do.
                was = asdict(load_config(schema, kept[part])) if schema else kept[part]
                if change := difference(was, now):
                    raise InputError(f"{part} began with {change}; keep to that, or begin another with name=...")
        return {part: now for part, _, now in parts if part not in kept}


def outcome(attempts: list[FrozenTrial]) -> FrozenTrial | None:
    """The one attempt that counts."""
    return next((trial for trial in attempts if trial.state in FINISHED), None)


@contextmanager
def opened(sweep: Sweep, out: Path, storage: str | None, create: bool) -> Iterator[Study]:
    with connected(out, storage) as database:
        with sweep_folder.lock(out):
            study = Study(sweep, out, database, create)
        yield study
