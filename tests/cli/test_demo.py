import re
import shlex

from tests.rigs import eventually
from tests.support import run, script


def timeless(text):
    return re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "TIME", text)


def test_the_story_is_what_the_printed_commands_say(tmp_path, tools, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOPOLABEL_WEBHOOK_URL", "not a URL, which would stop any run that read it")
    for tool in ("scontrol", "sinfo", "sacct"):
        script(tools / tool, f"touch {tmp_path}/asked")
    told = run("demo", "--save", ".").stdout
    assert not (tmp_path / "asked").exists()
    monkeypatch.delenv("TOPOLABEL_WEBHOOK_URL")
    acts = re.findall(r"^(take|release) +(\S+)", told, re.M)
    assert acts == [("take", "r002-c07"), ("take", "r006-c03"), ("release", "r002-c07")]
    assert "topolabel: Job 4242: a fault of link 16" in told

    offline = [shlex.split(line) for line in re.findall(r"^\$ topolabel (.*)", told, re.M) if "--apply" not in line]
    assert [words[0] for words in offline] == ["show", "generate", "attribute", "report"]
    for words in offline:
        assert sorted(timeless(run(*words).stdout).splitlines()) == sorted(
            timeless(result_of(words, told)).splitlines()
        )


def result_of(words, told):
    return re.split(r"\n(?=[#$] )(?<=\n\n)", told.partition(f"$ topolabel {' '.join(words)}\n")[2])[0]


def test_the_last_lines_start_the_console_on_the_example(tmp_path, monkeypatch, daemon):
    monkeypatch.chdir(tmp_path)
    *_, address, saving, serving = run("demo").stdout.splitlines()
    assert address.endswith("http://127.0.0.1:49021/")
    assert run(*shlex.split(saving)[1:]).stdout.splitlines()[-2:] == [address, serving]
    server = daemon(*shlex.split(serving)[1:])
    eventually(lambda: (page := server.get("/")) and "r006-c03" in page.data.decode(), "the example's trays")


def test_saving_replaces_only_a_demos_own_files(tmp_path):
    run("demo", "--save", tmp_path)
    run("demo", "--save", tmp_path)
    assert len(list((tmp_path / "history").iterdir())) == 1
    (tmp_path / "topolabel.db").write_text("the site's own")
    assert "topolabel.db exists and is not the demo's" in run("demo", "--save", tmp_path, exit=3).stderr
    assert (tmp_path / "topolabel.db").read_text() == "the site's own"
