"""The README's demo."""

import re
import shutil
from pathlib import Path

import pytest

from harness.bed import AS_NOBODY


@pytest.mark.root
@pytest.mark.unsanitized
@pytest.mark.mpis("ompi4")
def test_the_demo_runs_for_a_user_who_is_not_root(bed, own_prefix):
    shutil.copytree(Path(__file__).parents[2] / "tools/demo", bed.scratch / "demo")
    bed.scratch.chmod(0o755)
    job = bed.run([*AS_NOBODY, "demo/run", own_prefix])
    assert job.status == 0 and job.printed == ["transport-fallback"], job
    assert re.search(r"the job has died.*the sum is 1", job.stdout, re.DOTALL)
    trace = re.search(r"The trace: +(\S+)", job.stdout)[1]
    assert "MPI_Allreduce" in bed.cluster.sh(f"otf2-print {trace}")
