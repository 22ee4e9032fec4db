"""Builds each csrc/FOLDER/NAME.pyx as starspy._native.NAME. Everything else is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCES = Path("csrc")
SANITIZE = bool(os.environ.get("STARSPY_SANITIZE"))
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if SANITIZE else []
# Not -ffast-math, which would change the float mode of any process that imports us.
OPTIMISE = ["-O1", "-g"] if SANITIZE else ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv"]
SHARED = "starspy._native.shared"  # Cython's own helpers, compiled once for all modules


def extension(source: Path) -> Extension:
    kernels = sorted(SOURCES.glob("simd/*.c")) if source.stem == "dispatch" else []
    # Printing rounds by adding 2^52 to a product, which a fused multiply-add would round differently.
    contraction = "-ffp-contract=off" if source.stem == "printing" else "-ffp-contract=fast"
    return Extension(
        f"starspy._native.{source.stem}",
        [str(path) for path in [source, *kernels]],
        include_dirs=[str(SOURCES)],
        depends=[str(header) for header in SOURCES.glob("*/*.h")],
        extra_compile_args=[*OPTIMISE, *SANITIZERS, contraction, "-Wno-psabi", "-Wno-uninitialized"],
        extra_link_args=SANITIZERS,
    )


setup(
    ext_modules=cythonize(
        [
            *map(extension, sorted(SOURCES.glob("*/*.pyx"))),
            Extension(SHARED, ["shared.c"], extra_compile_args=["-O2", "-g0"]),
        ],
        include_path=[str(SOURCES)],
        quiet=True,
        build_dir="build/cython-checked" if SANITIZE else "build/cython",
        shared_utility_qualified_name=SHARED,
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "initializedcheck": SANITIZE,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "show_performance_hints": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
