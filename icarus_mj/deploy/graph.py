"""A policy as one function of what a vehicle measures, and that function as a described ONNX model."""

import json
import logging
import warnings
from dataclasses import asdict
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from icarus_mj.deploy.exported import FORMAT, KEY
from icarus_mj.deploy.lens import simulated
from icarus_mj.env import Env, Observation
from icarus_mj.env_config import EnvConfig
from icarus_mj.policy.cells import CellActor
from icarus_mj.policy.file import Policy
from icarus_mj.policy.parallax import PERIOD_M, POSITION
from icarus_mj.tasks.config import MAX_LOOK_AHEAD
from icarus_mj.tasks.observations import Sensed, state
from icarus_mj.tasks.race import RUN_OUT_M
from icarus_mj.vehicle.config import MODES
from icarus_mj.vehicle.load import load_airframe

OPSET, FAR = 18, 1e6
PLACES = ("position", "goal", "gates")  # these inputs are float64
FRAMES = {
    "world": "z up, right-handed",
    "body": "x forward, y left, z up",
    "heading": "the world's, turned about z so that x points where the nose does",
    "camera": "rows from the top, columns from the left; pixel centres at whole numbers, as in OpenCV",
}
# Each input's unit, frame and meaning.
INPUTS = {
    "image": ("RGB, 0 to 255", "camera", "the newest frame, with the intrinsics under `camera`"),
    "position": ("m", "world", "estimated"),
    "attitude": ("unit quaternion, wxyz", "world", "estimated; it turns body vectors into the world's"),
    "velocity": ("m/s", "world", "estimated"),
    "rates": ("rad/s", "body", "estimated"),
    "accelerometer": ("m/s²", "body", "specific force: +9.81 on z at rest"),
    "gyro": ("rad/s", "body", "measured"),
    "goal": ("m", "world", "the point to reach"),
    "gates": ("centre in m, unit normal", "world", "the next gates; imagined ones follow the last, run_out_m apart"),
    "last_action": ("as the action", "as the action", "the last one carried out; at first, `action.hover`"),
    "memory": ("none", "none", "the last step's next_memory; at first, zero"),
}
UNITS = {"vx": "m/s", "vy": "m/s", "vz": "m/s", "roll": "rad", "pitch": "rad", "thrust": "m/s² of the nominal mass"}
UNITS |= {f"{axis}_rate": "rad/s" for axis in ("roll", "pitch", "yaw")} | {f"rotor_{i}": "0 to 1" for i in range(4)}


def raw_inputs(env: Env, obs: Observation) -> dict[str, Tensor]:
    """Every input but "memory", with a row for each world, as the environment's last observation had them."""
    sensed = env.sensed()
    motion = {"position": sensed.pos, "attitude": sensed.quat, "velocity": sensed.vel_w, "rates": sensed.rate_b}
    rest = {"accelerometer": sensed.imu[:, :3], "gyro": sensed.imu[:, 3:], "goal": sensed.goal, "gates": sensed.gates}
    rest["last_action"] = sensed.last_action
    inputs = {
        name: value.to(torch.float64 if name in PLACES else torch.float32, copy=True)
        for name, value in (motion | rest).items()
    }
    return inputs | ({"image": obs["image"]} if "image" in obs else {})


