"""A statement gives the same the first time, through SQLAlchemy, as later, straight on the driver."""

import pytest
from sqlalchemy import bindparam, insert, select

from tests.support.matches import BLACK_WINS, START, Match
from tests.support.stores import fill
from workers.store import schema
from workers.store.database import among


def typed(rows):
    return [[(name, type(value), value) for name, value in row._asdict().items()] for row in rows]


def test_every_table_reads_the_same(store):
    match = Match(BLACK_WINS)
    match.dispute()
    fill(store, match.events, START + 200_000)
    for table in schema.metadata.sorted_tables:
        query = select(table)
        assert typed(store.rows(query)) == typed(store.rows(query))
    assert '"h8"' in store.value(select(schema.verdicts.c.json))


@pytest.mark.parametrize("names", [[], ["a"], ["a", "c", "z"]])
def test_a_list_of_any_length_takes_its_place_among_the_other_values(store, names):
    adding, counters = insert(schema.counters), schema.counters.c
    for batch in "a", "bc", "d":
        assert store.write(adding, [{"name": name, "value": 1} for name in batch]) == len(batch)
    query = select(counters.name).where(counters.value > 0, among(counters.name, "names"))
    query = query.order_by(counters.name).limit(bindparam("count"))
    assert [store.column(query, names=names, count=2) for _ in range(2)] == [names[:2]] * 2
