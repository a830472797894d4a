"""For tests/sanitize. The front has no sanitizer, so the runtime is put into each program that loads a binding."""

import os
import re

RUNTIME = os.environ.get("TEST_SANITIZER_RUNTIME", "")
LINK_FLAGS = ["-Wl,--push-state,--no-as-needed", RUNTIME, "-Wl,--pop-state"] if RUNTIME else []
# MPICH 5.0.2 reads past the end of UCX's address in its init, also without mpitune.
FAULTS_OF_THE_MPIS = "interceptor_via_fun:MPIDI_UCX_comm_addr_exchange\n"
# Where a firewall rejects it, Open MPI 4's osc/ucx at times crashes instead of failing, which is what a trial is for.
PROVOKED_CRASHES = r"stuck_provider|(?s:SEGV.*#0 \S+ +\(\S+/mca_osc_ucx\.so.*TrialRank::windows)"


def sanitizer_options(scratch):
    """Reports go to files, since the helpers have no stderr. The MPIs leak, and their own threads race."""
    if not RUNTIME:
        return {}
    log = f"log_path={scratch}/sanitizer"
    (scratch / "suppressions").write_text(FAULTS_OF_THE_MPIS)
    return {
        "ASAN_OPTIONS": f"{log}:detect_leaks=0:verify_asan_link_order=0:handle_sigill=1:handle_segv=1"
        f":suppressions={scratch}/suppressions",
        "TSAN_OPTIONS": f"{log}:ignore_noninstrumented_modules=1:report_signal_unsafe=0:report_thread_leaks=0",
        # UCX patches mmap in libc's code, where the runtimes have their own hooks.
        "UCX_MEM_EVENTS": "no",
    }


def sanitizer_reports(scratch):
    """Those that pass through mpitune's code. Some tests make an MPI or a provider crash on purpose."""
    texts = (path.read_text(errors="replace") for path in scratch.glob("sanitizer.*"))
    return "\n".join(text for text in texts if "mpitune::" in text and not re.search(PROVOKED_CRASHES, text))
