"""A simulated Lambda, to which each of the page's commands is sent."""

from tests.manual.transcripts import Shell
from tests.rigs.loopback import serving

INSTANCES = [
    {"id": f"0a1b0{number + 1}", "networkPath": [{"id": f"leaf-{number // 2 + 1}"}, {"id": "spine-1"}], "nvlink": None}
    for number in range(4)
]


def prepare(folder, request):
    request.getfixturevalue("monkeypatch").setenv("LAMBDA_API_KEY", "example")

    def shell(command):
        with serving(lambda call: (200, {"data": INSTANCES})) as url:
            return Shell()(f"{command} --param url={url}")

    return shell
