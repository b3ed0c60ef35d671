import json
from base64 import b64encode

import pytest

from arbiter.errors import ArbiterError
from arbiter.nostr import nip98
from engine import jsontext
from tests.support.matches import START, key

URL, BODY = "https://arbiter.example/api/v1/werewolf/x/events", b'{"events":[]}'
HEADER = nip98.authorisation(key(1), URL, "post", BODY, START)


def header_of(event):
    return "Nostr " + b64encode(jsontext.dumps(event).encode()).decode()


def test_a_header_authorises_its_own_request():
    for header in (HEADER, HEADER.rstrip("="), HEADER.replace("Nostr", "nostr")):
        assert nip98.authorised_key(header, URL, "POST", BODY, START + 60) == key(1).pubkey


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"header": ""}, "needs an `Authorization"),
        ({"header": "Nostr é\ud83d"}, "not a signed event"),
        ({"header": header_of([[]])}, "malformed"),
        (
            {"header": header_of(json.loads(jsontext.dumps(key(1).sign(1, [], "", 0))) | {"kind": 27235})},
            "forged",
        ),
        ({"header": header_of(key(1).sign(1, [], "", START))}, "kind 27235"),
        ({"header": header_of(key(1).sign(27235, [["u", URL], ["method", "POST"]], "", START))}, "`payload`"),
        ({"now": START + 61}, "clock"),
        ({"now": START - 61}, "clock"),
        ({"url": URL + "?x"}, "`u`"),
        ({"url": URL.replace(".example", ".example:80")}, "`u`"),
        ({"url": URL.replace(".example", ".example:port")}, "`u`"),
        ({"url": URL.replace("https", "http")}, "`u`"),
        ({"url": URL.replace("werewolf", "Werewolf")}, "`u`"),
        ({"method": "PUT"}, "`method`"),
        ({"body": BODY + b" "}, "`payload`"),
    ],
)
def test_and_no_other(changes, cause):
    request = {"header": HEADER, "url": URL, "method": "POST", "body": BODY, "now": START} | changes
    with pytest.raises(ArbiterError, match=cause):
        nip98.authorised_key(**request)


@pytest.mark.parametrize(
    ("one", "other"),
    [("https://a.example:443/x", "https://a.example/x"), ("HTTP://A.Example/x", "http://a.example:80/x")],
)
def test_a_default_port_and_the_hosts_case_make_no_difference(one, other):
    for signed, asked in ((one, other), (other, one)):
        header = nip98.authorisation(key(1), signed, "POST", BODY, START)
        assert nip98.authorised_key(header, asked, "POST", BODY, START) == key(1).pubkey
