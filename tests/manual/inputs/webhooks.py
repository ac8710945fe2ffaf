"""An endpoint that saves the message that it gets."""

import json
from contextlib import ExitStack

from tests.rigs.loopback import serving
from tests.support import save
from topolabel.operations import webhook


def prepare(folder, request):
    def receive(message):
        save(folder, "received.json", json.dumps(json.loads(message.body), indent=2) + "\n")
        return 200, {}

    request.getfixturevalue("monkeypatch").setattr(webhook, "_WAIT_AT_EXIT", 90)
    stack = ExitStack()
    request.addfinalizer(stack.close)
    save(folder, "webhook-url", stack.enter_context(serving(receive)))
