"""Runs clang-tidy on the sources of a build directory that have changed since they last passed.

Parsing library headers is most of clang-tidy's time, so they are precompiled. A source gets only those that it
includes anyway, so a missing include is still an error.
"""
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

SOURCE_DIRECTORY = Path(__file__).resolve().parent.parent
CONFIGURATION_PATHS = [SOURCE_DIRECTORY / ".clang-tidy", SOURCE_DIRECTORY / "tests/.clang-tidy"]
CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tessera-lint"
LARGE_HEADERS = [
    "absl/container/flat_hash_map.h", "absl/status/statusor.h", "filesystem", "fmt/core.h", "gmock/gmock.h",
    "google/protobuf/message.h", "immintrin.h",
]
MIN_SOURCES_PER_PRECOMPILED_HEADER = 4
# GCC's optimization flags and precompiled headers, and the input and output.
IGNORED_ARGUMENTS = re.compile(r" (-O|-fno-|-fpch-|--param=|-include |-o |-c )\S+")


@dataclass
class Source:
    path: str
    flags: list[str]
    dependencies: list[str] = field(default_factory=list)

    def get_marker_path(self) -> Path:
        """Returns the file that exists if the source has passed with these headers and this configuration."""
        paths = [Path(name) for name in self.dependencies if not name.startswith("/usr/")] + CONFIGURATION_PATHS
        return CACHE_DIRECTORY / hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()

    def find_large_headers(self) -> tuple[str, ...]:
        return tuple(header for header in LARGE_HEADERS
                     if any(name.endswith("/" + header) for name in self.dependencies))


def load_sources(build_directory: Path, lint_directory: Path) -> list[Source]:
    # SIMD code is compiled for several targets, and the first is enough to check.
    sources: dict[str, Source] = {}
    for entry in json.loads((build_directory / "compile_commands.json").read_text()):
        command = IGNORED_ARGUMENTS.sub("", entry["command"]).replace("-isystem ", "-isystem")
        if not Path(entry["file"]).is_relative_to(build_directory):
            sources.setdefault(entry["file"], Source(entry["file"], shlex.split(command)[1:]))
    database_path = lint_directory / "compile_commands.json"
    database_path.write_text(json.dumps([
        {"directory": str(build_directory), "file": path, "arguments": ["/usr/bin/clang++-22", *source.flags, path]}
        for path, source in sources.items()]))
    scan = subprocess.check_output(
        ["clang-scan-deps-22", "-format=experimental-full", f"-compilation-database={database_path}"])
    for unit in json.loads(scan)["translation-units"]:
        result = unit["commands"][0]
        sources[result["input-file"]].dependencies = [os.path.normpath(name) for name in result["file-deps"]]
    return list(sources.values())


def precompile_headers(headers: tuple[str, ...], sources: list[Source], path: Path) -> None:
    """Compiles `headers` to `path` with the flags that all `sources` have, and makes the sources use it."""
    flags = [flag for flag in sources[0].flags if all(flag in source.flags for source in sources)]
    header_path = path.with_suffix(".h")
    header_path.write_text("#pragma clang system_header\n" + "".join(f"#include <{name}>\n" for name in headers))
    subprocess.run(["clang++-22", *flags, "-w", "-fpch-instantiate-templates", "-xc++-header", header_path, "-o", path],
                   check=True)
    for source in sources:
        source.flags += ["-include-pch", str(path)]


def check_source(source: Source) -> bool:
    marker_path = source.get_marker_path()
    result = subprocess.run(["clang-tidy-22", "--quiet", source.path, "--", *source.flags],
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(f"clang-tidy {os.path.relpath(source.path, SOURCE_DIRECTORY)}", flush=True)
    if result.returncode != 0:
        print(result.stdout, flush=True)
        return False
    marker_path.touch()
    return True


def main() -> None:
    build_directory = Path(sys.argv[1]).resolve()
    lint_directory = build_directory / "lint"
    for directory in (CACHE_DIRECTORY, lint_directory):
        directory.mkdir(parents=True, exist_ok=True)
    sources = [source for source in load_sources(build_directory, lint_directory)
               if not source.get_marker_path().exists()]

    # A precompiled header is valid for one instruction set.
    groups: dict[tuple[tuple[str, ...], str], list[Source]] = defaultdict(list)
    for source in sources:
        groups[source.find_large_headers(), " ".join(flag for flag in source.flags if flag[:2] == "-m")].append(source)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for future in [pool.submit(precompile_headers, headers, members, lint_directory / f"group{index}.pch")
                       for index, ((headers, _), members) in enumerate(groups.items())
                       if headers and len(members) >= MIN_SOURCES_PER_PRECOMPILED_HEADER]:
            future.result()
        failure_count = list(pool.map(check_source, sources)).count(False)
    if failure_count > 0:
        sys.exit(f"clang-tidy failed on {failure_count} sources")


if __name__ == "__main__":
    main()
