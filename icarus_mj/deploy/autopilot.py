"""The served vehicle's side of MAVLink: as much of PX4, or of the AI Grand Prix simulator, as offboard flight needs."""

import math
from typing import Any

import numpy as np

from icarus_mj.deploy.channel import Channel
from icarus_mj.deploy.motion import Vector, flipped, steadying, to_euler, yawed
from icarus_mj.deploy.protocol import (
    AUTO,
    HEARTBEAT_S,
    LOITER,
    OFFBOARD,
    POSITION,
    RATES_MASK,
    VELOCITY_MASK,
    Endpoint,
    mav,
)

# The state that each interface gives. The second round of the AI Grand Prix withholds all but the IMU.
INTERFACES = {
    "px4": ("LOCAL_POSITION_NED", "ATTITUDE", "ATTITUDE_QUATERNION", "HIGHRES_IMU"),
    "aigp": ("LOCAL_POSITION_NED", "ATTITUDE", "HIGHRES_IMU"),
    "aigp-round2": ("HIGHRES_IMU",),
}
SYSTEM, COMPONENT = 1, mav.MAV_COMP_ID_AUTOPILOT1
OFFBOARD_LOSS_S = 1.0  # without set-points, as PX4's COM_OF_LOSS_T
YAW_GAIN = 2.5  # 1/s, towards a commanded heading
NO_YAW, NO_YAW_RATE = mav.POSITION_TARGET_TYPEMASK_YAW_IGNORE, mav.POSITION_TARGET_TYPEMASK_YAW_RATE_IGNORE
HOLD = AUTO, LOITER


