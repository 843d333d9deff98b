"""Where the runner's frames come from."""

import threading
from collections import deque
from typing import Protocol

from icarus_mj.deploy.channel import open_udp
from icarus_mj.deploy.lens import Picture, require_size
from icarus_mj.errors import InputError


class Camera(Protocol):
    def newest(self) -> Picture | None:
        """The newest frame, if one has come since the last call. It never blocks."""

    def close(self) -> None: ...


class OpenCvCamera:
    """A thread reads every frame, since a driver's queue would otherwise hand out old ones."""

    def __init__(self, source: str, size: tuple[int, int]) -> None:
        import cv2

        self._capture, self._size = cv2.VideoCapture(int(source) if source.isdecimal() else source), size
        if not self._capture.isOpened():
            raise InputError(f"--camera {source}: OpenCV cannot open it")
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        self._frames: deque[Picture] = deque(maxlen=1)
        self._open, self.reader = True, threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def newest(self) -> Picture | None:
        if not self._frames:
            return None
        picture = self._frames.pop()
        require_size(picture.shape[1::-1], self._size)
        return picture

    def close(self) -> None:
        self._open = False
        self.reader.join(1.0)  # a camera that has hung never returns

    def _read(self) -> None:
        while self._open and (bgr := self._capture.read()[1]) is not None:
            self._frames.append(bgr[..., ::-1].astype("u1", order="C"))
        self._capture.release()


def open_camera(source: str, size: tuple[int, int]) -> Camera:
    """A UDP address gives the chunked stream, which needs Pillow. Anything else is for OpenCV."""
    if not source.startswith(("udpin:", "udpout:")):
        return OpenCvCamera(source, size)
    from icarus_mj.deploy.stream import StreamCamera

    return StreamCamera(open_udp(source), size, greet=source.startswith("udpout:"))
