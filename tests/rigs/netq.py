"""A stand-in for NetQ's login and topology, and for NMX-M at the same address, for `loopback.serving`."""

import json
from itertools import count

from tests.rigs import nmx

USERNAME, PASSWORD = "ann", "hunter2"
_AUTH, _TOPOLOGY = "/api/netq/auth/v1", "/api/netq/telemetry/v1/object/topologygraph/fetch-topology"


class Netq:
    def __init__(self, premises=None):
        self.reset(premises or {})

    def reset(self, premises):
        self.premises = premises  # each name with its topology; None for one that is not set up
        self.nmx_m = nmx.nmx_m({})  # an answer of its own
        self.failing = {}  # a premises' name, or "login" -> status
        self.uses_left = 10**6  # before the tokens given so far expire
        self.logins = 0
        self._tokens = {}  # each with its premises; None for a login's
        self._numbers = count()

    def __call__(self, request):
        if request.path.startswith("/nmx/"):
            return self.nmx_m(request)
        if (request.method, request.path) == ("POST", f"{_AUTH}/login"):
            return self._log_in(json.loads(request.body))
        if self.uses_left == 0:
            self._tokens.clear()
        self.uses_left -= 1
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in self._tokens:
            return 401, {"message": f"{token} has expired"}
        if request.method == "GET" and request.path.startswith(f"{_AUTH}/select/opid/"):
            return 200, {"access_token": self._token(list(self.premises)[int(request.path.rpartition("/")[2]) - 20])}
        if (request.method, request.path, request.query) != ("POST", _TOPOLOGY, {"timestamp": "0"}):
            return 404, {}
        name = self._tokens[token]
        if self.premises.get(name) is None or json.loads(request.body) != {"filters": [], "subgroupNestingDepth": 2}:
            return 400, {}
        return self.failing.get(name, 200), self.premises[name], {"Retry-After": 0}

    def _log_in(self, account):
        if status := self.failing.get("login"):
            return status, {}
        if account != {"username": USERNAME, "password": PASSWORD}:
            return 401, {"message": f"refused: {account}"}
        self.logins += 1
        listed = [
            {"name": name, "opid": number, "config_key_viewed": topology is not None}
            for number, (name, topology) in enumerate(self.premises.items(), 20)
        ]
        return 200, {"access_token": self._token(None), "premises": listed}

    def _token(self, premises):
        token = f"t0ken-s3cret-{next(self._numbers)}"
        self._tokens[token] = premises
        return token
