import pytest

from engine.gomoku.seekers import SEEK, SEEK_LIFE_S, WITHDRAWN, Offer, seek_tags, seekers_in
from tests.support.matches import START, key


def notice(name, content='{"rating":1500}', at=START):
    return key(name).sign(SEEK, seek_tags(at), content, at)


def test_each_keys_newest_notice_stands_until_it_lapses_or_is_withdrawn():
    events = [
        notice("renewed", at=START - 5),
        notice("renewed", '{"rating":1700,"resident":true,"more":1}'),
        notice("left", at=START - 5),
        notice("left", WITHDRAWN),
        notice("lapsed", at=START - SEEK_LIFE_S - 1),
        notice("for ever", at=START + 10 * SEEK_LIFE_S),
        key("other").sign(SEEK, [["d", "another app"]], '{"rating":1500}', START),
    ]
    assert seekers_in(events, START) == [(key("renewed").pubkey, Offer(1700, resident=True), START)]


@pytest.mark.parametrize(
    "content",
    ["", "[]", '{"rating":"1"}', '{"rating":1e99}', '{"rating":1,"x":' + "[" * 50_000, "\ud83d"],
    ids=range(6),
)
def test_junk_is_no_notice(content):
    assert seekers_in([notice("junk", content)], START) == []
