import csv
import json
import shlex
import signal
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from optuna.distributions import FloatDistribution, IntDistribution
from optuna.exceptions import UpdateFinishedTrialError
from sqlalchemy.exc import SQLAlchemyError

from eval.maps import SPLIT as SUITE_SPLIT
from eval.pilots import load_pilot
from icarus_mj import storage
from icarus_mj.env_config import EnvConfig
from icarus_mj.errors import InputError
from icarus_mj.flights import fly
from icarus_mj.policy.file import policy_content
from icarus_mj.tasks.endings import Outcome
from train import ppo, sweep_file, sweep_folder, sweep_score, sweep_study, sweep_table
from train.sweep import main
from train.trainer import Trainer

BASE = """
steps: 32
num_envs: 4
images: false
world: {mix: {map.xml: 1}}
policy: {network: dense, layers: [8]}
imitation: {share: 0}
ppo: {horizon: 2, epochs: 1, critic_layers: [8]}
validation: {episodes: 1}
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch, write_map):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ICARUS_SWEEP_STORAGE", raising=False)
    monkeypatch.setattr("train.run.draw_curves", lambda *_: None)  # it takes longer than these runs
    write_map(head='<custom><numeric name="time_limit" data="0.2"/></custom>')
    Path("base.yaml").write_text(BASE)


def write(text):
    text = f"preset: base.yaml\nscore: {{episodes: 3}}\n{text}\n"
    Path("my sweep.YAML").write_text(text, encoding="utf-8-sig", newline="\r\n")
    return "my sweep.YAML"


def summary():
    return {arm["arm"]: arm for arm in json.loads(Path("out/summary.json").read_text())["arms"]}


def stopped(*words):
    with pytest.raises(SystemExit) as stop:
        main([*words, "--out", "out"])
    return stop.value.code


def test_a_stopped_sweep_goes_on_and_its_runs_are_ordinary_ones(monkeypatch, capsys):
    file, updates, update = (
        write("seeds: [4, 7]\narms: {whole: , calm: [wind.strength=0]}\nprune: {checks: 1}"),
        [],
        Trainer.update,
    )

    def interrupted(trainer):
        updates.append(trainer.cfg.seed)
        if len(updates) in (3, 8):  # within the first run, and in the last update of the second
            signal.raise_signal(signal.SIGTERM)
        return update(trainer)

    monkeypatch.setattr(Trainer, "update", interrupted)
    assert stopped(file) == 143 and [run["state"] for run in summary()["whole"]["runs"]] == ["stopped", "waiting"]
    assert stopped(file) == 143 and [arm["seeds"] for arm in summary().values()] == [1, 1]
    main([file, "--out", "out", "--only", "whole"])
    assert updates == [4] * 8 + [7] * 4

    returns = [run["scores"]["return"] for run in summary()["whole"]["runs"]]
    whole, calm = csv.DictReader(Path("out/summary.csv").read_text().splitlines())
    assert float(whole["return_mean"]) == pytest.approx(np.mean(returns)) and calm["return_sd"] == ""
    assert float(whole["return_sem"]) == pytest.approx(abs(returns[0] - returns[1]) / 2) and returns[0] != returns[1]
    assert f"| {np.mean(returns):.2f} ± {np.std(returns, ddof=1):.2f} |" in Path("out/summary.md").read_text("utf-8")

    # Stopped, checked for pruning and resumed, it ends as its own command does.
    swept = storage.load(Path("out/whole-seed4/last.pt"))
    ppo.main([*shlex.split(swept["notes"]["commands"][0])[3:], "--out", "plain"])
    plain = load_pilot("plain").path
    assert all(torch.equal(value, swept["weights"][name]) for name, value in storage.load(plain)["weights"].items())
    assert load_pilot("out/calm-seed4").task == "navigate" and Path("out/calm-seed4/config.yaml").exists()
    assert stopped(file, "steps=64") == 2 and "arm whole began with steps=32, not 64" in capsys.readouterr().err


def test_a_run_is_freed_by_sigterm_while_it_is_scored_and_counts_only_for_its_own_init(monkeypatch, capsys):
    cfg = sweep_file.read(write("")).configs["default"]
    content = policy_content(Trainer(cfg).actor, cfg)
    storage.save(content, Path("init.pt"))
    file = write("seeds: 1\ninit: init.pt\noverrides: [steps=8]")
    handler = signal.signal(signal.SIGTERM, signal.SIG_IGN)  # so that a failure does not end the tests
    with monkeypatch.context() as patch, ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGTERM, handler)
        patch.setattr(sweep_score.Scorer, "score", lambda *_: signal.raise_signal(signal.SIGTERM))
        assert stopped(file) == 143 and summary()["default"]["runs"][0]["state"] == "stopped"
        assert signal.getsignal(signal.SIGTERM) == signal.SIG_IGN
    main([file, "name=again", "--out", "out"])
    assert summary()["default"]["seeds"] == 1

    storage.save(content | {"notes": {"another": True}}, Path("init.pt"))
    assert stopped(file) == 2 and "the sweep began with init_sha256=" in capsys.readouterr().err
    assert "default-seed0 failed" in stopped(file, "name=other") and summary()["default"]["seeds"] == 0
    assert "was trained with init_sha256=" in capsys.readouterr().out


@pytest.mark.parametrize("name", sweep_file.shipped())
def test_every_arm_of_a_shipped_sweep_has_settings_of_its_own(name):
    sweep = sweep_file.read(name)
    assert len({repr(cfg) for cfg in sweep.configs.values()}) == len(sweep.configs) > 1
    assert {cfg.task.name for cfg in sweep.configs.values()} == {sweep.scorer.conditions.task.name}


def test_a_range_of_a_worlds_setting_takes_that_settings_type():
    sweep = sweep_file.read(write("search: {world.track: {stands: {low: 0.0, high: 1.0}, gates: {low: 3, high: 8}}}"))
    assert list(sweep.space.values()) == [FloatDistribution(0, 1), IntDistribution(3, 8)]


def test_a_search_prunes_poor_arms_and_outlives_a_failure(monkeypatch):
    file = write("seeds: 2\ntrials: 3\nprune: {checks: 1, after: 1}\nsearch: {ppo.gamma: {low: 0, high: 1}}")
    gammas = []

    def score(self, actor, run, episodes=None):
        gammas.extend({run.ppo.gamma} - {*gammas})
        if gammas.index(run.ppo.gamma) == 2:
            raise InputError("a NaN")
        return {"success": [0.5, 0.1][gammas.index(run.ppo.gamma)], "collision": 0.0, "return": 0.0}

    monkeypatch.setattr(sweep_score.Scorer, "score", score)
    assert "trial-2-seed0" in stopped(file)
    states = {name: [run["state"] for run in arm["runs"]] for name, arm in summary().items()}
    assert states == {"trial-0": ["finished"] * 2, "trial-1": ["pruned"], "trial-2": ["failed"] * 2}
    assert summary()["trial-1"]["runs"][0]["steps"] == 16 and not Path("out/trial-1-seed1").exists()
    assert len(gammas) == 3 and summary()["trial-0"]["overrides"] == [f"ppo.gamma={gammas[0]}"] and 0 < gammas[0] < 1


def test_a_signal_outlives_the_run_that_fails_after_it(monkeypatch):
    def update(trainer):
        signal.raise_signal(signal.SIGTERM)
        raise InputError("a NaN")

    monkeypatch.setattr(Trainer, "update", update)
    assert stopped(write("seeds: 2")) == 143
    assert [run["state"] for run in summary()["default"]["runs"]] == ["failed", "waiting"]


def test_workers_never_share_a_run_and_take_over_from_the_dead():
    sweep = sweep_file.read(write("seeds: 1\nsearch: {ppo.epochs: {low: 1, high: 900}}"), [])
    first, second = sweep.arms[:2]
    database, scores = "100% {é}?.db", {"steps": 1, "scores": {"success": 0.25}}
    with ExitStack() as stack:
        for out in "ab":
            sweep_folder.prepare(Path(out))
        here, beside, afar = (
            stack.enter_context(sweep_study.opened(sweep, Path(out), database, True)) for out in "aab"
        )
        with here.attempt(first, 0) as silent:
            silent.report(0.5, 1)
            with beside.attempt(first, 0) as near, afar.attempt(first, 0) as far:
                assert near is None and far is None and isinstance(silent.params["ppo.epochs"], int)
            assert not afar._wins(afar._ask(first), first, 0)  # had it looked just before the claim
            with closing(sqlite3.connect(database)) as connection, connection:
                connection.execute("UPDATE trials SET state = 'FAIL' WHERE number = 1")
                connection.execute("UPDATE trial_heartbeats SET heartbeat = datetime('now', '-121 seconds')")
            afar.runs()
            with afar.attempt(first, 0) as heir:
                assert heir.params == silent.params
                with pytest.raises(UpdateFinishedTrialError):
                    here.finish(silent, scores, 1.0)
                afar.finish(heir, scores, 0.25)
        counted = sweep_study.outcome(here.runs()[first.run(0)])
        assert (counted.value, counted.intermediate_values) == (0.25, {1: 0.5})

        killed = here._ask(second)  # it is running, but holds no lock
        assert here._wins(killed, second, 0)
        with beside.attempt(second, 0) as heir, afar.attempt(first, 0) as done:
            assert heir.params == killed.params != silent.params and done is None
        sweep_table.write(sweep, here, Path("a"))
    rows = csv.DictReader(Path("a/runs.csv").read_text().splitlines())
    assert [(row["state"], row["success"]) for row in rows] == [("finished", "0.25"), ("stopped", "")]


def test_every_arm_is_scored_under_the_same_full_conditions(monkeypatch):
    eased = "wind.strength=0, dynamics.strength=0, imaging.strength=0, 'looks.wild=[0, 0]', validation.wind_m_s=0"
    sweep = sweep_file.read(
        write(f"arms: {{whole: [], eased: [{eased}, task.rewards.time=-9, world.kind=forest]}}"), []
    )
    actor, flown = Trainer(sweep.configs["whole"]).actor, []
    monkeypatch.setattr(sweep_score, "fly", lambda *given: flown.append(given) or fly(*given))
    whole, eased = (sweep.scorer.score(actor, cfg) for cfg in sweep.configs.values())
    _, cfg, trials, split = flown[1]
    assert whole == eased and whole["timeout"] == 1 and whole["return"] and "speed_m_s" not in whole
    assert all(getattr(cfg, key) == getattr(EnvConfig(), key) for key in ("looks", "imaging", "dynamics", "sensors"))
    assert {trial.wind_m_s for trial in trials} == {5} and split == "validation" != SUITE_SPLIT

    flights = [flight._replace(outcome=Outcome.success, time_s=2.0) for flight in fly(*flown[1])]
    monkeypatch.setattr(
        sweep_score, "fly", lambda *_: [*flights[:2], flights[2]._replace(outcome=Outcome.collision, time_s=9)]
    )
    scores = sweep.scorer.score(actor, sweep.configs["whole"])
    assert (scores["success"], scores["collision"], scores["speed_m_s"], scores["time_s"]) == (2 / 3, 1 / 3, 3, 2)
    with pytest.raises(InputError, match="its task is race"):
        sweep.scorer.score(actor, replace(cfg, task=replace(cfg.task, name="race")))
    with pytest.raises(InputError, match="applies only to training"):
        sweep_score.Scorer(sweep_score.ScoreConfig(overrides=["task.practice.time_limit_s=9"]), sweep.configs["whole"])


def test_promotions_are_dated_by_their_first_rollout():
    rows = [(100_000, 0, 0.9), (200_000, 1, 0.2), (300_000, 2, 0.7)]
    history = [dict(zip(("steps", "curriculum/stage", "episode/success"), row, strict=True)) for row in rows]
    expected = {"stage_2_steps": 100_000, "stage_3_steps": 200_000, "after_promotion": 0.2}
    assert sweep_score.promotions(history, 100_000) == expected


def test_a_grid_crosses_arms_with_values_and_the_arm_has_the_last_word():
    file = write("arms: {a: [ppo.epochs=5]}\ngrid: {policy.layers: [[4, 4], [4]], ppo: {clip: [1e-5]}}")
    sweep = sweep_file.read(file, ["seeds=2"], ["ppo.epochs=3", "steps=1e3"])
    found = [(cfg.policy.layers, cfg.ppo.clip, cfg.ppo.epochs, cfg.steps) for cfg in sweep.configs.values()]
    assert found == [([4, 4], 1e-5, 5, 1000), ([4], 1e-5, 5, 1000)] and sweep.cfg.seeds == [0, 1]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("arms: {a: [], b: [ppo.clipp=1]}", "arm b: unknown key 'ppo.clipp'"),
        ("arms: {a: [], b: [airframe=lost.yaml]}", "arm b: airframe 'lost.yaml'"),
        ("arms: {../a: []}", "names folders"),
        ("name: ../x", "name must be a plain folder name"),
        ("name: ..", "name must be a plain folder name"),
        ("arms: {a: [], A: []}", "differ only in case"),
        ("arms: {a: [seed=1]}", "use seeds="),
        ("grid: {ppo.clip: [0.1, -1]}", "ppo.clip must be above 0"),
        ("grid: {ppo.clip: 0.1}", "grid.ppo.clip must be a list"),
        ("search: {ppo.gamma: {low: 0.9, high: 2}}", "ppo.gamma must be at most 1"),
        ("search: {optimizer: [adam, sgd]}", "optimizer must be one of"),
        ("seeds: [1, 1]", "different seeds"),
    ],
)
def test_bad_sweeps_are_refused_before_anything_is_written(text, said, capsys):
    assert stopped(write(text)) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line and not Path("out").exists()


def test_a_password_is_never_repeated(monkeypatch, capsys):
    def refuse(url, *_, **__):
        raise SQLAlchemyError(f"no host named 'ter2@db' in {url}")

    monkeypatch.setattr("optuna.storages.RDBStorage", refuse)
    url = "mock://me:hun@ter2@db/sweeps?token=s3cret"
    for words in (["--storage", url], [f"storage={url}"], ["--storge", url]):
        assert stopped(write(""), *words) == 2
    said = capsys.readouterr().err
    assert "no host named" in said and not any(piece in said for piece in ("hun", "ter2", "s3cret"))
