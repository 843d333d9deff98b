"""The vehicle as the runner knows it: its newest readings and mode, and the commands that it takes."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from icarus_mj.deploy.channel import Channel
from icarus_mj.deploy.motion import Vector, flipped, from_euler
from icarus_mj.deploy.protocol import HEARTBEAT_S, OFFBOARD, RATES_MASK, VELOCITY_MASK, Endpoint, mav
from icarus_mj.errors import InputError

OWN_SYSTEM = 245
SLOWEST_CLOCK = 0.8  # of the vehicle's against ours, as in a simulator that lags. Any slower is taken for a queue.
# The message that PX4 is asked for, for each of a policy's inputs.
SOURCES = {"position": "LOCAL_POSITION_NED", "velocity": "LOCAL_POSITION_NED"}
SOURCES |= {"attitude": "ATTITUDE_QUATERNION", "rates": "ATTITUDE_QUATERNION"}
SOURCES |= {"accelerometer": "HIGHRES_IMU", "gyro": "HIGHRES_IMU"}


class Reading(NamedTuple):
    value: Vector  # in our axes
    stamp_us: int  # by the vehicle's clock
    taken_s: float  # by ours: its arrival, less the delay that it is known to have had


class Link:
    """It follows one autopilot: that of `system`, or else the only one. `px4` is false for the AI Grand Prix."""

    def __init__(self, channel: Channel, px4: bool, system: int | None, say: Callable[[str], None]) -> None:
        self._end = Endpoint(channel, OWN_SYSTEM, mav.MAV_COMP_ID_ONBOARD_COMPUTER)
        self.channel, self.px4, self._system, self._say = channel, px4, system, say
        self.target: tuple[int, int] | None = None  # its system and component
        self.readings: dict[str, Reading] = {}
        self.answers: dict[int, int] = {}  # the result of each command
        self.armed = self.offboard = False
        self.heard_s = self._beaten_s = -math.inf  # the last heartbeats: its, and ours
        self.sync_ns = -1  # the time of its newest TIMESYNC request
        self._inbox: list[Any] = []

    def collect(self) -> None:
        """Reads the channel. Only `sync_ns` changes before the next `poll`, which knows the time."""
        for message in self._end.messages():
            self._inbox.append(message)
            if message.get_type() == "TIMESYNC" and message.tc1 == 0:
                self.sync_ns = max(self.sync_ns, message.ts1)

    def poll(self, now_s: float) -> None:
        self.collect()
        messages, self._inbox = self._inbox, []
        for message in messages:
            sender = message.get_srcSystem(), message.get_srcComponent()
            if message.get_type() == "HEARTBEAT" and sender != self.target:
                self._meet(message, sender)
            if sender == self.target:
                self._read(message, now_s)
        if now_s - self._beaten_s >= HEARTBEAT_S:
            self._beaten_s = now_s
            self.beat()

    def beat(self) -> None:
        self._end.out.heartbeat_send(
            mav.MAV_TYPE_ONBOARD_CONTROLLER, mav.MAV_AUTOPILOT_INVALID, 0, 0, mav.MAV_STATE_ACTIVE
        )

    def answer_sync(self, time_ns: int) -> None:
        self._end.out.timesync_send(time_ns, time_ns)

    def command(self, command: int, *parameters: float) -> None:
        assert self.target
        self._end.out.command_long_send(*self.target, command, 0, *parameters, *[0] * (7 - len(parameters)))

    def request_streams(self, rate_hz: float) -> None:
        for name in dict.fromkeys(SOURCES.values()):
            self.command(mav.MAV_CMD_SET_MESSAGE_INTERVAL, getattr(mav, f"MAVLINK_MSG_ID_{name}"), 1e6 / rate_hz)

    def send_velocity(self, now_s: float, velocity_h: ArrayLike, yaw_rate: float) -> None:
        """PX4 turns MAV_FRAME_BODY_NED by yaw alone, so it is our heading frame."""
        assert self.target
        motion = 0, 0, 0, *flipped(velocity_h), 0, 0, 0, 0, -yaw_rate
        self._end.out.set_position_target_local_ned_send(
            _milliseconds(now_s), *self.target, mav.MAV_FRAME_BODY_NED, VELOCITY_MASK, *motion
        )

    def send_rates(self, now_s: float, rates_b: ArrayLike, thrust: float) -> None:
        assert self.target
        self._end.out.set_attitude_target_send(
            _milliseconds(now_s), *self.target, RATES_MASK, (1, 0, 0, 0), *flipped(rates_b), thrust
        )

    def _meet(self, beat: Any, sender: tuple[int, int]) -> None:
        if beat.autopilot == mav.MAV_AUTOPILOT_INVALID or self._system not in (None, sender[0]):
            return  # a ground station, a camera or the like
        if self.target and self.target[0] != sender[0]:
            self._system = self.target[0]
            raise InputError(f"systems {self.target[0]} and {sender[0]} are both on the link; choose with --system")
        if self.px4 and beat.autopilot != mav.MAV_AUTOPILOT_PX4 and not self.target:
            raise InputError(f"system {sender[0]} does not run PX4, and other autopilots' modes and frames differ")
        self.target = self.target or sender

    def _read(self, m: Any, now_s: float) -> None:
        values: dict[str, Any] = {}
        match m.get_type():
            case "HEARTBEAT":
                self.heard_s, self.armed = now_s, bool(m.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED)
                self.offboard = not self.px4 or m.custom_mode >> 16 & 0xFF == OFFBOARD
            case "COMMAND_ACK" if m.target_system in (0, OWN_SYSTEM):
                self.answers[m.command] = m.result
            case "STATUSTEXT":
                self._say("vehicle: " + "".join(filter(str.isprintable, m.text)))
            case "LOCAL_POSITION_NED":
                values = {"position": (m.x, m.y, m.z), "velocity": (m.vx, m.vy, m.vz)}
            case "ATTITUDE_QUATERNION" if abs(math.hypot(m.q1, m.q2, m.q3, m.q4) - 1) < 0.01:
                values = {"attitude": (m.q1, m.q2, m.q3, m.q4), "rates": (m.rollspeed, m.pitchspeed, m.yawspeed)}
            case "ATTITUDE" if math.isfinite(m.roll + m.pitch + m.yaw):
                values = {"attitude": from_euler((m.roll, m.pitch, m.yaw))}
                values |= {"rates": (m.rollspeed, m.pitchspeed, m.yawspeed)} if self.px4 else {}
            case "HIGHRES_IMU":
                values = {"accelerometer": (m.xacc, m.yacc, m.zacc), "gyro": (m.xgyro, m.ygyro, m.zgyro)}
                values |= {} if self.px4 else {"rates": values["gyro"]}  # the second round sends nothing else
        if not all(np.isfinite(value).all() for value in values.values()):
            return
        for name, value in values.items():
            stamp_us = m.time_usec if m.get_type() == "HIGHRES_IMU" else 1000 * m.time_boot_ms
            # What is late or repeated is no news, so a frozen estimator goes stale too.
            last, taken_s = self.readings.get(name), now_s
            if last and stamp_us <= last.stamp_us:
                continue
            if last and self.px4:  # a link that falls behind delivers often, and ever older readings
                taken_s = min(now_s, last.taken_s + (stamp_us - last.stamp_us) / 1e6 / SLOWEST_CLOCK)
            self.readings[name] = Reading(flipped(value), stamp_us, taken_s)


def _milliseconds(time_s: float) -> int:
    return round(1000 * time_s) % 2**32
