"""How a film is to look, and the limits on that."""

from dataclasses import dataclass
from pathlib import Path

from icarus_mj.errors import InputError

VIEWS = ("chase", "onboard", "top", "policy")
SUFFIXES = (".mp4", ".gif", ".png")
GIF_RATES = (1, 2, 4, 5, 10, 20, 25, 50)  # a GIF counts in centiseconds, and browsers stretch a delay of 1 to 10
LEAST, MOST = (160, 120), (1920, 1080)
ONE, SEVERAL, STILL = (1008, 368), (1280, 720), (400, 280)  # default sizes: of one flight, of more, of a strip's frame
MAX_TAKES, MAX_FPS, MAX_SLOW, MAX_FRAMES, MAX_STRIP_PIXELS = 64, 120, 100, 24, 80_000_000


@dataclass(frozen=True)
class Options:
    """What is left out follows from the flights."""

    views: tuple[str, ...] = ()  # the first is the largest, and carries the read-outs
    size: tuple[int, int] | None = None  # of the video, or of each frame of a strip
    fps: int | None = None
    slow: float = 1.0  # seconds of video for each simulated one
    frames: int = 5  # of a strip

    def check(self, path: Path, takes: int = 1) -> None:
        suffix = path.suffix.lower()
        if suffix not in SUFFIXES:
            raise InputError(f"{path}: a video's name must end in .mp4 or .gif, and a strip's in .png")
        if path.is_dir():
            raise InputError(f"{path} is a folder")
        for view in set(self.views) - set(VIEWS):
            raise InputError(f"--view must be among {', '.join(VIEWS)}, not {view!r}")
        if takes > MAX_TAKES:
            raise InputError(f"that makes {takes} flights; a film shows at most {MAX_TAKES}")
        if self.size and not all(low <= side <= high for low, side, high in zip(LEAST, self.size, MOST, strict=True)):
            raise InputError("--size must be from {}x{} to {}x{}, not {}x{}".format(*LEAST, *MOST, *self.size))
        if self.size and suffix == ".mp4" and (self.size[0] % 2 or self.size[1] % 2):
            raise InputError("--size of an MP4 must have even sides, not {}x{}".format(*self.size))
        if self.fps is not None and not 1 <= self.fps <= MAX_FPS:
            raise InputError(f"--fps must be from 1 to {MAX_FPS}, not {self.fps}")
        if self.fps and suffix == ".gif" and self.fps not in GIF_RATES:
            raise InputError(f"--fps of a GIF must be among {', '.join(map(str, GIF_RATES))}, not {self.fps}")
        if not 1 <= self.slow <= MAX_SLOW:
            raise InputError(f"--slow must be from 1 to {MAX_SLOW}, not {self.slow:g}")
        if not 2 <= self.frames <= MAX_FRAMES:
            raise InputError(f"--frames must be from 2 to {MAX_FRAMES}, not {self.frames}")
        if suffix == ".png" and (self.fps or self.slow != Options.slow):
            raise InputError("--fps and --slow are for a video, and a .png is a strip of stills")
        if suffix != ".png" and self.frames != Options.frames:
            raise InputError("--frames is for a strip, whose name ends in .png")
        width, height = self.size or STILL
        if suffix == ".png" and width * height * self.frames * takes * len(self.views or VIEWS) > MAX_STRIP_PIXELS:
            raise InputError(f"a strip has at most {MAX_STRIP_PIXELS:,} pixels; lower --size or --frames")

    def rate(self, path: Path, control_hz: int) -> int:
        """Frames a second: by default one for each control step, as far as the format allows."""
        if self.fps:
            return self.fps
        if path.suffix.lower() == ".gif":
            return 20 if control_hz <= 20 else 25
        return control_hz if 20 <= control_hz <= 60 else 20 if control_hz < 20 else 50