class Autopilot:
    """`max_accel_m_s2` is what a thrust of 1 gives, or None where the simulator takes only velocities."""

    def __init__(self, channel: Channel, interface: str, max_accel_m_s2: float | None) -> None:
        self._end, self._streams, self._px4 = (
            Endpoint(channel, SYSTEM, COMPONENT),
            INTERFACES[interface],
            interface == "px4",
        )
        self._max_accel = max_accel_m_s2
        self.armed, self.airborne, self.mode = False, False, HOLD
        self.setpoint: Any = None
        self.synced_ns = -1  # the newest TIMESYNC request that was answered
        self._setpoint_s = self._beaten_s = -math.inf
        self._announced: tuple[bool, tuple[int, int]] | None = None
        self._complaints: set[str] = set()

    @property
    def engaged(self) -> bool:
        """Whether it follows set-points. The AI Grand Prix has no modes."""
        return self.armed and (self.mode[0] == OFFBOARD or not self._px4)

    def poll(self, now_s: float) -> None:
        for m in self._end.messages():
            ours = getattr(m, "target_system", 0) in (0, SYSTEM) and getattr(m, "target_component", 0) in (0, COMPONENT)
            match m.get_type() if ours else None:
                case "TIMESYNC" if m.tc1:
                    self.synced_ns = max(self.synced_ns, m.ts1)
                case "TIMESYNC":
                    self._end.out.timesync_send(round(1e9 * now_s), m.ts1)
                case "COMMAND_LONG" | "COMMAND_INT":
                    result = self._obey(m, now_s)
                    self._end.out.command_ack_send(m.command, result, 0, 0, m.get_srcSystem(), m.get_srcComponent())
                case "SET_POSITION_TARGET_LOCAL_NED" | "SET_ATTITUDE_TARGET":
                    if complaint := self._complaint(m):
                        if complaint not in self._complaints:
                            self._complaints.add(complaint)
                            self.tell(complaint)
                    else:
                        self.setpoint, self._setpoint_s = m, now_s
        if self.mode[0] == OFFBOARD and now_s - self._setpoint_s > OFFBOARD_LOSS_S:
            self.mode = HOLD
            self.tell("set-points stopped: holding")

    def action(self, now_s: float, estimate: Vector) -> Vector:
        """(4,) for the simulator. With nothing to follow, it brakes."""
        quat, vel_w, yaw = estimate[3:7], estimate[7:10], to_euler(estimate[3:7])[2]
        m, wish_h, yaw_rate = self.setpoint, np.zeros(3), 0.0
        if self.engaged and now_s - self._setpoint_s <= OFFBOARD_LOSS_S:
            if m.get_type() == "SET_ATTITUDE_TARGET":
                rates_b = flipped([m.body_roll_rate, m.body_pitch_rate, m.body_yaw_rate])
                return np.append(rates_b, m.thrust * self._max_accel)
            wish_h = yawed(flipped([m.vx, m.vy, m.vz]), -yaw if m.coordinate_frame == mav.MAV_FRAME_LOCAL_NED else 0)
            if not m.type_mask & NO_YAW_RATE and math.isfinite(m.yaw_rate):
                yaw_rate -= m.yaw_rate
            if not m.type_mask & NO_YAW and math.isfinite(m.yaw):
                yaw_rate += YAW_GAIN * math.remainder(-m.yaw - yaw, math.tau)
        if self._max_accel:
            return steadying(quat, yawed(wish_h, yaw) - vel_w, yaw_rate)
        return np.append(wish_h, yaw_rate)

    def publish(self, now_s: float, estimate: Vector, imu: Vector) -> None:
        """It ends with a TIMESYNC request, which thereby marks a whole step."""
        out, time_ms = self._end.out, round(1e3 * now_s) % 2**32
        pos, quat, vel, rates = (flipped(part) for part in np.split(estimate, [3, 7, 10]))
        if self._announced != (self.armed, self.mode) or now_s - self._beaten_s >= HEARTBEAT_S:
            self.beat(now_s)
        if "LOCAL_POSITION_NED" in self._streams:
            out.local_position_ned_send(time_ms, *pos, *vel)
        if "ATTITUDE_QUATERNION" in self._streams:
            out.attitude_quaternion_send(time_ms, *quat, *rates)
        if "ATTITUDE" in self._streams:
            out.attitude_send(time_ms, *to_euler(quat), *rates)
        out.highres_imu_send(round(1e6 * now_s), *flipped(imu.reshape(2, 3)).flat, *[0] * 7, fields_updated=0b111111)
        out.timesync_send(0, round(1e9 * now_s))

    def beat(self, now_s: float) -> None:
        self._announced, self._beaten_s = (self.armed, self.mode), now_s
        self._end.out.heartbeat_send(
            mav.MAV_TYPE_QUADROTOR,
            mav.MAV_AUTOPILOT_PX4 if self._px4 else mav.MAV_AUTOPILOT_GENERIC,
            mav.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | self.armed * mav.MAV_MODE_FLAG_SAFETY_ARMED,
            self._px4 * (self.mode[0] << 16 | self.mode[1] << 24),
            mav.MAV_STATE_ACTIVE if self.armed else mav.MAV_STATE_STANDBY,
        )

    def tell(self, text: str) -> None:
        self._end.out.statustext_send(mav.MAV_SEVERITY_WARNING, text.encode())

    def land(self) -> None:
        self.armed, self.airborne, self.mode = False, False, HOLD

    def _complaint(self, m: Any) -> str | None:
        """Why a set-point cannot be followed, within STATUSTEXT's 50 characters."""
        if m.get_type() == "SET_ATTITUDE_TARGET":
            if not self._max_accel:
                return "body rates need serving with action=rates"
            if m.type_mask != RATES_MASK:
                return "only body rates and thrust: type mask 128"
            values = m.body_roll_rate, m.body_pitch_rate, m.body_yaw_rate, m.thrust
        else:
            if (m.type_mask ^ VELOCITY_MASK) & ~(NO_YAW | NO_YAW_RATE):
                return "only velocity set-points are simulated"
            if m.coordinate_frame not in (mav.MAV_FRAME_BODY_NED, mav.MAV_FRAME_LOCAL_NED):
                return "the frame must be BODY_NED or LOCAL_NED"
            values = m.vx, m.vy, m.vz, 0.0
        return None if np.isfinite(values).all() else "a set-point was not finite"

    def _obey(self, m: Any, now_s: float) -> int:
        match m.command:
            case mav.MAV_CMD_COMPONENT_ARM_DISARM:
                if m.param1 != 1 and self.airborne:
                    return int(mav.MAV_RESULT_DENIED)
                self.armed = m.param1 == 1
            case mav.MAV_CMD_DO_SET_MODE if m.param2 == OFFBOARD:
                if now_s - self._setpoint_s > OFFBOARD_LOSS_S:
                    return int(mav.MAV_RESULT_TEMPORARILY_REJECTED)
                self.mode = OFFBOARD, 0
            case mav.MAV_CMD_DO_SET_MODE if m.param2 == POSITION or (m.param2, m.param3) == HOLD:
                self.mode = (POSITION, 0) if m.param2 == POSITION else HOLD
            case mav.MAV_CMD_REQUEST_MESSAGE if m.param1 == mav.MAVLINK_MSG_ID_AUTOPILOT_VERSION:
                able = mav.MAV_PROTOCOL_CAPABILITY_MAVLINK2 | mav.MAV_PROTOCOL_CAPABILITY_SET_POSITION_TARGET_LOCAL_NED
                self._end.out.autopilot_version_send(able, 0, 0, 0, 0, *[[0] * 8] * 3, 0, 0, SYSTEM)
            case mav.MAV_CMD_SET_MESSAGE_INTERVAL:
                pass  # every message goes out at every step
            case _:
                return int(mav.MAV_RESULT_UNSUPPORTED)
        return int(mav.MAV_RESULT_ACCEPTED)
