"""Bytes to and from the other side, by UDP or a serial port, without ever blocking.

A failing channel is silent, as a cut wire is. Those who read it notice that their data has grown old.
"""

import ipaddress
import socket
from contextlib import suppress
from typing import Protocol

from icarus_mj.errors import InputError

FORMS = "udpin:HOST:PORT to listen, udpout:HOST:PORT to call, or serial:DEVICE:BAUD"
MAX_DATAGRAMS = 4096  # in one read, so that a flood cannot hold up the control loop
BUFFER_BYTES = 1 << 22  # room for whole frames; the system may grant less


class Channel(Protocol):
    local: bool  # whether the other side must be on this machine

    def send(self, data: bytes) -> None: ...
    def receive(self) -> list[bytes]: ...
    def fileno(self) -> int: ...
    def close(self) -> None: ...


class Udp:
    """A listener sends only to those who have spoken: the first alone, or if `shared` the last few."""

    def __init__(self, host: str, port: int, listen: bool, shared: bool = False) -> None:
        address = socket.gethostbyname(host), port
        self.local, self._listen, self._shared = ipaddress.ip_address(address[0]).is_loopback, listen, shared
        self.peers: list[tuple[str, int]] = []
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
        (self._socket.bind if listen else self._socket.connect)(address)

    @property
    def other_end(self) -> str:
        """What the other side opens to reach this one."""
        if self._listen:
            return "udpout:{}:{}".format(*self._socket.getsockname())
        return "udpin:{}:{}".format(*self._socket.getpeername())

    def send(self, data: bytes) -> None:
        with suppress(OSError):
            if not self._listen:
                self._socket.send(data)
            for peer in self.peers:
                self._socket.sendto(data, peer)

    def receive(self) -> list[bytes]:
        datagrams = []
        for _ in range(MAX_DATAGRAMS):
            try:
                data, sender = self._socket.recvfrom(65535)
            except ConnectionError:  # an earlier datagram found nobody
                continue
            except OSError:
                break
            if self._listen and sender not in self.peers:
                if self.peers and not self._shared:
                    continue
                self.peers = [*self.peers[-3:], sender]
            datagrams.append(data)
        return datagrams

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()


class Serial:
    local = False

    def __init__(self, device: str, baud: int) -> None:
        import serial

        # With a time-out of 0, pyserial would spin for as long as the port's buffer is full.
        self._port = serial.Serial(device, baud, timeout=0, write_timeout=0.01, exclusive=True)
        self.fileno, self.close = self._port.fileno, self._port.close

    def send(self, data: bytes) -> None:
        with suppress(OSError):
            self._port.write(data)

    def receive(self) -> list[bytes]:
        with suppress(OSError):
            return [self._port.read(1 << 16)]
        return []


def open_channel(address: str) -> Channel:
    kind, place, number = _parts(address)
    return Serial(place, number) if kind == "serial" else open_udp(address)


def open_udp(address: str, shared: bool = False) -> Udp:
    kind, host, port = _parts(address)
    if kind == "serial" or not (kind == "udpout") <= port <= 65535:
        raise InputError(f"{address}: expected udpin:HOST:PORT or udpout:HOST:PORT, with a port up to 65535")
    try:
        return Udp(host, port, kind == "udpin", shared)
    except (OSError, UnicodeError) as error:
        raise InputError(f"{address}: {error}") from None


def _parts(address: str) -> tuple[str, str, int]:
    kind, _, rest = address.partition(":")
    place, _, number = rest.removeprefix("//").rpartition(":")  # MAVSDK's addresses have the slashes
    if kind not in ("udpin", "udpout", "serial") or not place or not number.isdecimal():
        raise InputError(f"{address}: expected {FORMS}")
    return kind, place, int(number)
