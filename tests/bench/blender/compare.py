"""Renders each scene with Cycles, and its glTF export with Tessera. tests/bench/path runs it in Blender.

The noise is the relative variance between two seeds. The ratio of the renderers' products of noise
and sampling time is the ratio of their times to equal noise.
"""

import os
import random
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

import bpy
import numpy as np
from numpy.typing import NDArray

from scenes import SCENE_BUILDERS

WIDTH, HEIGHT, MAX_DEPTH, SAMPLE_COUNT = 320, 180, 8, 64
REPORT_DESCRIPTOR = 3  # Blender fills the standard streams.

Pixels = NDArray[np.float32]
# Takes a sample count and a seed, and writes image.exr.
Renderer = Callable[[int, int], None]


@dataclass
class Measurement:
    setup_seconds: float
    sampling_seconds: float
    images: list[Pixels]

    def compute_noise(self, reference: Pixels) -> float:
        squared_errors = (self.images[0] - self.images[1]) ** 2 / 2
        relative_errors = np.sort((squared_errors / (reference + 0.1 * reference.mean()) ** 2).ravel())
        return float(relative_errors[:-relative_errors.size // 1000].mean())  # A few fireflies would decide it.


def set_up_sky() -> None:
    """The sky is brighter upward, with a sun at the zenith, so its rotation does not matter."""
    elevations = np.linspace(-90, 90, 256)[:, None, None]
    pixels = np.ones((256, 512, 4), np.float32)
    pixels[..., :3] = np.clip(0.4 + elevations / 150, 0.1, 1) * [0.6, 0.75, 1] + (elevations > 86) * 200
    image = bpy.data.images.new("sky", 512, 256, float_buffer=True)
    image.pixels = pixels.ravel()
    image.filepath_raw, image.file_format = os.path.abspath("sky.hdr"), "HDR"
    image.save()
    world = bpy.context.scene.world = bpy.data.worlds.new("sky")
    world.use_nodes = True
    texture = world.node_tree.nodes.new("ShaderNodeTexEnvironment")
    texture.image = bpy.data.images.load(os.path.abspath("sky.hdr"))
    world.node_tree.links.new(texture.outputs[0], world.node_tree.nodes["Background"].inputs[0])


def render_with_cycles(sample_count: int, seed: int) -> None:
    scene = bpy.context.scene
    render, cycles = scene.render, scene.cycles
    render.engine, render.threads_mode, render.threads = "CYCLES", "FIXED", 1
    render.filepath, render.image_settings.file_format = os.path.abspath("image.exr"), "OPEN_EXR"
    cycles.samples, cycles.seed, cycles.pixel_filter_type = sample_count, seed, "BOX"
    cycles.max_bounces = cycles.diffuse_bounces = cycles.glossy_bounces = MAX_DEPTH
    cycles.use_denoising = cycles.use_adaptive_sampling = False
    cycles.sample_clamp_indirect = cycles.blur_glossy = 0
    bpy.ops.render.render(write_still=True)


def render_with_tessera(sample_count: int, seed: int) -> None:
    program, simd_isa = sys.argv[-2:]
    environment = "sky.hdr" if bpy.context.scene.world else "none"
    subprocess.run([program, "render", "scene.glb", f"--environment={environment}", f"--size={WIDTH}x{HEIGHT}",
                    f"--depth={MAX_DEPTH}", f"--samples={sample_count}", f"--seed={seed}", f"--simd={simd_isa}",
                    "--threads=1", "--float", "-o", "image.exr"], check=True)


def measure_renderer(render: Renderer) -> Measurement:
    def time_render(sample_count: int, seed: int) -> tuple[float, Pixels]:
        start_seconds = sum(os.times()[:4])
        render(sample_count, seed)
        seconds = sum(os.times()[:4]) - start_seconds
        pixels = np.array(bpy.data.images.load(os.path.abspath("image.exr")).pixels[:], np.float32)
        return seconds, pixels.reshape(HEIGHT, WIDTH, 4)[..., :3]

    setup_seconds, _ = time_render(1, 0)
    times, images = zip(*(time_render(SAMPLE_COUNT, seed) for seed in (1, 2)))
    return Measurement(setup_seconds, (sum(times) / 2 - setup_seconds) * SAMPLE_COUNT / (SAMPLE_COUNT - 1),
                       list(images))


def compare_renderers(name: str) -> str:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.resolution_x, bpy.context.scene.render.resolution_y = WIDTH, HEIGHT
    SCENE_BUILDERS[name](random.Random(1))
    if name != "workshop":
        set_up_sky()
    bpy.ops.export_scene.gltf(filepath=os.path.abspath("scene.glb"), export_cameras=True)
    cycles, tessera = measure_renderer(render_with_cycles), measure_renderer(render_with_tessera)
    reference = np.mean(cycles.images + tessera.images, axis=0)
    speed_ratio = cycles.sampling_seconds / tessera.sampling_seconds
    noise_ratio = cycles.compute_noise(reference) / tessera.compute_noise(reference)
    brightness_ratio = np.mean(tessera.images) / np.mean(cycles.images)
    return (f"{name:10} {speed_ratio * noise_ratio:5.1f}x to equal noise, {speed_ratio:4.1f}x samples per second, "
            f"set-up {tessera.setup_seconds:.2f} s against {cycles.setup_seconds:.2f} s, "
            f"{brightness_ratio:.2f}x as bright\n")


for scene_name in SCENE_BUILDERS:
    os.write(REPORT_DESCRIPTOR, compare_renderers(scene_name).encode())
