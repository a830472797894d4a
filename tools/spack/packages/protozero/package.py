# mypy: disable-error-code="name-defined, misc, call-arg"
from spack.package import *


class Protozero(CMakePackage):
    """Headers that read and write protocol buffers. mpitune needs them, and Spack's own packages lack them."""

    homepage = "https://github.com/mapbox/protozero"
    git = "https://github.com/mapbox/protozero.git"
    license("BSD-2-Clause")
    version("1.7.1", tag="v1.7.1")

    depends_on("c", type="build")
    depends_on("cxx", type="build")

    def cmake_args(self) -> list[str]:
        return [self.define("BUILD_TESTING", False), self.define("WERROR", False)]
