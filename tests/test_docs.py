"""The manual's examples run, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("adr/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run_examples(page, folder):
    script = folder / "examples.py"
    script.write_text("\n".join(blocks(page, "python")), "utf-8")
    ran = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_the_readme_example_prints_what_the_readme_shows(tmp_path):
    assert run_examples(PAGES[0], tmp_path) == blocks(PAGES[0], "text")[0]


@pytest.fixture(scope="module")
def initialised(tmp_path_factory):
    folder = tmp_path_factory.mktemp("initialised")
    subprocess.run([sys.executable, "-m", "turnout", "init"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES[1:] if blocks(page, "python")], ids=lambda p: p.name)
def test_a_pages_examples_run_as_one_program(page, initialised, tmp_path):
    shutil.copytree(initialised, tmp_path, dirs_exist_ok=True)
    run_examples(page, tmp_path)


def test_links_between_pages_lead_somewhere():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    ]
    assert [link for link in links if not link.exists()] == []


def test_the_readme_lists_every_page():
    listed = {ROOT / target for target in re.findall(r"\]\((docs/[^)#]+)", PAGES[0].read_text("utf-8"))}
    assert set(ROOT.glob("docs/**/*.md")) - listed == set()


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_to_sections_name_a_heading():
    broken = [
        f"{page.name}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text("utf-8"))
        if anchor not in anchors(page.parent / target if target else page)
    ]
    assert broken == []
