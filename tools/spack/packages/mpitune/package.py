# mypy: disable-error-code="name-defined, misc, call-arg"
from pathlib import Path

from spack.package import *

CHECKOUT = Path(__file__).resolve().parents[4]


class Mpitune(CMakePackage):
    """A PMPI library that makes MPI jobs start on a transport that works, and explains those that hang or are slow."""

    git = CHECKOUT.as_uri()
    license("BSD-3-Clause")
    version("main", branch="main")

    # Only their headers are used. One installation serves every MPI of each ABI.
    variant("openmpi", default=True, description="Serve jobs of Open MPI")
    variant("mpich", default=False, description="Serve jobs of MPICH, MVAPICH, Intel MPI and Cray MPICH")
    variant("ucx", default=True, description="List UCX's transports")
    variant("libfabric", default=True, description="List libfabric's providers, and see which is used")
    variant("papi", default=False, description="Record hardware counters")
    OPTIONAL = ("openmpi", "mpich", "ucx", "libfabric", "papi")
    for part in OPTIONAL:
        depends_on(part, type="build", when=f"+{part}")
    conflicts("~openmpi ~mpich", msg="at least one MPI's headers are needed")

    for tool in ("c", "cxx", "cmake@3.20:", "python@3.9:", "pkgconfig"):
        depends_on(tool, type="build")
    for headers in ("pmix@4:", "fmt@9:", "nlohmann-json@3.10:", "cli11", "tomlplusplus", "cppzmq", "protozero"):
        depends_on(headers, type="build")
    for library in ("hwloc@2:", "otf2@3:", "libzmq@4.3: +libsodium", "elfutils", "zlib-api"):
        depends_on(library)

    def cmake_args(self) -> list[str]:
        optional = [self.define_from_variant(f"MPITUNE_WITH_{part.upper()}", part) for part in self.OPTIONAL]
        return [self.define("MPITUNE_TESTS", False), self.define("MPITUNE_WARNINGS_AS_ERRORS", False), *optional]
