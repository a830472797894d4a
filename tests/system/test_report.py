"""`mpitune report` and `mpitune trace --check`."""

import html
import json
import re
import shutil

from conftest import one_mpi
from harness.bed import PROGRAMS, SAMPLES
from harness.reports import HOSTILE, large_report

pytestmark = one_mpi
SECTIONS = ["findings", "timeline", "trials", "traffic", "functions", "call-sites", "balance", "sizes"]


def folder_with(bed, name, report):
    (bed.scratch / name).mkdir()
    (bed.scratch / name / "report.json").write_text(report if isinstance(report, str) else json.dumps(report))
    return name


def in_chromium(bed, *pages):
    shutil.copy(PROGRAMS / "inspect_page.html", bed.scratch)
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    address = f"file://{bed.scratch}/inspect_page.html?{','.join(pages)}"
    browser = bed.run(["chromium", *options, "--allow-file-access-from-files", address])
    found = re.search(r"<pre>(.+)</pre>", browser.stdout)
    assert found, browser
    return json.loads(html.unescape(found[1]))


def test_a_large_job_fits_the_screen_whatever_its_names(bed):
    for name, tail in (("plain", ""), ("hostile", HOSTILE + "長" * 300)):
        shown = bed.tool("report", folder_with(bed, name, large_report(tail=tail)))
        lines = shown.stdout.split("\n")[:-1]
        assert shown.status == 0 and len(lines) <= 50 and all(line.isprintable() for line in lines), shown
        assert max(len(line) + line.count("長") for line in lines) <= 100
        for text in ("completed", "stall", "mlx5_0", "chosen", "MPI_Waitall", "up to 16 MiB", "rank 700 on node10"):
            assert text in shown.stdout


def test_the_page_in_a_browser(bed):
    for name, tail in (("plain", ""), ("hostile", HOSTILE + "x" * 300)):
        assert bed.tool("report", "--html", folder_with(bed, name, large_report(tail=tail))).status == 0
    pages = in_chromium(bed, "plain/report.html", "hostile/report.html")
    plain, hostile = pages["plain/report.html"], pages["hostile/report.html"]
    for seen in (*plain.values(), *hostile.values()):
        assert seen["sections"] == SECTIONS and seen["overflow"] == 0 and seen["elements"] < 5000
        assert seen["timeline_rows"] == 64 and seen["functions"] == [8, 33]
        assert seen["squares"][0] > seen["squares"][1] > 0
        assert not {"script", "img", "link", "iframe", "a"} & set(seen["tags"])
        assert not {"src", "href", "onerror"} & set(seen["attributes"])
    assert plain["light"]["background"] != plain["dark"]["background"]
    assert hostile["light"]["title"].startswith("stencil" + re.sub("[\x1b\x9b\u202e]", "?", HOSTILE))


def test_what_is_missing_is_made_from_the_journals(bed):
    for name in ("one", "two"):
        shutil.copytree(SAMPLES / "journals-1", bed.scratch / name / "journals")
    assert "warning[transport-fallback]" in bed.tool("report", "one").stdout
    assert "two/traces.otf2: no defect" in bed.tool("trace", "--check", "two").stdout


def test_bad_input_is_named_and_nothing_is_overwritten(bed):
    folder_with(bed, "cut", '{"format": 1, "job"')
    folder_with(bed, "good", {"format": 1})
    for arguments, status, text in (
        ("report", 2, "output folder"),
        ("report absent", 2, "absent does not exist"),
        ("report .", 1, "neither a report.json nor journals"),
        ("report cut --html", 1, "cut/report.json: it is not valid JSON"),
        ("report good --html good/report.json", 2, "would replace"),
        ("report good --html cut", 2, "not a plain file"),
        ("report good --html absent/page.html", 1, "cannot write absent/page.html"),
        ("trace --check good", 1, "journals"),
        ("trace --check good/report.json", 2, "nor an .otf2 file"),
    ):
        refused = bed.tool(*arguments.split())
        assert refused.status == status and text in refused.stderr and not refused.stdout, refused
    assert bed.tool("report", "good/report.json", "--html", "-").stdout.startswith("<!doctype html>")


def test_check_judges_the_trace_that_is_there(bed):
    job = bed.launch()
    assert bed.tool("trace", "--check", job.folder / "traces.otf2").status == 0
    shutil.copy(job.folder / "traces/0.evt", job.folder / "traces/1.evt")
    checked = bed.tool("trace", "--check", job.folder)
    assert checked.status == 1 and re.search(r"^count: location 1 \(MPI Rank 1, ", checked.stdout, re.MULTILINE), (
        checked
    )
    assert bed.tool("trace", job.folder).status == bed.tool("trace", "--check", job.folder).status == 0
