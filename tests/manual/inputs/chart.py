"""Helm, and the chart where a checkout has it."""

from tests.rigs import program
from tests.support import ROOT


def prepare(folder, request):
    (request.getfixturevalue("tools") / "helm").symlink_to(program("helm"))
    (folder / "deploy").symlink_to(ROOT / "deploy")
