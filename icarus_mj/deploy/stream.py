"""Frames in chunks over UDP, as the AI Grand Prix simulator sends them."""

import io
import struct

import numpy as np
from PIL import Image

from icarus_mj.deploy.channel import Channel
from icarus_mj.deploy.lens import Picture, require_size

HEADER = struct.Struct("<IHHIIQ")  # frame id, chunk id, chunk count, the file's size, this payload's size, time in ns
PAYLOAD_BYTES = 1400  # within an Ethernet frame
MAX_FRAME_BYTES, MAX_UNFINISHED = 1 << 23, 4


def chunks(picture: Picture, number: int, time_ns: int, jpeg_quality: int | None) -> list[bytes]:
    """Without a quality, the frame is a PNG: JPEG's blocks would spoil a policy's own few pixels."""
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG" if jpeg_quality else "PNG", quality=jpeg_quality, compress_level=1)
    data = file.getvalue()
    parts = [data[begin : begin + PAYLOAD_BYTES] for begin in range(0, len(data), PAYLOAD_BYTES)]
    return [HEADER.pack(number, i, len(parts), len(data), len(part), time_ns) + part for i, part in enumerate(parts)]


class StreamCamera:
    """Chunks may come in any order. A frame that lacks one, or is older than the last, is never shown."""

    def __init__(self, channel: Channel, size: tuple[int, int], greet: bool) -> None:
        self._channel, self._size, self._greet, self._shown = channel, size, greet, -1
        self._unfinished: dict[tuple[int, int, int], dict[int, bytes]] = {}
        self.close = channel.close

    def newest(self) -> Picture | None:
        if self._greet:  # a server that listens must learn where to send
            self._channel.send(b"\0")
        whole = [frame for datagram in self._channel.receive() if (frame := self._add(datagram))]
        for number, data in sorted(whole, reverse=True):
            try:
                image = Image.open(io.BytesIO(data), formats=("JPEG", "PNG"))
                require_size(image.size, self._size)  # before any work is spent on it
                picture = np.asarray(image.convert("RGB"))
            except OSError, SyntaxError, Image.DecompressionBombError:
                continue
            self._shown = number
            return picture
        return None

    def _add(self, datagram: bytes) -> tuple[int, bytes] | None:
        if len(datagram) <= HEADER.size:
            return None
        (number, index, count, size, length, _), payload = HEADER.unpack_from(datagram), datagram[HEADER.size :]
        if number <= self._shown or index >= count or length != len(payload) or size > MAX_FRAME_BYTES:
            return None
        key = number, count, size
        parts = self._unfinished.setdefault(key, {})
        parts[index] = payload
        if len(parts) == count:
            data = b"".join(part for _, part in sorted(self._unfinished.pop(key).items()))
            return (number, data) if len(data) == size else None
        if len(self._unfinished) > MAX_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]
        return None
