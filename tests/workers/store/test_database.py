import threading

import pytest

from workers.store import Store, open_store, schema, sqlite_url
from workers.store.store import META


def test_a_transaction_that_fails_writes_nothing(store):
    with pytest.raises(ZeroDivisionError), store.writing():
        store.count("tries")
        store.set_meta("inner", "written")
        raise ZeroDivisionError
    assert (store.counter("tries"), store.meta("inner")) == (0, None)


def test_writers_take_turns_so_numbers_are_committed_in_order(store):
    def write():
        with Store(store.url) as own:
            for _ in range(50):
                with own.writing():
                    own.set_note("test", "sum", str(int(own.note("test", "sum") or 0) + 1))

    threads = [threading.Thread(target=write) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert store.note("test", "sum") == "200"


def test_a_reader_sees_one_instant_and_holds_up_no_writer(store):
    with Store(store.url) as other, store.reading():
        assert store.meta("late") is None
        other.set_meta("late", "yes")
        assert store.meta("late") is None
    assert store.meta("late") == "yes"


def test_migrations_take_an_older_database_to_the_latest_format_or_leave_it_as_it_was(store):
    def add_table(connection):
        connection.exec_driver_sql("CREATE TABLE added (number INTEGER)")

    def fail(connection):
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        open_store(store.url, (*schema.MIGRATIONS, add_table, fail))
    assert store.note(META, "format") == str(schema.FORMAT_VERSION)
    for _ in range(2):
        open_store(store.url, (*schema.MIGRATIONS, add_table)).close()
    assert (store.meta("format"), store.rows("SELECT * FROM added")) == (str(schema.FORMAT_VERSION + 1), [])


def test_a_flush_starts_a_long_log_afresh_although_a_reader_was_in_it(tmp_path):
    """The reader leaves when the flush has begun to wait for it."""
    with open_store(sqlite_url(tmp_path / "arbiter.db")) as store, Store(store.url) as reader:
        reading = reader.connection().connection.dbapi_connection
        reading.execute("BEGIN").execute("SELECT * FROM notes").fetchall()
        store.set_note("test", "long", "x" * 10 * 2**20)
        driver = store.connection().connection.dbapi_connection
        driver.set_trace_callback(lambda text: "RESTART" in text and reading.execute("COMMIT"))
        store.flush()
        store.count("the next write")
        assert (tmp_path / "arbiter.db-wal").stat().st_size <= 2 * 2**20
