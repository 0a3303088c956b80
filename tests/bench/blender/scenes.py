"""The scenes of the path tracing benchmark. Each function adds one to Blender's empty scene."""

import math
import random
from collections.abc import Callable
from typing import Any

import bpy
import mathutils

Triple = tuple[float, float, float]


def create_material(color: Triple, roughness: float, metallic: float = 0, emission: float = 0) -> Any:
    material = bpy.data.materials.new("material")
    material.use_nodes = True
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = (0, 0, 0, 1) if emission else (*color, 1)
    inputs["Roughness"].default_value = roughness
    inputs["Metallic"].default_value = metallic
    inputs["Emission"].default_value = (*color, 1) if emission else (0, 0, 0, 1)
    inputs["Emission Strength"].default_value = emission
    return material


def add_box(center: Triple, size: Triple, material: Any) -> None:
    bpy.ops.mesh.primitive_cube_add(size=1, location=center, scale=size)
    bpy.context.object.data.materials.append(material)


def add_torus(center: Triple, radius: float, segment_count: int, material: Any) -> Any:
    bpy.ops.mesh.primitive_torus_add(location=center, major_radius=radius, minor_radius=radius / 3,
                                     major_segments=segment_count, minor_segments=segment_count // 2)
    bpy.ops.object.shade_smooth()
    bpy.context.object.data.materials.append(material)
    return bpy.context.object


def add_camera(position: Triple, target: Triple) -> None:
    bpy.ops.object.camera_add(location=position)
    camera = bpy.context.scene.camera = bpy.context.object
    direction = mathutils.Vector(target) - mathutils.Vector(position)
    camera.rotation_euler = direction.to_track_quat("-Z", "Y").to_euler()
    camera.data.lens = 28


def build_workshop(generator: random.Random) -> None:
    """A closed room under six area lights, with shelves of metal and plastic tori: 250,000 triangles."""
    add_box((0, 0, 1.5), (8, 10, 3), create_material((0.7, 0.66, 0.6), 1))
    emitter = create_material((1, 0.9, 0.8), 1, emission=25)
    for index in range(6):
        add_box((index % 2 * 4 - 2, index // 2 * 3 - 3, 2.9), (0.8, 0.2, 0.02), emitter)
    wood = create_material((0.4, 0.22, 0.1), 0.6)
    for level in range(3):
        height = 0.5 + 0.7 * level
        add_box((0, 3.5, height), (7, 1.2, 0.05), wood)
        for column in range(9):
            color = (generator.uniform(0.3, 0.9), generator.uniform(0.3, 0.9), generator.uniform(0.3, 0.9))
            material = create_material(color, generator.uniform(0.25, 0.6), metallic=column % 2)
            ring = add_torus((0.75 * column - 3, 3.3, height + 0.3), 0.2, 96, material)
            ring.rotation_euler = (math.pi / 2, 0, generator.uniform(-1, 1))
    add_camera((2, -2, 1.6), (0, 3.5, 1.2))


def build_arcade(generator: random.Random) -> None:
    """Rows of piers under a roof with openings, through which the sky lights them."""
    stone = create_material((0.62, 0.56, 0.46), 0.9)
    add_box((0, 0, -0.1), (60, 60, 0.2), create_material((0.4, 0.3, 0.25), 0.4))
    for row in range(10):
        add_box((0, 3 * row - 6, 4.1), (30, generator.uniform(1.6, 2.4), 0.2), stone)
        for column in range(10):
            add_box((3 * column - 13.5, 3 * row - 6, 2), (0.6, 0.6, 4), stone)
    add_camera((0.4, -8, 1.7), (3, 6, 1.8))


def build_scrapyard(generator: random.Random) -> None:
    """A heap of 5,000 instanced rings under the sky: 5 million triangles."""
    add_box((0, 0, -0.1), (200, 200, 0.2), create_material((0.3, 0.28, 0.25), 1))
    rings = [add_torus((index, 0, 0.2), 0.4, 32, create_material(color, 0.45, metallic=index % 2))
             for index, color in enumerate([(0.6, 0.2, 0.1), (0.8, 0.8, 0.8), (0.1, 0.3, 0.5)])]
    for _ in range(5000):
        ring = generator.choice(rings).copy()
        x, y = generator.gauss(0, 7), generator.gauss(0, 7)
        ring.location = (x, y, generator.uniform(0, 5) * math.exp(-(x * x + y * y) / 80))
        ring.rotation_euler = [generator.uniform(0, math.tau) for _ in range(3)]
        bpy.context.collection.objects.link(ring)
    add_camera((0, -19, 7), (0, 0, 1))


SCENE_BUILDERS: dict[str, Callable[[random.Random], None]] = {
    "workshop": build_workshop,
    "arcade": build_arcade,
    "scrapyard": build_scrapyard,
}
