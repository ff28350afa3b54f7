"""Which names the test's own server answers to."""

from contextlib import closing
from http.client import HTTPConnection

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "status"),
    [("localhost", 101), ("127.0.0.1", 101), ("[::1]", 101), ("rebound.example", 403)],
)
def test_only_loopback_names_get_a_session(server, name, status):
    host = f"{name}:{server.port}"
    headers = {
        "Host": host,
        "Origin": f"http://{host}",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        connection.request("GET", "/_stcore/stream", headers=headers)
        assert connection.getresponse().status == status
