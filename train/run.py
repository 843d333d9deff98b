"""A run from start to end: updates, validation, logs and checkpoints."""

import dataclasses
import json
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from icarus_mj import ranks, storage
from icarus_mj.film import film
from icarus_mj.policy.file import BEST, LAST, Policy, policy_content
from icarus_mj.tasks.endings import ENDINGS
from train.config import stage_configs
from train.curves import History, draw_curves
from train.progress import Watch, returns
from train.trainer import IMITATION, PPO, Trainer
from train.validation import SPLIT, judged, validate, validation_trials

STAGE_NAMES = {IMITATION: "imitation", PPO: "PPO"}
REPORT_EVERY_S = 30.0  # between lines, where there is no terminal to draw a bar on
PROGRESS_FORMAT = 1
SAVE_EVERY_S = 10.0  # the weights do not depend on when they are saved


class Run:
    """Every rank has one. Only the first speaks and writes."""

    def __init__(self, trainer: Trainer, folder: Path, command: str, checkpoint: dict[str, Any] | None) -> None:
        self.trainer, self.folder, self.cfg = trainer, folder, trainer.cfg
        self._trials = validation_trials(stage_configs(self.cfg)[-1], self.cfg.validation)
        self._leads, self._saved_at = ranks.rank() == 0, 0.0
        self.signals: list[int] = []  # that came during `train`, however it ended
        self._history: History = checkpoint["history"] if checkpoint else []
        self._watch = Watch(self._history, self.cfg.num_envs)
        self._commands: list[str] = [*(checkpoint["notes"]["commands"] if checkpoint else []), command]

    def train(self) -> int:
        """Goes on until the budget is spent or a signal comes, and returns that signal's number or 0."""
        trainer, total = self.trainer, self.trainer.total_updates * self.cfg.rollout_steps
        self._save_last()
        with (
            _deferred_signals(self.signals),
            SummaryWriter(str(self.folder / "tensorboard"), purge_step=trainer.steps + 1)
            if self._leads
            else nullcontext() as board,
            tqdm(
                total=total,
                initial=trainer.steps,
                unit="step",
                unit_scale=True,
                smoothing=0.1,
                disable=None if self._leads else True,
            ) as bar,
        ):
            first, said_at, stopped_by = trainer.updates + 1, time.monotonic(), 0
            while trainer.steps < total and not stopped_by:
                stage, row = trainer.stage, self._update(trainer.stage)
                name = STAGE_NAMES[stage]
                stopped_by = max(ranks.gathered(self.signals[0] if self.signals else 0))
                self._save_last(due=bool(stopped_by) or trainer.steps >= total)
                if not board:
                    continue
                for tag, value in row.items():
                    board.add_scalar(tag, value, trainer.steps)
                if self.cfg.validation.video and "validation/success" in row:  # once saved, since filming may fail
                    self._film(stage)
                success = f"success {row['episode/success']:.0%}" if "episode/success" in row else "episodes under way"
                bar.set_description(name, refresh=False)
                bar.set_postfix_str(success, refresh=False)
                bar.update(self.cfg.rollout_steps)
                if bar.disable and (time.monotonic() > said_at + REPORT_EVERY_S or trainer.updates == first + 1):
                    said_at = time.monotonic()
                    left = tqdm.format_interval((total - trainer.steps) / row["steps_per_s"])
                    pace = f"{row['steps_per_s']:,.0f} steps/s, {left} left"
                    _say(f"{name}: {trainer.steps:,} of {total:,} steps, {pace}, {success}")
        if stopped_by and self._leads:
            self._report()
        return stopped_by if trainer.steps < total else 0

    def outcome(self) -> str:
        """PPO's return; and validation success at the end of each stage, and of the best checkpoint."""
        rows, lines = self._validated(), []
        if gain := returns(self._history, self.cfg.num_envs):
            said = "return: first {first:.4g}, final {final:.4g}, best {best:.4g}, net gain {net_gain:+.4g}"
            lines.append(said.format(**gain))
        ends = {f"after {STAGE_NAMES[PPO if row['stage/ppo'] else IMITATION]}": row for row in rows}
        ends[BEST] = _best(rows)
        rates = ", ".join(f"{row['validation/success']:.1%} {name}" for name, row in ends.items())
        return "\n".join([*lines, f"validation success: {rates}"])

    def _update(self, stage: str) -> dict[str, float]:
        trainer, every, began = self.trainer, self.cfg.validation.every_steps, time.perf_counter()
        course = trainer.rollouts.curriculum
        before, level, row = trainer.steps, course.index, trainer.update()
        rate = self.cfg.rollout_steps / (time.perf_counter() - began)
        row |= {"steps": trainer.steps, "steps_per_s": rate, "stage/ppo": float(stage == PPO)}
        self._history.append(row)
        if (reason := self._watch.note(row)) and self._leads:
            _say(f"collapse at {trainer.steps:,} steps: {reason}")
        if course.index != level and self._leads:
            _say(f"curriculum stage {course.index + 1} from {trainer.steps:,} steps. {course.stage.name}".rstrip())
        stage_over = trainer.updates in (trainer.imitation_updates, trainer.total_updates)
        if stage_over or trainer.steps // every > before // every:
            self._validate(stage, row)
        if stage_over and stage == IMITATION and self._leads:
            storage.save(self._policy(), self.folder / "imitation.pt")
        return row

    def _validate(self, stage: str, row: dict[str, float]) -> None:
        pilot, steps = Policy(self.trainer.actor, {}, self.folder), self.trainer.steps
        scores = validate(pilot, self.cfg, self._trials)
        row |= {f"validation/{name}": score for name, score in scores.items()}
        if not self._leads:
            return
        shown = [ending.name for n, ending in enumerate(ENDINGS) if n < 3 or scores[ending.name]]
        rates = ", ".join(f"{name} {scores[name]:.1%}" for name in shown)
        _say(f"validation at {steps:,} steps ({STAGE_NAMES[stage]}): {rates}")
        if _best(self._validated()) is row:
            storage.save(self._policy(), self.folder / BEST)
        self._report()

    def _film(self, stage: str) -> None:
        pilot, name = Policy(self.trainer.actor, {}, self.folder), f"{self.trainer.steps:010d}-{stage}.mp4"
        film(pilot, judged(self.cfg), self._trials[0], SPLIT, self.folder / "videos" / name)

    def _validated(self) -> History:
        return [row for row in self._history if "validation/success" in row]

    def _report(self) -> None:
        draw_curves(self._history, self.trainer.imitation_updates * self.cfg.rollout_steps, self.folder / "curves.png")
        rows, flags = self._validated(), [0.0, *(row.get("collapse", 0.0) for row in self._history)]
        summary = {
            "format": PROGRESS_FORMAT,
            "steps": self.trainer.steps,
            "return": returns(self._history, self.cfg.num_envs),
            "validation": {k.partition("/")[2]: v for row in rows[-1:] for k, v in row.items() if "validation/" in k},
            "collapses": [row["steps"] for n, row in enumerate(self._history) if flags[n + 1] > flags[n]],
        }
        storage.write_text(self.folder / "progress.json", json.dumps(summary, indent=1))

    def _policy(self) -> dict[str, Any]:
        notes = {"commands": self._commands, "steps": self.trainer.steps, "config": dataclasses.asdict(self.cfg)}
        return policy_content(self.trainer.actor, self.cfg, **notes)

    def _save_last(self, due: bool = True) -> None:
        validated = bool(self._history) and "validation/success" in self._history[-1]  # so that best.pt agrees with it
        if ranks.gathered(due or validated or time.monotonic() > self._saved_at + SAVE_EVERY_S)[0]:
            content = {**self._policy(), "trainer": self.trainer.state_dict(), "history": self._history}
            if self._leads:
                storage.save(content, self.folder / LAST)
            self._saved_at = time.monotonic()


def _best(rows: History) -> dict[str, float]:
    return max(rows, key=lambda row: (row["validation/success"], row["steps"]))


def _say(line: str) -> None:
    tqdm.write(line)
    sys.stdout.flush()


def stops_handled(handler: Callable[[int, Any], None]) -> ExitStack:
    """Sends Ctrl-C and SIGTERM to `handler`, until what it returns is closed."""
    stack = ExitStack()
    for number in (signal.SIGINT, signal.SIGTERM):
        stack.callback(signal.signal, number, signal.signal(number, handler))
    return stack


def _deferred_signals(received: list[int]) -> ExitStack:
    """Notes the first Ctrl-C or SIGTERM, so that the update can finish and be saved. A second acts at once."""

    def note(number: int, _: Any) -> None:
        received.append(number)
        handled.close()

    handled = ExitStack()
    handled.enter_context(stops_handled(note))
    return handled
