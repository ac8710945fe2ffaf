"""The docs' commands run or at least parse, and their tables match the code."""

import re
import shlex
import subprocess
import sys
from importlib import import_module

import click
import pytest

from tests.support import ROOT, run, save, sources
from topolabel.base.settings import Settings
from topolabel.cli import reference
from topolabel.collectors.registry import collectors
from topolabel.demo.cluster import Cluster
from topolabel.model import label_keys as node_labels
from topolabel.operations import config
from topolabel.operations.burn_in.settings import BurnInSettings
from topolabel.operations.burn_in.workload import BurnInWorkload
from topolabel.providers.registry import LIVE

PAGES = {
    page: page.read_text() for page in (ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").glob("*.md"))
}
EVERYTHING = "\n".join(PAGES.values())


COMMANDS = dict(reference.commands())
OPTIONS = [
    (path, param) for path, command in COMMANDS.items() for param in command.params if isinstance(param, click.Option)
]


def examples(text):
    return [
        shlex.split(line.partition(" | ")[0], comments=True)[1:]
        for line in re.findall(r"^(?: *|\w+=\S+ )(topolabel .*)", text, re.M)
    ]


def shown(page):
    return examples("\n".join(re.findall(r"```sh\n(.*?)```", PAGES[page], re.S)))


def test_every_example_parses():
    helps = {path: examples(run(*path, "--help").stdout) for path in COMMANDS}
    assert all(helps.values()), "each command's help has an example"
    for words in [words for found in (*helps.values(), *map(shown, PAGES)) for words in found]:
        path = next(path for path in COMMANDS if tuple(words[: len(path)]) == path)
        COMMANDS[path].make_context("example", words[len(path) :])


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[ROOT / "README.md"]))
    assert linked == {page.name for page in (ROOT / "docs").glob("*.md")}


def test_the_docs_yaml_loads(tmp_path):
    for name in ("config.md", "service.md"):
        config.load(
            [str(save(tmp_path, name, re.search(r"```yaml\n(.*?)```", PAGES[ROOT / "docs" / name], re.S)[1]))], {}
        )
    workload = re.search(r"```yaml\n(.*?)```", PAGES[ROOT / "docs/burn-in.md"], re.S)[1]
    assert BurnInSettings(workload=str(save(tmp_path, "w.yaml", workload))).loaded_workload().command[0] == "torchrun"
    run(
        "rules",
        "test",
        "--rules",
        save(tmp_path, "r.yaml", re.search(r"```yaml\n(.*?)```", PAGES[ROOT / "docs/rules.md"], re.S)[1]),
    )


def test_the_command_reference_is_the_codes():
    assert PAGES[ROOT / "docs/commands.md"] == reference.page(), "python -m topolabel.cli.reference > docs/commands.md"


def test_every_option_has_a_sentence_of_help():
    assert not [(path, option.opts) for path, option in OPTIONS if not re.fullmatch(r"[A-Z].* .*\.", option.help or "")]


def test_the_reference_has_each_option_and_no_table_has_an_unreal_one():
    real = {flag for _, option in OPTIONS for flag in option.opts if flag.startswith("--")}
    in_a_table = r"^\| `(?:-\w, )?(--[\w-]+)"
    assert set(re.findall(in_a_table, reference.page(), re.M)) == real
    assert not set(re.findall(in_a_table, EVERYTHING, re.M)) - real


def test_every_parameter_and_config_key_is_documented():
    models = [import_module(module).Params for module in LIVE.values()]
    models += [
        config.Config,
        config.EngineParams,
        config.ServerSettings,
        BurnInSettings,
        BurnInWorkload,
        *(module.Params for module in collectors().values()),
    ]
    assert all(issubclass(model, Settings) for model in models)
    assert not {key for model in models for key in model.keys() if not re.search(rf"\b{key}\b", EVERYTHING)}  # noqa: SIM118


def test_the_label_tables_are_the_codes():
    real = {
        value
        for name, value in vars(node_labels).items()
        if name.isupper() and isinstance(value, str) and re.fullmatch(r"\S+/\w\S*", value)
    }
    others = {node_labels.HOSTNAME, node_labels.INSTANCE_TYPE, node_labels.GPU_PRODUCT, node_labels.TOPOGRAPH_DOMAIN}
    real = real - others | set(map(node_labels.tier_key, range(3)))
    assert set(re.findall(r"^\| `(\S+/\S+)` \|", PAGES[ROOT / "docs/labels.md"], re.M)) == real


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", PAGES[page]):
        file = (page.parent / target).resolve() if target else page
        assert file.exists()
        assert not anchor or anchor in [
            title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", file.read_text(), re.M)
        ]


def test_help_imports_nothing_heavy_and_the_shell_completes():
    probe = "import sys; from topolabel.cli import cli; cli(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydantic", "yaml", "rich", "topolabel.model"}.intersection(loaded)
    words = {"_TOPOLABEL_COMPLETE": "bash_complete", "COMP_WORDS": "topolabel generate sl", "COMP_CWORD": "2"}
    completed = subprocess.run([sys.executable, "-m", "topolabel"], env=words, capture_output=True, text=True)
    assert completed.stdout.split() == ["plain,slurm", "plain,slinky"]


def test_reading_plain_dumps_does_not_import_pydantic(tmp_path):
    probe = "import sys; from topolabel.cli import cli; cli(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", probe, "show", *sources(tmp_path, Cluster(2))]
    words = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "r001-c[01-18]" in words
    assert "pydantic" not in words


def test_no_page_holds_an_unresolved_merge():
    assert not re.search(r"^(<{7}|>{7}) ", EVERYTHING, re.M)
