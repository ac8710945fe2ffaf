"""What every JSON API shares."""

import pytest

from tests.rigs.certificates import Certificates
from tests.rigs.loopback import serving
from topolabel.base.errors import InputError, SourceError
from topolabel.providers.api import JsonApi, TlsParams


def get(url, **params):
    return JsonApi("Toy", url, TlsParams(**{key: str(value) for key, value in params.items()})).get("/a", headers={})


def test_a_certificate_is_verified_unless_the_operator_says_otherwise(tmp_path):
    tls = Certificates(tmp_path)
    with serving(lambda request: (200, [1]), tls) as url:
        with pytest.raises(SourceError, match="caFile"):
            get(url)
        assert get(url, caFile=tls.ca) == get(url.removeprefix("https://"), insecureSkipVerify=True) == [1]


def test_a_clients_certificate(tmp_path):
    tls = Certificates(tmp_path, demands_a_clients=True)
    with serving(lambda request: (200, [1]), tls) as url:
        assert get(url, caFile=tls.ca, certFile=tls.cert, keyFile=tls.key) == [1]
        with pytest.raises(InputError, match="cannot load"):
            get(url, caFile=tls.key)


@pytest.mark.parametrize(
    "url", ["http://ufm.example", "https://ann:hunter2@ufm.example", "ftp://a", "https://a:b", "https://"]
)
def test_an_address_that_could_leak_a_secret_is_refused_unasked(url):
    with pytest.raises(InputError) as raised:
        JsonApi("Toy", url, TlsParams())
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("status", [302, 401])
def test_the_servers_own_words_are_not_shown(status):
    with (
        serving(lambda request: (status, {"error": "hunter2"}, {"Location": "/b"})) as url,
        pytest.raises(SourceError) as raised,
    ):
        get(url)
    assert (str(status) in str(raised.value), "hunter2" in str(raised.value)) == (True, False)
