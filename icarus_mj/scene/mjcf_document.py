"""An MJCF file in the making, and the asset files that it names.

It is plain XML and not an `MjSpec`, which has to compile every mesh and texture before it can write six digits.
"""

import hashlib
import io
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from icarus_mj.storage import atomic

ASSETS = "assets"  # the folder that maps saved side by side share


class Document:
    def __init__(self, path: Path) -> None:
        self._path, self._textures = path, set[str]()
        self._root = ElementTree.Element("mujoco", model=path.stem)
        add(self._root, "compiler", assetdir=ASSETS)
        self.visual, self.custom, self.asset, self.world = (
            add(self._root, tag) for tag in ("visual", "custom", "asset", "worldbody")
        )

    def file(self, suffix: str, content: np.ndarray, encode: Callable[[], bytes]) -> str:
        """Writes a file that is named after its content, unless another map has done so already."""
        name = hashlib.sha256(str(content.shape).encode() + content.tobytes()).hexdigest()[:16] + suffix
        path = self._path.with_name(ASSETS) / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic(path) as draft:
                draft.write_bytes(encode())
        return name

    def texture(self, faces: NDArray[np.uint8], colorspace: str = "sRGB", kind: str = "", name: str = "") -> str:
        """Declares faces (1 or 6, H, W, 3) once, and returns their name."""
        pixels, kind = np.concatenate(faces), kind or ("cube" if len(faces) > 1 else "2d")
        file = self.file(".png", pixels, lambda: _png(pixels))
        name = name or f"{kind}_{colorspace}_{Path(file).stem}"
        if name not in self._textures:
            self._textures.add(name)
            grid = {"gridsize": (6, 1), "gridlayout": "RLUDFB"} if len(faces) > 1 else {}
            add(self.asset, "texture", name=name, type=kind, file=file, colorspace=colorspace, **grid)
        return name

    def write(self) -> None:
        ElementTree.indent(self._root)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(self._path) as draft:
            draft.write_bytes(ElementTree.tostring(self._root, "utf-8") + b"\n")


def add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    """Attributes are text, truth values or arrays of numbers. Those that are None are left out."""
    return ElementTree.SubElement(parent, tag, {k: words(v) for k, v in attributes.items() if v is not None})


def words(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return " ".join(str(number).removesuffix(".0") for number in np.asarray(value).ravel())


def _png(pixels: NDArray[np.uint8]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "png", compress_level=2)
    return buffer.getvalue()
