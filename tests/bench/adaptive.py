#!/usr/bin/python3
"""Compares --noise with a fixed sample count, in CPU time to equal error.

Usage: tests/bench/adaptive.py PROGRAM [SCENE...]

The error is the root mean square over the image of the relative error that --noise uses. It comes
from the difference between two seeds. The threshold is the error with half the maximum sample count.
The time that a fixed count needs follows from a power law through that count and the maximum.
It needs python3-openimageio.
"""

import math
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import OpenImageIO

SCENE_DIRECTORY = Path(__file__).resolve().parents[2] / "scenes"
MAX_SAMPLES = 512
DARK_VALUE = 0.1
SCENE_OPTIONS = {
    "baubles": "--size 480x272",
    "marbles": "--size 480x272",
    "billiards": "--size 320x184 --frames 14 --shutter 1",
    "bearing": "--size 128x72",
    "perfume": "--size 128x72",
    "room": "--size 128x72 -D DAYLIGHT",
    "cornell": "--size 128x96",
}


class Measurement(NamedTuple):
    error: float
    seconds: float


def measure_render(command: list[str]) -> Measurement:
    start_seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    images = []
    for seed in ("1", "2"):
        with tempfile.TemporaryDirectory() as directory:
            arguments = ["--seed", seed, "--out-dir", directory, "--format", "exr"]
            subprocess.run([*command, *arguments], check=True, stdout=subprocess.DEVNULL)
            (path,) = Path(directory).iterdir()
            images.append(OpenImageIO.ImageBuf(str(path)).get_pixels()[:, :, :3].mean(axis=2))
    seconds = (resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - start_seconds) / 2
    first, second = images
    squared_errors = (first - second) ** 2 / 2 / (((first + second) / 2) ** 2 + DARK_VALUE**2)
    return Measurement(math.sqrt(np.mean(squared_errors)), seconds)


def compare_sampling(command: list[str]) -> str:
    noisier = measure_render([*command, "--samples", str(MAX_SAMPLES // 2)])
    command = [*command, "--samples", str(MAX_SAMPLES)]
    cleaner = measure_render(command)
    adaptive = measure_render([*command, "--noise", f"{noisier.error:.4f}"])
    fraction = math.log(noisier.error / adaptive.error) / math.log(noisier.error / cleaner.error)
    fixed_seconds = noisier.seconds * (cleaner.seconds / noisier.seconds) ** fraction
    return (
        f"--noise {noisier.error:.4f}  error {adaptive.error:.4f}  {adaptive.seconds:5.1f} s  "
        f"fixed {fixed_seconds:5.1f} s  speedup {fixed_seconds / adaptive.seconds:.2f}"
    )


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for name in sys.argv[2:] or SCENE_OPTIONS:
        options = f"{SCENE_OPTIONS[name]} --float --simd avx2 --quiet".split()
        command = [sys.argv[1], "render", str(SCENE_DIRECTORY / f"{name}.gml"), *options]
        print(f"{name:10} {compare_sampling(command)}", flush=True)


if __name__ == "__main__":
    main()
