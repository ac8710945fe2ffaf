import click

from topolabel import rules
from topolabel.cli import output
from topolabel.operations import rule_cases
from topolabel.views import table

rules_option = click.option(
    "--rules",
    "folders",
    metavar="DIR",
    multiple=True,
    help="Load more rules from this directory. They are tried before the built-in ones.",
)


@click.group("rules")
def command() -> None:
    """List or test the attribution rules.

    \b
    Example:
      topolabel rules test --rules my-rules
    """


@command.command("list")
@rules_option
def list_rules(folders: tuple[str, ...]) -> None:
    """List the rules in the order in which they are tried.

    \b
    Example:
      topolabel rules list
    """
    rows = [
        (r.id, r.role, r.spreads, ", ".join(source.in_words for source in r.needs), r.says)
        for r in rules.load(folders).values()
    ]
    output.result(table.columns([("RULE", "ROLE", "SPREADS", "NEEDS", "MEANING"), *rows]))


@command.command("test")
@rules_option
def test_rules(folders: tuple[str, ...]) -> None:
    """Check that each rule's case fires it and its near miss does not. Exit 1 if any fails.

    \b
    Example:
      topolabel rules test
    """
    catalog = rules.load(folders)
    failures = list(rule_cases.failures(catalog))
    failed = len({rule.id for rule, _ in failures})
    output.result("".join(f"{rule.id}: {why}\n" for rule, why in failures))
    output.result(f"{len(catalog) - failed} rules passed, {failed} failed\n")
    click.get_current_context().exit(1 if failures else 0)
