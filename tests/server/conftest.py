import pytest

from tests.server.client import Client
from tests.support import save, sources
from topolabel.demo.cluster import Cluster


@pytest.fixture
def serve(daemon, tmp_path):
    def start(*options, config="{}", **headers):
        given = (*sources(tmp_path, Cluster(2)), "--config", save(tmp_path, "config.yaml", config))
        return Client(daemon("serve", *given, "--db", tmp_path / "db", *options), **headers)

    return start
