"""Where a run computes: on the CPU, or on one CUDA GPU."""

import os
from importlib import metadata

import torch

from icarus_mj.env_config import check_name
from icarus_mj.errors import InputError

CPU = torch.device("cpu")
# The packages that each install extra must have brought. Any one name of a group will do.
EXTRAS = {
    "export": (("onnx",), ("onnxruntime", "onnxruntime-gpu")),
    "pretrained": (("huggingface-hub",), ("safetensors",)),
    "mjx": (("mujoco-mjx",),),
    "cuda": (("mujoco-mjx",), ("numba-cuda",), ("jax-cuda13-plugin", "jax-cuda12-plugin")),
}


def resolve(name: str) -> torch.device:
    """The device that `device=name` means here. A GPU also becomes torch's current one, as NCCL needs.

    `auto` is a GPU where torch sees one and the `cuda` extra is installed. Under torchrun, `auto` and `cuda` are the
    GPU numbered LOCAL_RANK.
    """
    check_name(name)
    if name == "cpu" or (name == "auto" and _why_no_gpu()):
        return CPU
    if reason := _why_no_gpu():
        raise InputError(f"device={name}: {reason}")
    index, count = int(name.partition(":")[2] or os.environ.get("LOCAL_RANK", "0")), torch.cuda.device_count()
    if index >= count:
        advice = "" if ":" in name else "; start one process for each, or set device=cpu"
        raise InputError(f"device={name}: there is no GPU {index} among the {count} that torch sees{advice}")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def describe(name: str) -> str:
    """One line for commands to print: what `device=name` chose, and why if that was not a GPU."""
    device = resolve(name)
    if device.type == "cuda":
        return f"device: {device} ({torch.cuda.get_device_name(device)})"
    return "device: cpu" + (f" (auto: {_why_no_gpu()})" if name == "auto" else "")


def missing(extra: str) -> str | None:
    """What to tell a user who lacks an install extra."""
    for names in EXTRAS[extra]:
        if not any(any(metadata.distributions(name=name)) for name in names):
            return f"{names[0]} is not installed; in icarus-mj's folder, pip install '.[{extra}]'"
    return None


def _why_no_gpu() -> str | None:
    if not torch.cuda.is_available():
        return "torch sees no GPU" if torch.version.cuda else "this build of torch has no CUDA"
    return missing("cuda")
