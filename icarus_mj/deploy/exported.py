"""Runs an exported policy with numpy and onnxruntime alone.

    policy = Exported("navigator.onnx")
    inputs = {"image": rgb, "position": ..., ...} | policy.first()   # names in `policy.inputs`; others are ignored
    action, memory = policy.step(inputs)

`action` is in physical units and within its limits. Give it back as "last_action", and `memory` as "memory".
For N worlds, `policy.step_batch` takes and gives the same with a leading N. From an `Env`, with
`load_config(EnvConfig, policy.interface)` as its config, `icarus_mj.deploy.graph.raw_inputs(env, obs)` has all the
inputs but "memory", which is zero wherever `obs["first"]`.
"""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray

from icarus_mj.errors import InputError, require_file, require_format

FORMAT, KEY = 1, "icarus_mj"  # the description is JSON, under this key of the model's metadata
MAX_FILE_BYTES = 1 << 30
Floats = NDArray[np.float32]


class Exported:
    """`about` is the file's description, and `interface` the settings of the environment that it was trained for."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = path = Path(path)
        if not path.is_file():
            raise InputError(f"{path}: no such file; make one with python -m icarus_mj.deploy.export")
        require_file(path, MAX_FILE_BYTES, "an exported policy")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # waking threads costs more than they save
        options.log_severity_level = 4
        # ONNX lets weights lie in other files. With a file as their folder, there are none to read.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(path.resolve()))
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
            self.about: dict[str, Any] = json.loads(self._session.get_modelmeta().custom_metadata_map[KEY])
            if self.about["format"] <= FORMAT:
                self._try_out()
        except Exception:  # onnxruntime's errors share no narrower base
            raise InputError(f"{path}: damaged, or not an ONNX file from python -m icarus_mj.deploy.export") from None
        require_format(path, self.about["format"], FORMAT)

    def _try_out(self) -> None:
        """So that a graph that disagrees with its description fails now, and the slow first step is not in flight."""
        self.interface: dict[str, Any] = self.about["interface"]
        self.inputs: dict[str, dict[str, Any]] = self.about["inputs"]
        self.memory_size: int = self.inputs["memory"]["shape"][1] if "memory" in self.inputs else 0
        action, _ = self.step({name: np.ones(entry["shape"][1:]) for name, entry in self.inputs.items()} | self.first())
        if len(action) != len(self.about["action"]["names"]):
            raise ValueError

    def first(self) -> dict[str, Floats]:
        """The last action and the memory with which a flight begins."""
        hover = np.array(self.about["action"]["hover"], np.float32)
        return {"last_action": hover, "memory": np.zeros(self.memory_size, np.float32)}

    def step(self, inputs: Mapping[str, ArrayLike]) -> tuple[Floats, Floats]:
        """The action (A,) and the next memory (`memory_size`,), from one vehicle's inputs."""
        feed = {name: np.asarray(inputs[name], entry["dtype"])[None] for name, entry in self.inputs.items()}
        action, *memory = self._session.run(None, feed)
        return action[0], memory[0][0] if memory else np.zeros(0, np.float32)

    def step_batch(self, inputs: Mapping[str, ArrayLike]) -> tuple[Floats, Floats]:
        """`step` for each row in turn, so that a row's result does not depend on the others."""
        rows = zip(*(np.asarray(inputs[name]) for name in self.inputs), strict=True)
        actions, memories = zip(*(self.step(dict(zip(self.inputs, row, strict=True))) for row in rows), strict=True)
        return np.stack(actions), np.stack(memories)
