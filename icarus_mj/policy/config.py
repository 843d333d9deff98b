"""The settings of a policy's network, and what each network asks of the environment."""

import dataclasses
from dataclasses import dataclass, field

from icarus_mj.vehicle.config import ActionConfig

CELL = 8  # pixels a side
ODOMETRY = ["position", "attitude"]  # the state must end with these terms. Only their changes are used.
MOTION = ["body_velocity", "up", "rates"]  # the state must begin with these terms
IMAGENET, RANDOM = "imagenet", "random"
# What a policy cannot fly without. Its training's wind, looks and randomisation are not among these, so that
# every policy is scored under the same conditions.
INTERFACE = (
    "airframe",
    "control_hz",
    "physics_hz",
    "images",
    "camera_input",
    "camera",
    *(f.name for f in dataclasses.fields(ActionConfig)),
)
TASK_INTERFACE = ("name", "observations", "look_ahead", "goal_velocity_m_s")
ACTIVATIONS = ("silu", "relu", "tanh", "elu")
POOLINGS = ("flatten", "average", "keypoints", "attention")
# The settings that only `dense` has.
DENSE = ("encoder", "weights", "frozen", "pooling", "keypoints", "frames", "memory", "activation", "normalize")
DENSE_HEAD = ("state_log_std", "tanh_output", "action_span", "action_unit", "action_centre", "auxiliary")
USED_BY = {"layers": ("dense", "finder"), "hidden": ("cells", "finder"), "parallax": ("cells",)} | dict.fromkeys(
    (*DENSE, *DENSE_HEAD), ("dense",)
)


@dataclass
class PolicyConfig:
    network: str = field(default="cells", metadata={"choices": ("cells", "dense", "finder")})
    channels: int = field(default=32, metadata={"min": 1, "max": 512})
    blocks: int = field(default=3, metadata={"min": 0, "max": 16})  # residual 3×3 convolutions
    summary: int = field(default=64, metadata={"min": 1, "max": 4096})  # the features of the whole view
    hidden: int = field(default=32, metadata={"min": 1, "max": 1024})  # cells, finder: of what judges a cell
    parallax: bool = True  # cells: it remembers earlier images, and compares them with the latest
    layers: list[int] = field(default_factory=lambda: [128, 128], metadata={"min": 1, "max": 4096})  # dense, finder
    log_std: float = field(default=-1.0, metadata={"min": -5, "max": 2})  # of exploration, at first
    # The rest are for `dense` alone.
    encoder: str = "small"  # or plain, resnet18, resnet50, or one that was registered with `icarus_mj.encoder`
    weights: str = "imagenet"  # that a ResNet begins with; or random, or a safetensors file
    frozen: bool = False  # the encoder's trunk does not learn, and runs once for each frame
    pooling: str = field(default=POOLINGS[0], metadata={"choices": POOLINGS})
    keypoints: int = field(default=20, metadata={"min": 1, "max": 512})
    frames: int = field(default=1, metadata={"min": 1, "max": 16})  # the latest images, or without them, states
    memory: int = field(default=0, metadata={"min": 0, "max": 1024})  # the width of a GRU before the layers
    activation: str = field(default="silu", metadata={"choices": ACTIVATIONS})
    normalize: bool = True  # the actor's and the critic's states, by their running mean and standard deviation
    state_log_std: bool = False  # the network also gives the log standard deviation
    tanh_output: bool = False  # keeps the Gaussian's mean within ±1
    action_span: float = field(default=0.25, metadata={"above": 0})  # of an action's range, for an output of 1
    action_unit: float | None = field(default=None, metadata={"above": 0})  # in its place: m/s, rad/s and so on
    action_centre: str = field(default="hover", metadata={"choices": ("hover", "middle")})  # for an output of 0
    auxiliary: list[str] = field(default_factory=list, metadata={"choices": ("depth", "collision", "goal")})

    def look_up(self) -> None:
        require_encoder("encoder", self.encoder)

    def check(self) -> None:
        usual = PolicyConfig()
        for name, networks in USED_BY.items():
            if self.network not in networks and getattr(self, name) != getattr(usual, name):
                raise ValueError(f"{name} needs policy.network={' or '.join(networks)}")


def require_encoder(key: str, name: str) -> None:
    from icarus_mj.policy.encoders import ENCODERS

    if name not in ENCODERS:
        raise ValueError(
            f"{key} must be one of {', '.join(ENCODERS)}, not {name!r}; register your own with @icarus_mj.encoder first"
        )
