"""Fixtures. `@pytest.mark.mpis(...)` names the MPIs that a test with `bed` runs on; Debian's two are the default."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.bed import Bed
from harness.job import check_traces
from harness.mpis import DEBIAN, STANDARD_ABI, Mpi
from harness.sanitizers import RUNTIME, sanitizer_reports

MODULE_SYSTEMS = ["lmod", "tcl"]
one_mpi = pytest.mark.mpis("mpich4")


def pytest_generate_tests(metafunc):
    if "bed" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("mpis")
        if not marker or marker.args:  # one that names none leaves `bed` to the test's own parameters
            metafunc.parametrize("bed", marker.args if marker else DEBIAN, indirect=True)


def pytest_runtest_setup(item):
    if RUNTIME and item.get_closest_marker("unsanitized"):
        pytest.skip("a sanitizer's runtime changes what it looks at")


def lacking(reason):
    """A run that must cover everything sets TEST_NO_SKIPS."""
    (pytest.fail if os.environ.get("TEST_NO_SKIPS") else pytest.skip)(reason)


def module_load(system, folder, name):
    """Bash that loads a module with Lmod or with Environment Modules."""
    command = "/usr/share/lmod/lmod/libexec/lmod"
    if system == "tcl":
        if not os.environ.get("TEST_MODULECMD"):
            lacking("Environment Modules could not be downloaded")
        command = f"tclsh8.6 {os.environ['TEST_MODULECMD']}"
    return f'eval "$(MODULEPATH={folder} {command} bash load {name})"'


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return tmp_path_factory.mktemp("programs")


@pytest.fixture
def bed(request, programs):
    mpi = Mpi(request.param)
    if not os.environ.get("TEST_SANDBOX"):
        lacking("it needs namespaces, which this user cannot make here")
    if request.node.get_closest_marker("root") and "4294967295" not in Path("/proc/self/uid_map").read_text():
        lacking("it needs real root")
    if not mpi.installed:
        lacking(f"{mpi.name} is not installed: see tests/install-mpis")
    if mpi.name in STANDARD_ABI and not Path(os.environ["TEST_PREFIX"], "lib/mpitune/binding-standard.so").exists():
        lacking("the build had no header of the standard ABI: run tests/install-mpis, then tools/setup --tests")
    # Short, since MPIs put sockets under TMPDIR.
    with tempfile.TemporaryDirectory(prefix="t") as scratch:
        made = Bed(mpi, Path(scratch), Path(os.environ["TEST_PREFIX"]), programs)
        yield made
        made.end_jobs()
        made.cluster.close()
        check_traces(made.scratch)
        assert not (reports := sanitizer_reports(made.scratch)), reports


@pytest.fixture
def own_prefix(bed):
    """A copy of the installation, in another place, that the test may change."""
    bed.prefix = Path(shutil.copytree(bed.prefix, bed.scratch / "moved", symlinks=True))
    return bed.prefix
