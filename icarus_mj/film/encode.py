"""Frames to an MP4 or a GIF, as a stream."""

import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from imageio_ffmpeg import get_ffmpeg_exe

from icarus_mj.film.canvas import Picture, Size
from icarus_mj.storage import atomic

# Players assume BT.709 for a large picture and BT.601 for a small one, unless the file says.
COLORS = "scale=out_color_matrix=bt709,format=yuv420p,setparams=color_primaries=bt709:color_trc=iec61966-2-1"
H264 = ("-vf", COLORS, "-c:v", "libx264", "-preset", "veryfast", "-crf", "19", "-movflags", "+faststart")
DITHER = "paletteuse=dither=bayer:bayer_scale=4:diff_mode=rectangle"


def encode(frames: Iterable[Picture], size: Size, fps: int, path: Path) -> None:
    raw = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{size[0]}x{size[1]}", "-r", str(fps), "-i", "-")
    with atomic(path.absolute()) as draft:
        if path.suffix.lower() == ".mp4":
            _ffmpeg(path, *raw, *H264, draft, frames=frames)
            return
        # One palette must serve every frame. A single pass would hold them all in memory until it was known.
        with tempfile.TemporaryDirectory() as folder:
            lossless, palette = Path(folder, "frames.nut"), Path(folder, "palette.png")
            _ffmpeg(path, *raw, "-c:v", "utvideo", lossless, frames=frames)
            _ffmpeg(path, "-i", lossless, "-vf", "palettegen", "-update", "1", palette)
            _ffmpeg(path, "-i", lossless, "-f", "png_pipe", "-i", palette, "-lavfi", DITHER, draft)


def _ffmpeg(goal: Path, *words: str | Path, frames: Iterable[Picture] = ()) -> None:
    command = [get_ffmpeg_exe(), "-y", "-nostdin", "-loglevel", "error", *words]
    with tempfile.TemporaryFile() as log:
        # In a session of its own, or a Ctrl-C that training defers would end it.
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log, start_new_session=True)
        with suppress(BrokenPipeError), process:  # if it has ended early, its log says why
            assert process.stdin
            for frame in frames:
                process.stdin.write(frame.tobytes())
        if process.wait():
            log.seek(0)
            raise OSError(f"{goal}: ffmpeg failed: {log.read(300).decode(errors='replace')}")
