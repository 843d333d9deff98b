"""What both ends of a MAVLink connection agree on."""

from typing import Any

from pymavlink.dialects.v20 import common as mav

from icarus_mj.deploy.channel import Channel

VELOCITY_MASK = 0b0101_1100_0111  # of SET_POSITION_TARGET_LOCAL_NED: all is ignored but velocity and yaw rate
RATES_MASK = mav.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE
# PX4's main modes and the sub-mode Hold, from its px4_custom_mode.h. A heartbeat has them in bytes 2 and 3.
POSITION, AUTO, OFFBOARD, LOITER = 3, 4, 6, 3
HEARTBEAT_S = 0.25  # the AI Grand Prix asks for 2 Hz at least


class Endpoint:
    """MAVLink 2 over a channel. `out` has pymavlink's `*_send` methods."""

    def __init__(self, channel: Channel, system: int, component: int) -> None:
        self.channel, self.write = channel, channel.send
        self.out = mav.MAVLink(self, system, component)
        self.out.robust_parsing = True

    def messages(self) -> list[Any]:
        """All that have arrived whole."""
        parsed = (message for data in self.channel.receive() for message in self.out.parse_buffer(data) or ())
        return [message for message in parsed if message.get_msgId() >= 0]
