"""Every output that the manual shows is the real one. `TOPOLABEL_UPDATE_DOCS=1` writes the real ones into the pages.

A page's commands run in a folder with the files of `topolabel demo --save .`. A page that needs more has a module of
its name in `tests/manual/inputs`, whose `prepare(folder, request)` may use any fixture, and may return another shell.
"""

import os
import shutil
from importlib import import_module

import pytest

from tests.manual import transcripts
from tests.support import ROOT, run

PAGES = [
    page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))) if "```console" in page.read_text()
]


@pytest.fixture(scope="module")
def demo_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    run("demo", "--save", folder)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_output_shown_is_the_real_one(page, demo_files, tmp_path, monkeypatch, request):
    folder = shutil.copytree(demo_files, tmp_path / "work")
    monkeypatch.chdir(folder)
    name, shell = page.stem.lower().replace("-", "_"), None
    if (ROOT / f"tests/manual/inputs/{name}.py").exists():
        shell = import_module(f"tests.manual.inputs.{name}").prepare(folder, request)
    found = transcripts.differences(page.read_text(), shell or transcripts.Shell())
    if found and os.environ.get("TOPOLABEL_UPDATE_DOCS"):
        page.write_text(transcripts.with_outputs(page.read_text(), found))
    else:
        assert not found, "\n".join(f"$ {step.command}\n{output}" for step, output in found)


def test_an_output_that_differs_is_found_and_can_be_written_in():
    page = "```console\n$ seq 3\n1\n...\n$ echo 2026-01-02 03:04; false\n2020-12-31 23:59\n$ echo $?\n0\n```\n"
    found = transcripts.differences(page, transcripts.Shell())
    assert [(step.command, output) for step, output in found] == [("echo $?", "1\n")]
    assert transcripts.with_outputs(page, found) == page.replace("\n0\n", "\n1\n")
