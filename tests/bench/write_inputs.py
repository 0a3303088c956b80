"""Writes a height field to the current directory, in each format that Tessera imports.

    write_inputs.py SIDE

The files are named terrain-SIDE.*, and have SIDE by SIDE vertices, rows or pixels.
"""
import json
import struct
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Positions = NDArray[np.float32]
Triangles = NDArray[np.uint32]


def make_height_field(side: int) -> tuple[Positions, Triangles]:
    x, z = np.meshgrid(*[np.linspace(-1, 1, side)] * 2)
    positions = np.stack([x, 0.1 * np.sin(9 * x) * np.cos(7 * z), z], -1).reshape(-1, 3)
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    triangles = (corners + [0, side, 1, 1, side, side + 1]).reshape(-1, 3)
    return positions.astype(np.float32), triangles.astype(np.uint32)


def format_rows(row_format: str, rows: Positions | Triangles) -> bytes:
    return (row_format * len(rows) % tuple(rows.ravel().tolist())).encode()


def encode_glb(positions: Positions, triangles: Triangles) -> bytes:
    buffer = positions.tobytes() + triangles.tobytes()
    document = json.dumps({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": len(positions)},
                      {"bufferView": 1, "componentType": 5125, "type": "SCALAR", "count": triangles.size}],
        "bufferViews": [{"buffer": 0, "byteLength": positions.nbytes},
                        {"buffer": 0, "byteOffset": positions.nbytes, "byteLength": triangles.nbytes}],
        "buffers": [{"byteLength": len(buffer)}],
    }).encode()
    document += b" " * (-len(document) % 4)
    chunks = struct.pack("<I4s", len(document), b"JSON") + document + struct.pack("<I4s", len(buffer), b"BIN") + buffer
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def encode_files(side: int) -> dict[str, bytes]:
    """Returns the contents of each file, by its suffix."""
    positions, triangles = make_height_field(side)
    ply_header = (b"ply\nformat %s 1.0\nelement vertex %d\nproperty float x\nproperty float y\nproperty float z\n"
                  b"element face %d\nproperty list uchar uint vertex_indices\nend_header\n")
    counts = (len(positions), len(triangles))
    facets = positions[triangles].reshape(-1, 9)
    facet_format = "facet normal 0 0 0\nouter loop\n" + "vertex %e %e %e\n" * 3 + "endloop\nendfacet\n"
    ply_faces = np.pad(triangles.view(np.uint8), ((0, 0), (1, 0)), constant_values=3)
    stl_facets = np.pad(facets.view(np.uint8), ((0, 0), (12, 2)))
    texels = np.column_stack([positions * 60 + 190, np.full(len(positions), 128)]).astype(np.uint8)
    return {
        "glb": encode_glb(positions, triangles),
        "obj": format_rows("v %f %f %f\n", positions) + format_rows("f %d %d %d\n", triangles + np.uint32(1)),
        "binary.ply": ply_header % (b"binary_little_endian", *counts) + positions.tobytes() + ply_faces.tobytes(),
        "ascii.ply": (ply_header % (b"ascii", *counts) + format_rows("%f %f %f\n", positions) +
                      format_rows("3 %d %d %d\n", triangles)),
        "binary.stl": struct.pack("<80xI", len(triangles)) + stl_facets.tobytes(),
        "ascii.stl": b"solid terrain\n" + format_rows(facet_format, facets) + b"endsolid terrain\n",
        "csv": b"x,y,z\n" + format_rows("%f,%f,%f\n", positions),
        "hdr": b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %d +X %d\n" % (side, side) + texels.tobytes(),
    }


if __name__ == "__main__":
    for suffix, contents in encode_files(int(sys.argv[1])).items():
        Path(f"terrain-{sys.argv[1]}.{suffix}").write_bytes(contents)
