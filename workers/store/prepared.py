"""Running a statement straight on SQLite's driver.

SQLAlchemy takes several times as long to run a small statement as SQLite does, and a verdict takes dozens. So
one that is run again is compiled once, and from then on only has its values put in order.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import Boolean, Executable, TypeDecorator
from sqlalchemy.dialects import sqlite

_DIALECT = sqlite.dialect(dbapi=sqlite3)

Values = Mapping[str, Any]


class Outcome(NamedTuple):
    rows: Sequence[Any]
    changed: int


class Prepared:
    def __init__(self, statement: Any, given: Sequence[str]) -> None:
        compiled = statement.compile(dialect=_DIALECT, column_keys=given)
        self._text: str = compiled.string
        self._names: list[str] = compiled.positiontup
        self._lists = {name for name in self._names if f"POSTCOMPILE_{name}]" in self._text}
        needed = {name for bind, name in compiled.bind_names.items() if bind.required}
        self._fixed = {name: value for name, value in compiled.params.items() if name not in needed}
        self._fixed |= {column.key: column.default.arg for column in compiled.insert_prefetch}
        self._writers: dict[str, Any] = {
            name: bind.type.bind_processor(_DIALECT)
            for bind, name in compiled.bind_names.items()
            if isinstance(bind.type, TypeDecorator)
        }
        self._readers: dict[int, Any] = {
            place: column.type.result_processor(_DIALECT, None)
            for place, column in enumerate(statement.exported_columns)
            if isinstance(column.type, Boolean | TypeDecorator)
        }
        self._row: Any = None

    def run(self, connection: sqlite3.Connection, values: Values | Sequence[Values]) -> Outcome:
        if isinstance(values, Mapping):
            cursor = connection.execute(*self._bound(self._whole(values)))
            return Outcome(self._rows(cursor) if cursor.description else (), cursor.rowcount)
        in_order = itemgetter(*self._names, self._names[0])  # With one more, it always gives a tuple.
        cursor = connection.executemany(self._text, [in_order(self._whole(each))[:-1] for each in values])
        return Outcome((), cursor.rowcount)

    def _whole(self, values: Values) -> Values:
        whole = {**self._fixed, **values}
        for name, write in self._writers.items():
            whole[name] = write(whole[name])
        return whole

    def _bound(self, values: Values) -> tuple[str, list[Any]]:
        text, in_order = self._text, list[Any]()
        for name in self._names:
            if name in self._lists:
                text = text.replace(f"__[POSTCOMPILE_{name}]", ",".join("?" * len(values[name])))
                in_order += values[name]
            else:
                in_order.append(values[name])
        return text, in_order

    def _rows(self, cursor: sqlite3.Cursor) -> list[Any]:
        if self._row is None:
            self._row = namedtuple("Row", [column[0] for column in cursor.description], rename=True)  # type: ignore[misc]
        rows = cursor.fetchall()
        for place, read in self._readers.items():
            rows = [(*row[:place], read(row[place]), *row[place + 1 :]) for row in rows]
        return list(map(self._row._make, rows))


_known: WeakKeyDictionary[Executable, dict[tuple[str, ...], Prepared]] = WeakKeyDictionary()


def prepared(statement: Executable, values: Values | Sequence[Values]) -> Prepared | None:
    """None the first time, as a statement that is built for one use would cost more to compile."""
    versions = _known.get(statement)
    if versions is None:
        _known[statement] = {}
        return None
    given = tuple(values if isinstance(values, Mapping) else values[0])
    if given not in versions:
        versions[given] = Prepared(statement, given)
    return versions[given]
