"""A golden report as JUnit XML."""

import re
from pathlib import Path
from xml.etree import ElementTree

from turnout._core.errors import ConfigError
from turnout._release.golden.report import Report

# XML 1.0 cannot hold these even as references, and one of them makes a CI server drop the whole file.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(report: Report, path: Path) -> None:
    """Write one `testcase` per conversation, with its category as the class."""
    root = ElementTree.Element("testsuites")
    counts = {"tests": str(len(report.cases)), "failures": str(len(report.failed)), "errors": "0"}
    suite = ElementTree.SubElement(root, "testsuite", counts, name="turnout golden")
    for case in report.cases:
        where = {"classname": f"golden.{case.category}", "file": case.file, "line": str(case.line)}
        element = ElementTree.SubElement(suite, "testcase", where, name=case.name, time=f"{case.seconds:.3f}")
        if not case.passed:
            summary = case.failures[0].heading
            ElementTree.SubElement(element, "failure", message=summary).text = case.describe()
    ElementTree.indent(root)
    text = _FORBIDDEN.sub(lambda found: ascii(found[0])[1:-1], ElementTree.tostring(root, "unicode"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n', encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"{path}: cannot write the JUnit report ({error.strerror}).") from None
