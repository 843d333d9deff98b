import pytest
import torch

from icarus_mj import EnvConfig, InputError, devices
from icarus_mj.config import load_config


@pytest.fixture
def two_gpus(monkeypatch):
    """Returns the list of those that were made current."""
    current = []
    monkeypatch.delenv("LOCAL_RANK", raising=False)
    monkeypatch.setitem(devices.EXTRAS, "cuda", (("icarus-no-such-package", "numpy"),))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "H100")
    monkeypatch.setattr(torch.cuda, "set_device", current.append)
    return current


def test_without_a_gpu_auto_says_so_and_cuda_is_an_error():
    assert devices.resolve("auto") == torch.device("cpu") and "(auto: " in devices.describe("auto")
    with pytest.raises(InputError, match=r"device=cuda:1: .*torch"):
        devices.resolve("cuda:1")
    assert load_config(EnvConfig, overrides=["device=cuda:1"]).device == "cuda:1"


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "mps", "cpu:1"])
def test_misspellings_are_refused(name):
    with pytest.raises(InputError, match="device must be auto, cpu, cuda or cuda:N"):
        load_config(EnvConfig, {"device": name})


def test_each_rank_takes_its_own_gpu(two_gpus, monkeypatch):
    assert devices.describe("auto") == "device: cuda:0 (H100)" and devices.describe("cpu") == "device: cpu"
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert [devices.resolve(name).index for name in ("auto", "cuda", "cuda:0")] == two_gpus[1:] == [1, 1, 0]
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(InputError, match="no GPU 2 among the 2"):
        devices.resolve("auto")


def test_a_gpu_without_the_extra_is_not_passed_over_in_silence(two_gpus, monkeypatch):
    monkeypatch.setitem(devices.EXTRAS, "cuda", (("icarus-no-such-package",),))
    assert devices.resolve("auto").type == "cpu" and "pip install '.[cuda]'" in devices.describe("auto")
    with pytest.raises(InputError, match=r"\.\[cuda\]"):
        devices.resolve("cuda")
