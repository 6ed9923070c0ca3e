"""Builds the Python package, with a copy of the library beside the extension."""

import os
import re
import subprocess
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

BUILD = Path(os.environ.get("PLICA_BUILD", "build"))
VERSION = re.findall(r'define PLICA_VERSION "(.*)"', Path("include/plica.h").read_text())[0]


class BuildWithLibrary(build_ext):
    def run(self) -> None:
        subprocess.run(["make", f"BUILD={BUILD}", str(BUILD / "libplica.so")], check=True)
        super().run()
        package = Path(self.get_ext_fullpath("plica._native")).parent
        soname = (BUILD / "libplica.so").readlink()
        self.copy_file(str(BUILD / soname), str(package / soname))


extension = Extension(
    "plica._native",
    sources=sorted(map(str, Path("bindings/python").glob("*.c"))),
    depends=["include/plica.h", "lib/scalar/types.h", "bindings/python/extension.h"],
    include_dirs=[".", "include", numpy.get_include()],
    library_dirs=[str(BUILD)],
    libraries=["plica", "m"],
    runtime_library_dirs=["$ORIGIN"],
    extra_compile_args=["-std=c11", "-fvisibility=hidden"],
)

setup(
    version=VERSION,
    ext_modules=[extension],
    cmdclass={"build_ext": BuildWithLibrary},
    options={"build": {"build_base": str(BUILD / "setuptools")}},
)
