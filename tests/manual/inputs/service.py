"""A shell in which `topolabel serve ... &` starts a real server, on a free port that stands for the default one."""

import re
import shlex

from tests.manual.transcripts import Shell
from tests.rigs import eventually, program


class ServiceShell(Shell):
    def __init__(self, daemon):
        super().__init__()
        self.daemon = daemon
        self.server = None
        self.variables = ""

    def __call__(self, command):
        if serve := re.fullmatch(r"topolabel (serve .*) 2>serve.log &", command):
            self.server = self.daemon(*shlex.split(serve[1]))
            eventually(lambda: self.server.status("/readyz") == 200)
            return ""
        if "curl" not in command:
            return super().__call__(command)
        command = self.variables + command.replace("localhost:49021", f"127.0.0.1:{self.server.port}")
        if name := re.match(r"(\w+)=\$\(", command.removeprefix(self.variables)):
            value = self.sh(f'{command}; printf %s "${name[1]}"')
            self.variables += f"{name[1]}={shlex.quote(value)}; "
            return ""
        # A person types more slowly than a generate request is answered.
        (output,) = eventually(lambda: "is pending" not in (said := self.sh(command)) and [said])
        return output


def prepare(folder, request):
    program("curl")
    program("jq")
    return ServiceShell(request.getfixturevalue("daemon"))