class Whole(nn.Module):
    """Takes the inputs in `names`, for one vehicle. The policy's observations do not depend on the others."""

    def __init__(self, policy: Policy, cfg: EnvConfig) -> None:
        super().__init__()
        self.actor, self._task = policy.actor, cfg.task
        shapes = dict.fromkeys(INPUTS, (3,)) | {"attitude": (4,), "gates": (MAX_LOOK_AHEAD, 6)}
        shapes |= {"last_action": (self.actor.head.limits.shape[1],), "memory": (self.actor.memory_size,)}
        shapes["image"] = (cfg.camera.height, cfg.camera.width, cfg.image_channels) if cfg.images else (0,)
        generator = torch.Generator().manual_seed(0)
        self.example = {name: torch.rand(1, *shape, generator=generator) for name, shape in shapes.items()}
        self.example["image"] = (255 * self.example["image"]).byte()
        self.example["attitude"] = nn.functional.normalize(self.example["attitude"])
        self.example |= {name: self.example[name].double() for name in PLACES}
        self._odometry = isinstance(self.actor, CellActor) and self.actor.cfg.parallax
        self._any_origin = not any(self._differs(self.example, origin) for origin in (FAR, -FAR))
        self.names = [name for name in INPUTS if self._uses(name)]

    def forward(self, *values: Tensor) -> tuple[Tensor, ...]:
        inputs = {name: torch.zeros_like(value) for name, value in self.example.items()}
        inputs |= zip(self.names, values, strict=True)
        # Single precision is too coarse far from the origin, and runtimes have few operators in double.
        origin = inputs["position"] * self._any_origin
        if self._odometry:  # which needs the origin to stay put
            origin = ((origin.float() / PERIOD_M).round() * PERIOD_M).double()
        known = self._state(inputs, origin, torch.float32)
        action, memory = self.actor.decide(inputs["image"], known, inputs["memory"])
        return (action, memory) if "memory" in self.names else (action,)

    def _state(self, inputs: dict[str, Tensor], origin: Tensor, dtype: torch.dtype) -> Tensor:
        """With the world's origin moved to `origin` (1, 3)."""
        moved = {"position": inputs["position"] - origin, "goal": inputs["goal"] - origin}
        moved["gates"] = inputs["gates"] - nn.functional.pad(origin, (0, 3))
        given = {name: value.to(dtype) for name, value in (inputs | moved).items()}
        estimate = torch.cat([given[name] for name in ("position", "attitude", "velocity", "rates")], 1)
        imu = torch.cat([given["accelerometer"], given["gyro"]], 1)
        return state(Sensed(estimate, imu, given["last_action"], given["goal"], given["gates"]), self._task)

    def _differs(self, inputs: dict[str, Tensor], origin: float = 0.0) -> bool:
        at = self.example["position"].new_full((1, 3), origin)
        usual, other = self._state(self.example, 0 * at, torch.float64), self._state(inputs, at, torch.float64)
        compared = slice(POSITION.start if origin and self._odometry else None)
        return not torch.allclose(usual[:, compared], other[:, compared], rtol=0, atol=1e-7)

    def _uses(self, name: str) -> bool:
        if name in ("image", "memory"):
            return self.example[name].numel() > 0
        # NaN passes through arithmetic, and the extremes trip comparisons.
        return any(self._differs(self.example | {name: self.example[name] + by}) for by in (torch.nan, FAR, -FAR))


def to_onnx(policy: Policy) -> onnx.ModelProto:
    cfg = policy.env_config()
    whole = Whole(policy, cfg).eval()
    for library in ("torch.onnx", "onnxscript"):  # they warn of operators that no policy has, and of skipped folds
        logging.getLogger(library).setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            whole,
            tuple(whole.example[name] for name in whole.names),
            input_names=whole.names,
            output_names=["action", "next_memory"][: 1 + ("memory" in whole.names)],
            opset_version=OPSET,
            custom_translation_table={torch.ops.aten.hypot.default: _hypot},
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for part in (model.graph, *model.graph.node, *model.graph.value_info):
        del part.metadata_props[:]  # stack traces, with this machine's paths
    onnx.helper.set_model_props(model, {KEY: json.dumps(_describe(policy, cfg, whole), indent=1)})
    return model


def _hypot(self: Any, other: Any) -> Any:
    from onnxscript import opset18 as op

    return op.Sqrt(op.Add(op.Mul(self, self), op.Mul(other, other)))


def _describe(policy: Policy, cfg: EnvConfig, whole: Whole) -> dict[str, Any]:
    airframe, channels = load_airframe(cfg.airframe), MODES[cfg.action][1]
    inputs: dict[str, dict[str, Any]] = {
        name: {"shape": list(whole.example[name].shape), "dtype": whole.example[name].numpy().dtype.name}
        | dict(zip(("unit", "frame", "meaning"), INPUTS[name], strict=True))
        for name in whole.names
    }
    if cfg.images and cfg.camera_input == "depth":
        inputs["image"]["unit"] = "255 / (1 + metres along the optical axis); 0 where nothing is hit"
    if "gates" in inputs:
        inputs["gates"]["run_out_m"] = RUN_OUT_M
    action = {"mode": cfg.action, "names": channels, "units": [UNITS[name] for name in channels]}
    action["frame"] = "body" if cfg.action in ("rates", "rotors") else "heading"
    return {
        "format": FORMAT,
        "rate_hz": cfg.control_hz,
        "inputs": inputs,
        "action": action | dict(zip(("low", "high", "hover"), policy.actor.head.limits.tolist(), strict=True)),
        "frames": FRAMES,
        "camera": asdict(simulated(cfg.camera)) if cfg.images else None,
        "airframe": {"name": airframe.name, "mass_kg": airframe.mass_kg, "radius_m": airframe.radius},
        "interface": policy.interface,
    }
