"""One flight of an exported policy, and the rules that keep it safe.

    listening  until every input has come. No set-point is sent.
    ready      streams "stay still", until the vehicle is armed and in offboard mode.
    flying     streams the policy's actions.
    holding    streams "stay still" again, after the goal or any fault. It never flies again.

The runner has no clock: it is given the time at each tick.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from icarus_mj.deploy.cameras import Camera
from icarus_mj.deploy.course import Gates, Goal
from icarus_mj.deploy.exported import Exported
from icarus_mj.deploy.lens import Fit, Picture
from icarus_mj.deploy.link import SOURCES, Link
from icarus_mj.deploy.motion import GRAVITY, Vector, steadying, thrust_setpoint
from icarus_mj.deploy.protocol import OFFBOARD, mav
from icarus_mj.errors import InputError

LEAD_IN_S = 1.2  # PX4 wants set-points for a second before offboard mode
RETRY_S, PATIENCE_S = 0.5, 3.0  # between requests; and until a heartbeat or an answer counts as lost
OVERSHOOT_M_S = 1.5  # that gusts and the autopilot may add to a commanded speed
MOVING_M_S, TURNING_RAD_S = 0.5, 0.5  # above either, a working camera's picture changes
MIN_RATE_HZ, MAX_AIGP_HZ = 5, 99


@dataclass(frozen=True)
class Rules:
    arm: bool = False
    offboard: bool = False
    dry_run: bool = False
    max_speed: float = 3.0  # m/s
    max_time: float = 60.0  # s of flight
    stale: float = 0.25  # s
    wait: float = 10.0  # s for the inputs to come
    hold: float = 3.0  # s
    hover_thrust: float | None = None
    thrust_curve: float = 0.0
    rate_scale: tuple[float, float, float] = (1.0, 1.0, 1.0)


class Fault(Exception):
    """A reason to stop."""


class Runner:
    """Call `tick` at the policy's rate until `phase` is "done". `record` gets each step's time, inputs and action."""

    def __init__(
        self,
        policy: Exported,
        link: Link,
        rules: Rules,
        course: Goal | Gates | None = None,
        eye: tuple[Camera, Fit] | None = None,
        say: Callable[[str], None] = print,
        record: Callable[[float, dict[str, Any], Vector], None] = lambda *_: None,
    ) -> None:
        require_flyable(policy, rules, link.px4, course)
        self._policy, self._link, self._rules, self._course, self._eye = policy, link, rules, course, eye
        self._say, self._record, self._by_rates = say, record, policy.about["action"]["mode"] == "rates"
        needs = {*policy.inputs, *(course.needs if course else ())}
        if self._by_rates and rules.max_speed < math.inf:
            needs.add("velocity")
        self._needs = [name for name in (*SOURCES, "image") if name in needs]
        self.phase, self.reason, self.arrived = "listening", "", False
        self._carried: dict[str, Any] = policy.first()
        self._image: Picture | None = None
        self._began_s = self._ticked_s = math.nan  # of this phase; of the last tick
        self._asked_s = self._frame_s = self._changed_s = -math.inf
        self._first_asked_s: dict[int, float] = {}  # of each command
        self._requests: list[tuple[str, int, tuple[int, ...]]] = []

    def tick(self, now_s: float) -> None:
        if math.isnan(self._began_s):
            self._began_s = self._ticked_s = now_s
        gap_s, self._ticked_s = now_s - self._ticked_s, now_s
        try:
            self._link.poll(now_s)
            if self.phase not in ("holding", "done"):
                self._look(now_s)
                self._advance(now_s, gap_s)
        except Exception as error:  # whatever went wrong, the vehicle must not keep its last command
            if self.phase == "listening":
                raise
            self.stop(str(error) if isinstance(error, Fault | InputError) else f"{type(error).__name__}: {error}")
        if self.phase == "holding":
            self._stay_still(now_s)
            if now_s - self._began_s >= self._rules.hold:
                self.phase = "done"

    def stop(self, reason: str) -> None:
        if self.phase not in ("holding", "done"):
            self.phase = "done" if self.phase == "listening" else "holding"
            self.reason, self._began_s = reason, self._ticked_s
            if self.phase == "holding":  # before speaking, since a paused terminal blocks
                self._stay_still(self._ticked_s)
            self._say(reason if self.arrived else f"stopped: {reason}")

    def _advance(self, now_s: float, gap_s: float) -> None:
        if self.phase == "listening":
            self._listen(now_s)
            return
        if gap_s > self._rules.stale:  # what was queued meanwhile would pass for new
            raise Fault(f"the runner itself stalled for {gap_s:.2f} s")
        if late := self._late(now_s):
            raise Fault("stale " + ", ".join(f"{name} ({self._age(name, now_s):.2f} s old)" for name in late))
        state = {name: reading.value for name, reading in self._link.readings.items()}
        engaged = self._rules.dry_run or (self._link.armed and self._link.offboard)
        if self.phase == "ready" and engaged:
            self._enter("flying", now_s, "dry run: no set-point is sent" if self._rules.dry_run else "flying")
            if self._course:
                self._course.begin(state)
        if self.phase == "ready":
            self._stay_still(now_s)
            self._request(now_s)
        elif self._course and self._course.finished(state["position"]):
            self.arrived = True
            self.stop("reached the goal" if self._course.name == "goal" else "passed the last gate")
        elif not engaged:
            raise Fault("the vehicle left offboard mode" if self._link.armed else "the vehicle was disarmed")
        else:
            self._watch(now_s)
            self._act(now_s, state)

    def _listen(self, now_s: float) -> None:
        link, rules = self._link, self._rules
        if link.px4 and link.target and now_s - self._asked_s >= RETRY_S:
            self._asked_s = now_s
            link.request_streams(2 * self._policy.about["rate_hz"])  # so that each tick finds a new reading
        if late := self._late(now_s):
            if now_s - self._began_s >= rules.wait:
                raise InputError(self._lacking(late))
            return
        if link.px4 and link.armed and link.offboard and not (rules.offboard or rules.dry_run):
            raise InputError("the vehicle is in offboard mode already; leave it, or take over with --offboard")
        if rules.offboard and link.px4:
            mode = mav.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, OFFBOARD
            self._requests.append(("offboard", mav.MAV_CMD_DO_SET_MODE, mode))
        if rules.arm:
            self._requests.append(("armed", mav.MAV_CMD_COMPONENT_ARM_DISARM, (1,)))
        self._enter("ready", now_s, "ready: it flies once the vehicle is armed" + link.px4 * " and in offboard mode")

    def _lacking(self, late: list[str]) -> str:
        if "heartbeat" in late:
            return f"no vehicle's heartbeat came in {self._rules.wait:g} s; check --link"
        if late == ["image"]:
            return f"no frame came in {self._rules.wait:g} s; check --camera"
        unlimited = late == ["velocity"] and "velocity" not in self._policy.inputs
        advice = ", to limit speed; --max-speed inf flies without a limit" if unlimited else ""
        return f"the link lacks {', '.join(late)}, which flying {self._policy.path.name} needs{advice}"

    def _request(self, now_s: float) -> None:
        """Each is made until it is granted, and never after: a pilot who takes over keeps the vehicle."""
        link = self._link
        self._requests = [
            (state, command, parameters)
            for state, command, parameters in self._requests
            if not getattr(link, state) and link.answers.get(command) != mav.MAV_RESULT_ACCEPTED
        ]
        if not self._requests or now_s - self._began_s < LEAD_IN_S:
            return
        state, command, parameters = self._requests[0]
        if state == "armed" and not link.offboard:  # armed in Mission or Takeoff mode, it would fly off by itself
            return
        answer = link.answers.get(command, mav.MAV_RESULT_IN_PROGRESS)
        if answer != mav.MAV_RESULT_IN_PROGRESS:
            name = mav.enums["MAV_RESULT"][answer].name if answer in mav.enums["MAV_RESULT"] else answer
            raise Fault(f"the vehicle refused to be {state}: {name}")
        if now_s - self._first_asked_s.setdefault(command, now_s) > PATIENCE_S:
            raise Fault(f"the vehicle did not answer the request to be {state}")
        if now_s - self._asked_s >= RETRY_S:
            self._asked_s = now_s
            link.command(command, *parameters)

    def _look(self, now_s: float) -> None:
        if self._eye and (picture := self._eye[0].newest()) is not None:
            image, self._frame_s = self._eye[1](picture), now_s
            if self._image is None or (image != self._image).any():
                self._image, self._changed_s = image, now_s

    def _watch(self, now_s: float) -> None:
        rules, speed = self._rules, math.hypot(*self._fresh("velocity", now_s, [0, 0, 0]))
        if now_s - self._began_s > rules.max_time:
            raise Fault(f"{rules.max_time:g} s have passed (--max-time)")
        if speed > rules.max_speed + (0 if self._by_rates else OVERSHOOT_M_S):
            raise Fault(f"too fast: {speed:.1f} m/s, and --max-speed is {rules.max_speed:g}")
        if speed < MOVING_M_S and math.hypot(*self._fresh("rates", now_s, [0, 0, 0])) < TURNING_RAD_S:
            self._changed_s = now_s
        if self._eye and now_s - self._changed_s > 2 * rules.stale:
            raise Fault("frozen image: the vehicle moves, and the picture does not")

    def _act(self, now_s: float, state: dict[str, Vector]) -> None:
        inputs: dict[str, Any] = state | self._carried | {"image": self._image}
        inputs |= {self._course.name: self._course.ahead()} if self._course else {}
        decided, memory = self._policy.step(inputs)
        if not (np.isfinite(decided).all() and np.isfinite(memory).all()):
            raise Fault("the policy's output is not finite")
        action = decided.astype(float)
        if not self._by_rates:
            action[:3] *= min(1.0, self._rules.max_speed / (math.hypot(*action[:3]) + 1e-9))
        self._send(now_s, action, self._by_rates)
        self._carried = {"last_action": action, "memory": memory}
        self._record(now_s - self._began_s, inputs, action)

    def _stay_still(self, now_s: float) -> None:
        """An autopilot that knows its velocity brakes best. Otherwise do what the fresh readings allow."""
        if not self._by_rates or (self._link.px4 and "velocity" in self._link.readings):
            self._send(now_s, np.zeros(4), by_rates=False)
        elif self._age("attitude", now_s) <= self._rules.stale:
            error_w = -self._fresh("velocity", now_s, [0, 0, 0])
            self._send(now_s, steadying(self._link.readings["attitude"].value, error_w), by_rates=True)
        else:
            self._send(now_s, np.array([0, 0, 0, GRAVITY]), by_rates=True)

    def _send(self, now_s: float, action: Vector, by_rates: bool) -> None:
        rules = self._rules
        if rules.dry_run:
            return
        if by_rates:
            assert rules.hover_thrust
            thrust = thrust_setpoint(action[3], rules.hover_thrust, rules.thrust_curve)
            self._link.send_rates(now_s, action[:3] * rules.rate_scale, thrust)
        else:
            self._link.send_velocity(now_s, action[:3], action[3] if len(action) > 3 else 0.0)

    def _enter(self, phase: str, now_s: float, news: str) -> None:
        self.phase, self._began_s = phase, now_s
        self._say(news)

    def _age(self, name: str, now_s: float) -> float:
        times = {name: reading.taken_s for name, reading in self._link.readings.items()}
        return now_s - (times | {"heartbeat": self._link.heard_s, "image": self._frame_s}).get(name, -math.inf)

    def _late(self, now_s: float) -> list[str]:
        limits = {"heartbeat": PATIENCE_S} | dict.fromkeys(self._needs, self._rules.stale)
        return [name for name, limit in limits.items() if self._age(name, now_s) > limit]

    def _fresh(self, name: str, now_s: float, otherwise: list[float]) -> Vector:
        return self._link.readings[name].value if self._age(name, now_s) <= self._rules.stale else np.array(otherwise)


def require_flyable(policy: Exported, rules: Rules, px4: bool, course: Goal | Gates | None) -> None:
    """All that can be refused before anything is opened."""
    path, mode, rate_hz = policy.path, policy.about["action"]["mode"], policy.about["rate_hz"]
    if mode not in ("velocity", "velocity_no_yaw", "rates"):
        raise InputError(f"{path}: its action is {mode}, and the runner sends only velocity or rates")
    if mode == "rates" and not (rules.hover_thrust or rules.dry_run):
        raise InputError(f"{path}: it commands thrust, so give --hover-thrust, the 0 to 1 at which the vehicle hovers")
    if rate_hz < MIN_RATE_HZ or (not px4 and rate_hz > MAX_AIGP_HZ):
        allowed = f"at least {MIN_RATE_HZ}" if px4 else f"{MIN_RATE_HZ} to {MAX_AIGP_HZ}"
        raise InputError(f"{path}: it acts at {rate_hz} Hz, and the link takes {allowed}")
    if rules.stale * rate_hz <= 1:
        raise InputError(f"--stale must be longer than the policy's step of {1 / rate_hz:g} s")
    if rules.dry_run and (rules.arm or rules.offboard):
        raise InputError("--dry-run commands nothing, so it cannot go with --arm or --offboard")
    for name, option in (("goal", "--goal or --goal-ned"), ("gates", "--gates")):
        if name in policy.inputs and (course is None or course.name != name):
            raise InputError(f"{path}: it must be told its {name}; give {option}")
