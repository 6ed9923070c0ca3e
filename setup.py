"""Builds the Python package, with the libraries, the tool and the headers beside the extension."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

BUILD = Path(os.environ.get("PLICA_BUILD", "build"))
STAGE = BUILD / "setuptools" / "stage"
VERSION = re.findall(r'define PLICA_VERSION "(.*)"', Path("include/plica.h").read_text())[0]


def copy_stripped(source: Path, copy: Path) -> None:
    copy.parent.mkdir(exist_ok=True)
    subprocess.run([os.environ.get("STRIP", "strip"), "-o", copy, source], check=True)


class BuildWithLibrary(build_ext):
    def run(self) -> None:
        shutil.rmtree(STAGE, ignore_errors=True)
        subprocess.run(["make", "install", f"BUILD={BUILD}", f"DESTDIR={STAGE}", "PREFIX=/"], check=True)
        super().run()
        package = Path(self.get_ext_fullpath("plica._native")).parent
        copy_stripped(STAGE / "bin/plica", package / "bin/plica")
        for name in "libplica.so", "libplica_runtime.so":
            soname = (STAGE / "lib" / name).readlink()
            copy_stripped(STAGE / "lib" / soname, package / "lib" / soname)
            # A wheel has no symbolic links, but the linker takes a script for one.
            (package / "lib" / name).write_text(f"INPUT({soname})\n")
        shutil.copytree(STAGE / "include", package / "include", dirs_exist_ok=True)
        shutil.copytree("licenses", package / "licenses", dirs_exist_ok=True)


extension = Extension(
    "plica._native",
    sources=sorted(map(str, Path("bindings/python").glob("*.c"))),
    depends=["include/plica.h", "lib/scalar/types.h", "bindings/python/extension.h"],
    include_dirs=[".", "include", numpy.get_include()],
    library_dirs=[str(BUILD)],
    libraries=["plica", "m"],
    runtime_library_dirs=["$ORIGIN/lib"],
    extra_compile_args=["-std=c11", "-fvisibility=hidden"],
    extra_link_args=["-s"],
)

setup(
    version=VERSION,
    ext_modules=[extension],
    cmdclass={"build_ext": BuildWithLibrary},
    options={"build": {"build_base": str(BUILD / "setuptools")}},
)
