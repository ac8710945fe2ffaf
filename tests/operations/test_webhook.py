import json
import threading

import pytest

from tests.operations.test_quarantine import blame
from tests.rigs import eventually
from tests.rigs.loopback import serving
from tests.support import run, save
from topolabel.demo.incidents import START, InjectedLine, link_down
from topolabel.model.notices import WEBHOOK_VARIABLE
from topolabel.operations import webhook
from topolabel.store.database import Database
from topolabel.store.outbox import Outbox

SECRET = "/services/T0/s3cret"


@pytest.fixture
def endpoint(monkeypatch):
    """`answer` is the status that it gives, and `heard` the bodies."""
    monkeypatch.setattr(webhook, "_WAIT_AT_EXIT", 90)

    def respond(request):
        respond.heard.append(json.loads(request.body))
        return respond.answer(), {}

    respond.heard, respond.answer = [], lambda: 200
    with serving(respond) as url:
        monkeypatch.setenv(WEBHOOK_VARIABLE, url + SECRET)
        yield respond


def test_a_part_is_one_message_however_many_jobs_it_fails(endpoint, tmp_path):
    for job, node in enumerate(["n1", "n1", "n2", "n1"], 1):
        blame(tmp_path, job, node, START + 1000 * job)
    assert [(each["kind"], each["nodes"], each["details"]["job"]) for each in endpoint.heard] == [
        ("verdict", ["n1"], "1"),
        ("verdict", ["n2"], "3"),
    ]


def test_log_text_stays_text_in_slack(endpoint, tmp_path):
    line = InjectedLine(START + 9, "n1", f"{link_down(14)} <!channel> <http://x|y> &")
    job = ("--job-nodes=n1,n2", f"--start={START}", f"--end={START + 99}", "--state=FAILED")
    config = save(tmp_path, "config.yaml", "webhook: {format: slack}")
    run("attribute", *job, "--logs", save(tmp_path, "log", f"{line}\n"), "--config", config)
    (body,) = endpoint.heard
    assert ("&lt;!channel&gt; &lt;http://x|y&gt; &amp;" in body["text"], body["mrkdwn"]) == (True, False)


@pytest.mark.parametrize(("status", "requests", "tries_left"), [(503, 3, 5), (404, 1, 0), (302, 1, 0)])
def test_retries_are_bounded_and_the_address_is_never_told(endpoint, tmp_path, caplog, status, requests, tries_left):
    endpoint.answer = lambda: status
    result = blame(tmp_path, 1, "n1", START)
    assert (len(endpoint.heard), f"answered {status}" in caplog.text + result.stderr) == (requests, True)
    outbox = Outbox(Database(str(tmp_path / "db")))
    assert len(list(iter(lambda: outbox.claim(outbox.next_due() or 0), None))) == tries_left
    assert SECRET not in caplog.text + result.output + (tmp_path / "db").read_text(errors="replace")


def test_an_endpoint_that_hangs_is_not_waited_for(endpoint, tmp_path, monkeypatch):
    may_answer = threading.Event()
    endpoint.answer = lambda: may_answer.wait(300) and 200
    monkeypatch.setattr(webhook, "_WAIT_AT_EXIT", 0)
    try:
        assert json.loads(blame(tmp_path, 1, "n1", START).stdout)[0]["origins"]
        eventually(lambda: endpoint.heard)
    finally:
        may_answer.set()


def test_a_guards_objection_is_told_once_and_a_dry_run_tells_nothing(endpoint, tmp_path):
    given = ("generate", "slurm", "--from=-", "--history", tmp_path / "history", "-o", tmp_path / "topology.conf")
    run(*given, stdin="n[1-18]: a.1\n")
    run(*given, "--nodes=n[1-9]", "--dry-run", stdin="n[1-18]: a.1\n", exit=3)
    assert not endpoint.heard
    for last in (9, 8):
        run(*given, f"--nodes=n[1-{last}]", stdin="n[1-18]: a.1\n", exit=3)
    assert [each["kind"] for each in endpoint.heard] == ["withheld"]
