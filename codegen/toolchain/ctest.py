"""Runs a build's tests, and sums them up."""

import re
from collections import Counter
from xml.etree import ElementTree

from codegen.diagnostics import BuildError
from codegen.toolchain.cmake import Build, default_jobs
from codegen.toolchain.process import find_tool, run

_CTEST_STEP = re.compile(r" *(\d+)/(\d+) Test ")


def run_tests(build: Build) -> str:
    """The summary. A failure raises, with what the verifier said."""
    report = build.folder.resolve() / "ctest.xml"
    report.unlink(missing_ok=True)
    command = [find_tool("ctest"), "--test-dir", str(build.folder), "--output-junit", str(report)]
    command += ["--no-tests=error", "-j", str(build.jobs or default_jobs())]
    succeeded, lines = run("verifying", command, _CTEST_STEP)

    tests = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    counts = Counter(test.get("status") for test in tests)
    summary = (
        f"{build.name} on {build.target}: {counts['run']} passed, {counts['fail']} failed, "
        f"{counts['notrun']} skipped"
    )
    if not succeeded:
        said = [test.findtext("system-out", "") for test in tests if test.get("status") == "fail"]
        raise BuildError("\n".join([*(said or lines), summary]))
    if counts["notrun"]:
        summary += " (compiled, but there is no GPU here to run them on)"
    return summary
