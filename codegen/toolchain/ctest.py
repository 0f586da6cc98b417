"""Runs a build's tests, and sums them up."""

import re
from collections import Counter
from xml.etree import ElementTree

from codegen.diagnostics import BuildError
from codegen.toolchain.cmake import Build, default_jobs
from codegen.toolchain.process import find_tool, run

_CTEST_STEP = re.compile(r" *(\d+)/(\d+) Test ")
# How the emulator starts its last words, when it meets what it does not know.
_NOT_EMULATED = "cannot emulate "


def run_tests(build: Build) -> str:
    """The summary. A failure raises, with what the verifier said."""
    report = build.folder.resolve() / "ctest.xml"
    report.unlink(missing_ok=True)
    command = [find_tool("ctest"), "--test-dir", str(build.folder), "--output-junit", str(report)]
    command += ["--no-tests=error", "-j", str(build.jobs or default_jobs())]
    succeeded, lines = run("verifying", command, _CTEST_STEP)

    tests = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    counts = Counter(test.get("status") for test in tests)
    said = [test.findtext("system-out", "") for test in tests if test.get("status") == "fail"]
    stopped = sum(_NOT_EMULATED in text and "FAILED" not in text for text in said)
    summary = (
        f"{build.name} on {build.target}{', emulated' * build.emulate}: {counts['run']} passed, "
        f"{counts['fail'] - stopped} failed, {counts['notrun']} skipped"
    )
    if stopped:
        summary += f", {stopped} stopped by what the emulator does not know"
    if not succeeded:
        raise BuildError("\n".join([*(said or lines), summary]))
    if counts["notrun"]:
        summary += " (compiled, but there is no GPU here to run them on)"
    return summary
