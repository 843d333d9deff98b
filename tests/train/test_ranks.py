import subprocess
import sys

import numpy as np
import torch

from icarus_mj import storage
from icarus_mj.paths import ROOT
from train.ppo import main

# Each rank also writes down what it ended with.
SCRIPT = """
import sys, torch
from icarus_mj import ranks
from train.ppo import main
from train.run import Run

def train(run, train=Run.train):
    stopped_by, trainer = train(run), run.trainer
    state = {**trainer.actor.state_dict(), **{"critic." + k: v for k, v in trainer.critic.state_dict().items()}}
    state["stage"] = torch.tensor(trainer.rollouts.curriculum.index)
    torch.save((state, trainer.rollouts.obs["state"]), f"rank{ranks.rank()}.pt")
    return stopped_by

Run.train = train
main(sys.argv[1:])
"""
SETTINGS = ["race", "num_envs=16", "ppo.minibatch=128", "validation={episodes: 3, video: false}", "steps=2048"]
SETTINGS += ["world.track.time_limit_s=2", "ppo={popart: true, normalize_terms: true, target_kl: 0.01}"]


def torchrun(tmp_path, monkeypatch, *words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    (tmp_path / "script.py").write_text(SCRIPT)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--local-addr", "127.0.0.1"]
    launch += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "script.py"]
    said = subprocess.run([*launch, *words, "--out", "run"], capture_output=True, text=True)
    assert said.returncode == 0 and said.stdout.count("run: run") == 1, said.stderr
    return [torch.load(f"rank{rank}.pt") for rank in range(2)]


def test_two_ranks_imitate_with_the_same_weights(tmp_path, monkeypatch):
    words = ["smoke", "num_envs=8", "steps=512", "quality=fast", "validation={episodes: 1, video: false}"]
    (first, _), (second, _) = torchrun(tmp_path, monkeypatch, *words, "world.corridor.time_limit_s=1")
    assert first["normalizer.count"] > 512 and all(torch.equal(first[name], second[name]) for name in first)


def test_two_ranks_agree_and_one_process_goes_on_from_them(tmp_path, monkeypatch):
    stages = "curriculum={preset: strength, promote_at: 0, window: 4}"
    (first, seen), (second, other_seen) = torchrun(tmp_path, monkeypatch, *SETTINGS, stages)
    assert all(torch.equal(first[name], second[name]) for name in first) and first["stage"] > 0
    assert first["normalizer.count"] == 2048 and len(seen) == 8 and not torch.equal(seen, other_seen)
    saved = storage.load(tmp_path / "run/last.pt")
    assert all(torch.equal(first[name], value) for name, value in saved["weights"].items())

    main(["--resume", "run", "steps=2560"])
    resumed = storage.load(tmp_path / "run/last.pt")
    assert resumed["weights"]["normalizer.count"] == 2560
    before = np.concatenate([shard["episode"] for shard in saved["trainer"]["rollouts"]["shards"]])
    assert (resumed["trainer"]["rollouts"]["shards"][0]["episode"].numpy() > before).all()
