"""Whatever the input, nothing is lost in silence, no secret is printed, and text stays text."""

import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.migration.moving import DRA, EXAMPLES, Moved, example, moved, refused
from tests.support import ROOT, run, save

SECRET = "hunter2hunter2"
AWS = {"provider": {"name": "aws"}}
OLD = {
    file.name: yaml.safe_load(re.sub(r"^[A-Z -]+ VALUES:", "", file.read_text())) for file in sorted(EXAMPLES.iterdir())
}
# Naming one of these would say nothing of the keys beneath it.
TOO_BROAD = re.compile(r"global|config|http|(config\.)?env|(global\.)?(provider|engine)(\.params)?")


def walk(value, key=()):
    yield key, value
    for name, child in value.items() if isinstance(value, dict) else ():
        yield from walk(child, (*key, name))


def named_keys(result):
    """The keys that open a note, or that follow `# from`."""
    part = r'(?:[\w-]+|"(?:[^"\\]|\\.)*")'
    one = rf"{part}(?:\.{part})*"
    lists = [found[1] for note in result.notes if (found := re.match(rf"((?:{one}, )*{one}): ", note))]
    lists += re.findall(rf"  # from ((?:{one}, )*{one})$", result.text, re.M)
    return {
        tuple(json.loads(name) if name[0] == '"' else name for name in re.findall(part, key))
        for listed in lists
        for key in re.findall(one, listed)
    }


def assert_nothing_is_lost(old, result):
    mappings = {key for key, value in walk(old) if isinstance(value, dict)}
    named = {key for key in named_keys(result) if not (key in mappings and TOO_BROAD.fullmatch(".".join(key)))}
    for leaf, value in walk(old):
        if leaf[-1:] == ("env",) and isinstance(value, list):
            assert all((*leaf, variable["name"]) in named for variable in value)
        elif leaf not in mappings:
            assert any(leaf[: end + 1] in named for end in range(len(leaf))), leaf


@settings(max_examples=400)
@given(st.data())
def test_every_key_is_carried_or_named(data):
    old = json.loads(json.dumps(OLD[data.draw(st.sampled_from(list(OLD)))]))
    added = {}
    for number in range(data.draw(st.integers(0, 4))):
        parent, mapping = data.draw(st.sampled_from([item for item in walk(old) if isinstance(item[1], dict)]))
        name = "new" + data.draw(st.text(st.sampled_from("a.#:,\"\\'\n\r\x85\u2028\x1bé"), max_size=4))
        mapping[name] = added[*parent, name] = f"mark-{number}"
    result = run("migrate", "topograph", "-", stdin=json.dumps(old), exit=None)
    if result.exit_code:
        assert result.exit_code == 2 and any("topologies" in key or "podSelector" in key for key in added)
        return
    result = moved(old)
    assert_nothing_is_lost(old, result)
    assert result.text.isascii() and not re.search(r"[\x00-\x09\x0b-\x1f]", result.text)
    assert result.values.keys() <= yaml.safe_load((ROOT / "deploy/chart/values.yaml").read_text()).keys()
    result.text = ""  # a key that is only beneath something carried over must really have been carried
    noted = named_keys(result)
    for key, mark in added.items():
        is_overwritten = dict(walk(old))[key] != mark
        assert is_overwritten or mark in str(result.values) or any(key[: end + 1] in noted for end in range(len(key)))


@settings(max_examples=600)
@given(st.data())
def test_a_value_of_the_wrong_type_never_gives_a_traceback(data):
    old = json.loads(json.dumps(OLD[data.draw(st.sampled_from(list(OLD)))]))
    _, mapping = data.draw(st.sampled_from([item for item in walk(old) if isinstance(item[1], dict) and item[1]]))
    odd = [None, True, False, 0, 1.5, "", "x", [], [1], [{"a": None}], {}, {"a": [1]}]
    mapping[data.draw(st.sampled_from(list(mapping)))] = data.draw(st.sampled_from(odd))
    result = run("migrate", "topograph", "-", stdin=json.dumps(old), exit=None)
    assert result.exit_code == 0 or (result.exit_code == 2 and result.stderr.startswith("error: standard input"))


def test_a_key_cannot_break_out_of_its_comment():
    attempt = "x\nserver:\n  enabled: true\r\u2028\x85 #"
    result = moved(DRA | {attempt: 1, "env": {attempt: "1"}, "provider": {"name": "dra", "params": {attempt: 1}}})
    assert "server" not in result.values
    assert result.values["controller"]["env"] == [{"name": attempt, "value": "1"}]


