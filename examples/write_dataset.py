"""Writes RGB, depth and segmentation along the routes of generated worlds.

python examples/write_dataset.py DIR [--world forest-medium] [--worlds 10] [--views 20] [--size 320 240]

Each world gets a folder with its MJCF, the cameras' poses, and three files a view. Depth is in metres along the
optical axis, and infinite in the sky. Segmentation is the number of a geom in the MJCF, and −1 in the sky.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

import icarus_mj

FOVY_DEG = 70.0


def along(route: np.ndarray, views: int) -> tuple[np.ndarray, np.ndarray]:
    """Level cameras at even steps along a route, each facing the next."""
    length = np.linalg.norm(np.diff(route, axis=0, prepend=route[:1]), axis=1).cumsum()
    points = np.column_stack([np.interp(np.linspace(0, length[-1], views + 1), length, axis) for axis in route.T])
    x, y, _ = np.diff(points, axis=0).T
    return points[:-1], Rotation.from_euler("z", np.arctan2(y, x)[:, None]).as_quat(scalar_first=True)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--world", default="forest-medium")
    parser.add_argument("--worlds", type=int, default=10)
    parser.add_argument("--views", type=int, default=20)
    parser.add_argument("--size", type=int, nargs=2, default=[320, 240], metavar=("WIDTH", "HEIGHT"))
    args = parser.parse_args(argv)

    for seed in range(args.worlds):
        scene = icarus_mj.generate(args.world, seed)
        route = np.vstack([scene.start, scene.gates["pos"]]) if scene.route is None else scene.route
        pos, quat = along(route, args.views)
        frames = icarus_mj.render(scene, pos, quat, *args.size, fovy=FOVY_DEG, quality="photo", seed=seed)
        folder = args.out / f"{args.world}-{seed:04}"
        folder.mkdir(parents=True)  # fails rather than overwrite
        icarus_mj.save_map(scene, folder / "world.xml")
        np.savez(folder / "cameras.npz", pos=pos, quat=quat, fovy=FOVY_DEG)
        for view, (rgb, depth, segmentation) in enumerate(zip(*frames, strict=True)):
            Image.fromarray(rgb).save(folder / f"{view:04}-rgb.png")
            np.save(folder / f"{view:04}-depth.npy", depth)
            np.save(folder / f"{view:04}-segmentation.npy", segmentation)
    print(f"{args.worlds * args.views} views in {args.out}")


if __name__ == "__main__":
    main()
