"""Users' textures: plain photographs, and PBR sets as ambientCG and Poly Haven name them."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from randomization.materials.bank import KINDS
from randomization.materials.files import MAX_PIXELS, check_size, find, read_floats
from randomization.materials.texture import Field, Texture, pack, tilt

MAX_TEXTURES, MAX_SIDE, SIZE_M = 512, 512, 2.0
_RELIEF_M = 0.02  # from black to white in a displacement map
_ROUGHNESS = 0.8  # where no map gives it
_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".exr")
_SPELLINGS = {
    "color": "color colour basecolor base_color albedo diffuse diff col",
    "normal": "normalgl normal_gl normal_opengl nor_gl normal nor nrm",
    "normal_dx": "normaldx normal_dx normal_directx nor_dx",
    "roughness": "roughness rough",
    "metalness": "metalness metallic metal",
    "occlusion": "ambientocclusion ao",
    "arm": "arm",  # occlusion, roughness and metalness in one image
    "height": "displacement disp height bump",
    "unused": "opacity alpha mask emission specular spec rough_ao translucent preview anisotropy_rotation "
    "anisotropy_strength spec_ior",
}
_ROLES = {word: role for role, words in _SPELLINGS.items() for word in words.split()}
_MAP_NAME = re.compile(rf"(?P<set>.+?)[_-](?P<word>{'|'.join(_ROLES)})(?P<size>_\d+k)?", re.IGNORECASE)
_EDITION = re.compile(r"_\d+k(-(jpg|png))?$", re.IGNORECASE)
_SYNONYMS = {
    "concrete": "cement",
    "plaster": "stucco plastered wallpaper",
    "tile": "tiled terrazzo marble linoleum",
    "wood": "wooden plank parquet plywood timber laminate",
    "metal": "steel iron rust rusty aluminium aluminum",
    "cardboard": "carton",
    "bark": "trunk",
    "foliage": "leaf hedge",
    "grass": "lawn meadow moss",
    "soil": "ground dirt mud forest forrest sand gravel",
    "asphalt": "road tarmac",
    "sign": "poster",
    "panel": "ceiling",
    "rock": "stone cliff granite",
}
_KIND_OF = {word: kind for kind in KINDS for word in (kind, *_SYNONYMS.get(kind, "").split())}

Maps = dict[str, Path]  # by role


@cache
def load_folder(path: str) -> tuple[Texture, ...]:
    """A texture for each photograph and PBR set below a folder, in the order of their paths."""
    folder = Path(path).expanduser()
    files = find(folder, _SUFFIXES)
    if not files and not find(folder, (".hdr",)):
        raise ValueError(f"{folder}: holds no images ({', '.join(_SUFFIXES)}) and no .hdr probes")
    sets = _gather(files)
    if len(sets) > MAX_TEXTURES:
        raise ValueError(f"{folder}: holds {len(sets)} textures, and the limit is {MAX_TEXTURES}")
    top = folder.resolve().name
    return tuple(_load(sets[name], _kind(top, *name.relative_to(folder).parts)) for name in sorted(sets))


def _gather(files: list[Path]) -> dict[Path, Maps]:
    """Groups files into sets. Where a set comes in several resolutions, one file of each role is kept."""
    sets: dict[Path, Maps] = defaultdict(dict)
    published, photographs = set(), []
    for file in files:
        if match := _MAP_NAME.fullmatch(file.stem):
            name = file.parent / _EDITION.sub("", match["set"])
            if sets[name].setdefault(_ROLES[match["word"].lower()], file) != file and "color" not in sets[name]:
                photographs.append(file)
            if match["size"] or _EDITION.search(match["set"]):
                published.add(name)
        else:
            photographs.append(file)
    plain = {file.with_suffix(""): file for file in photographs}
    for name, maps in list(sets.items()):
        bumped = maps.keys() & {"normal", "normal_dx"}  # no photograph is named so
        if bumped and name in plain:
            maps.setdefault("color", plain[name])
        if "color" not in maps:
            if name in published or bumped:
                raise ValueError(f"{next(iter(maps.values()))}: its set has no colour map (_Color or _diff)")
            # Such as scrap_metal.jpg, which only sounds like a map.
            photographs += sets.pop(name).values()
    previews = {file for file in photographs if file.parent / _EDITION.sub("", file.stem) in sets}
    for file in set(photographs) - previews:
        if file.suffix.lower() == ".exr":
            raise ValueError(f"{file}: .exr is read only as a map of a PBR set; light probes must be .hdr")
        match = _MAP_NAME.fullmatch(file.stem)
        if not match or file.parent / _EDITION.sub("", match["set"]) not in sets:
            sets[file] = {"color": file}
    return sets


def _kind(*names: str) -> str:
    """The first word that names a kind, in the last of the names that has one. Synonyms come second."""
    for name in reversed(names):
        words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
        words = [word if word in _KIND_OF else word.removesuffix("s") for word in words]
        if known := [word for word in words if word in KINDS] or [word for word in words if word in _KIND_OF]:
            return _KIND_OF[known[0]]
    return "any"


def _load(maps: Maps, kind: str) -> Texture:
    color = _read(maps["color"])
    side = color.shape[-1]
    if maps["color"].suffix.lower() == ".exr":
        color = np.where(color < 0.0031308, 12.92 * color, 1.055 * color ** (1 / 2.4) - 0.055)
    parts: dict[str, Field | float] = {"occlusion": 1.0, "roughness": _ROUGHNESS, "metalness": 0.0}
    if "arm" in maps:
        parts = dict(zip(parts, _read(maps["arm"], side), strict=True))
    parts |= {role: _read(maps[role], side)[0] for role in parts if role in maps}
    normal: tuple[Field | float, Field | float] = (0.0, 0.0)
    if "normal" in maps or "normal_dx" in maps:
        right, up, _ = 2 * _read(maps.get("normal") or maps["normal_dx"], side) - 1
        length = np.maximum(np.hypot(right, up), 1)
        normal = right / length, (up if "normal" in maps else -up) / length
    elif "height" in maps:
        normal = tilt(_RELIEF_M * _read(maps["height"], side)[0], SIZE_M / side)
    color = 255 * color * parts["occlusion"] ** (1 / 2.2)  # occlusion scales linear light
    return Texture(kind, *pack(color, normal, parts["roughness"], parts["metalness"]), SIZE_M, False)


def _read(file: Path, side: int | None = None) -> Field:
    """The central square (3, side, side), from 0 to 1. By default, the largest power of two that it can fill."""
    planes = [Image.fromarray(plane) for plane in read_floats(file)] if file.suffix.lower() == ".exr" else _decode(file)
    side = side or min(MAX_SIDE, 1 << min(planes[0].size).bit_length() - 1)
    square = np.stack([np.asarray(ImageOps.fit(plane, (side, side)), np.float32) for plane in planes])
    return np.broadcast_to(np.clip(square / (255 if planes[0].mode == "L" else 1), 0, 1), (3, side, side))


def _decode(file: Path) -> list[Image.Image]:
    """Upright planes: one or three, of bytes or of floats from 0 to 1."""
    try:
        with Image.open(file, formats=("JPEG", "PNG", "WEBP", "TIFF")) as opened:
            opened.draft("RGB", (MAX_SIDE, MAX_SIDE))
            size = opened.size
            if size[0] * size[1] <= MAX_PIXELS:
                image = ImageOps.exif_transpose(opened)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"{file}: cannot be read as an image ({error})") from error
    check_size(file, *size)
    if image.mode[0] in "IF":
        return [Image.fromarray(np.nan_to_num(np.asarray(image, np.float32)) / (1 if image.mode == "F" else 65535))]
    if image.has_transparency_data:
        # What lies under clear texels is arbitrary, so they take the mean of the rest.
        image = image.convert("RGBA")
        mean = np.asarray(image.resize((1, 1), Image.Resampling.BOX))[0, 0, :3].tolist()
        image = Image.alpha_composite(Image.new("RGBA", image.size, (*mean, 255)), image)
    return list(image.convert("RGB").split())