@pytest.mark.parametrize(
    "values",
    [
        {"provider": {"name": "aws", "creds": {"secretAccessKey": SECRET}}},
        {"global": {"provider": {"name": "lambdai", "creds": {"token": SECRET}}}},
        {"provider": {"name": "lambdai", "params": {"token": SECRET}}},
        {"provider": {"name": "aws", "params": {"url": f"https://me:{SECRET}@ec2.example"}}},
        {"provider": {"name": "aws", "params": {"url": f"https://ec2.example/?api_key={SECRET}"}}},
        AWS | {"env": {"AWS_SECRET_ACCESS_KEY": SECRET}},
        AWS | {"env": {"AWS_SECRET_ACCESS_KEY": f"/{SECRET}/Ab+c"}},
        AWS | {"env": {"db_passwd": SECRET}},
        AWS | {"env": {"HTTPS_PROXY": f"me:{SECRET}@proxy.example:3128"}},
        AWS | {"env": {"HEADER": f"Bearer {SECRET}"}},
        AWS | {"env": {"ACCOUNT": json.dumps({"private_key": SECRET})}},
        AWS | {"env": {"SOMETHING": SECRET * 2}},
        AWS | {"env": [{"name": "LAMBDA_API_KEY", "value": SECRET}]},
        AWS | {"config": {"env": {"TOKEN": SECRET}}},
        AWS | {"podAnnotations": {"monitor.example/api-key": SECRET}},
        AWS | {"serviceAccount": {"annotations": {"token": SECRET}}},
        AWS | {"volumes": [{"name": "v", "csi": {"volumeAttributes": {"options": f"password={SECRET}"}}}]},
        AWS | {"volumes": [{"name": "v", "flexVolume": {"options": {"password": SECRET}}}]},
        AWS | {"nodeDataBroker": {"env": {"TOKEN": SECRET}}},
        AWS | {"neverSeen": {"anything": SECRET}},
    ],
)
def test_no_secret_is_printed(values):
    result = moved(values)
    assert SECRET not in result.text + result.said
    assert_nothing_is_lost(values, result)


@pytest.mark.parametrize("value", [f"*{SECRET}", f"!{SECRET} x", f"!!int {SECRET}", f"!!bool {SECRET}", f'"{SECRET}'])
def test_bad_yaml_is_not_quoted(value):
    said = refused(f"provider: {{name: aws}}\nenv:\n  TOKEN: {value}\n")
    assert "bad YAML" in said and SECRET not in said


def test_a_secret_variable_is_taken_from_a_secret_and_the_others_stay():
    by_reference = {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "mine", "key": "token"}}}
    plain = [{"name": "TOKEN_FILE", "value": "/run/secrets/token"}, {"name": "AWS_REGION", "value": "eu-west-1"}]
    result = moved(AWS | {"env": [by_reference, *plain, {"name": "API_KEY", "value": SECRET}]})
    withheld = {"name": "API_KEY", "valueFrom": {"secretKeyRef": {"name": "topolabel-credentials", "key": "API_KEY"}}}
    assert result.values["controller"]["env"] == [by_reference, *plain, withheld]
    assert "Put it in the Secret" in result.note_on("env.API_KEY")


def test_a_credentials_file_on_a_volume_stays_where_it_is():
    volume = {
        "volumes": [{"name": "c", "secret": {"secretName": "s"}}],
        "volumeMounts": [{"name": "c", "mountPath": "/c"}],
    }
    controller = moved(AWS | volume | {"config": {"credentialsPath": "/c/aws.yaml"}}).values["controller"]
    assert controller == {"enabled": True, "provider": "aws", "config": {"credentialsPath": "/c/aws.yaml"}} | volume


def test_files_merge_as_in_helm(tmp_path):
    base = "provider: {name: aws}\nnodeSelector: {a: b, c: d}\ntolerations: [{key: one}]\npriorityClassName: high\n"
    later = {"nodeSelector": {"c": None, "e": True}, "tolerations": [{"key": "two"}], "priorityClassName": None}
    files = [save(tmp_path, "a.yaml", base), save(tmp_path, "none.txt", "USER-SUPPLIED VALUES:\nnull\n")]
    assert Moved(*files, "-", stdin=json.dumps(later, indent="\t")).values["controller"] == {
        "enabled": True,
        "provider": "aws",
        "nodeSelector": {"a": "b", "e": "true"},
        "tolerations": [{"key": "two"}],
    }


def test_output_goes_to_a_file_but_never_over_an_input(tmp_path):
    old = save(tmp_path, "old.yaml", (EXAMPLES / "nfd.yaml").read_text())
    result = run("migrate", "topograph", old, "-o", tmp_path / "new.yaml")
    assert (result.stdout, (tmp_path / "new.yaml").read_text()) == ("", example("nfd.yaml").text)
    assert "Keys carried over: 4. Not carried over: 0." in result.stderr
    assert "would replace an input" in run("migrate", "topograph", old, "-o", old, exit=2).stderr
    assert old.read_text() == (EXAMPLES / "nfd.yaml").read_text()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "standard input: no provider.name"),
        ("USER-SUPPLIED VALUES:\nnull\n", "--all"),
        ("- a\n", "input:1: expected Helm values"),
        ("USER-SUPPLIED VALUES:\nprovider:\n  name: test\n", "input:3: provider.name: this provider is a simulation"),
        ("global:\n  provider: {name: nobody}\n", "input:2: global.provider.name: topolabel has nothing in place"),
        ("provider: {name: dra}\nengine: {name: pbs}\n", "input:2: engine.name: unknown engine"),
        ("provider: {name: dra}\ntolerations: all\n", "input:2: tolerations: expected a list"),
        ("provider: {name: dra}\nconfig:\n  pageSize: 0\n", "input:3: config.pageSize: Input should be greater"),
        ("provider: dra\nengine: slurm\nengineParams:\n  plugin: ring\n", "input:4: engineParams.plugin: "),
        (
            "provider: dra\nengine: slurm\nengineParams: {plugin: block, blockSizes: [4, 6]}\n",
            "input:3: engineParams: ",
        ),
        ("[" * 5000, "nesting"),
        ('{"a":' * 200 + "1" + "}" * 200, "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_is_named_by_file_and_line(text, said):
    assert said in refused(text)
