import json

import pytest

from tests.support import run, save

RULE = """\
- id: coolant-leak
  says: A leak sensor tripped
  signal: {contains: [leak detected]}
  role: origin
  kind: compute-tray
  cause: hardware
  spreads: partition
  needs: [syslog]
  action: Power {node} off. {node.__class__}
  restsOn: Our runbook
  fires: 'bmc: leak detected'
  nearMiss: 'bmc: no leak'
"""
JOB = ("--job-nodes=n[1-2]", "--start=2026-01-05T06:00:00Z", "--end=2026-01-05T07:00:00Z", "--state=FAILED")


def test_every_built_in_rule_passes_its_cases():
    assert f"{run('rules', 'list').stdout.count(chr(10)) - 1} rules passed, 0 failed" in run("rules", "test").stdout


def test_an_operators_rule_is_tested_and_used(tmp_path):
    save(tmp_path, "site.yaml", RULE)
    run("rules", "test", "--rules", tmp_path)
    log = save(tmp_path, "log", "2026-01-05T06:59:00Z n2 bmc: leak detected\n")
    (verdict,) = json.loads(run("attribute", *JOB, "--logs", log, "--rules", tmp_path, "--json").stdout)
    assert verdict["origins"][0]["action"] == "Power n2 off. {node.__class__}"
    save(tmp_path, "site.yaml", RULE.replace("no leak", "no leak detected"))
    assert "coolant-leak: its near miss fires it" in run("rules", "test", "--rules", tmp_path, exit=1).stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RULE.replace("role: origin", "role: culprit"), "site.yaml:4: role"),
        (RULE.replace("  kind: compute-tray\n", ""), "site.yaml:1: an origin needs a kind"),
        (RULE.replace("[leak detected]", "[leak], pattern: '('"), "site.yaml:3: signal.pattern"),
        (RULE * 2, "site.yaml:13: the rule id 'coolant-leak' is used twice"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(tmp_path, text, message):
    assert message in run("rules", "list", "--rules", save(tmp_path, "site.yaml", text).parent, exit=2).stderr
