"""A database that several writers share."""

import threading
from contextlib import closing

from clair.database import Database


def names():
    return closing(Database("names.sqlite", ["CREATE TABLE names (name TEXT)"]))


def write(database, name):
    with database.writing() as db:
        db.execute("INSERT INTO names VALUES (?)", (name,))


def test_a_writer_that_waits_goes_before_one_that_comes_later():
    with names() as busy, names() as patient:
        waits = threading.Event()
        with patient.reading() as db:
            db.set_trace_callback(lambda statement: waits.set())
        thread = threading.Thread(target=write, args=(patient, "waited"))
        with busy.writing():
            thread.start()
            assert waits.wait(60)
            # By now SQLite retries only ten times a second.
            thread.join(0.4)
        write(busy, "came later")
        thread.join()
        with busy.reading() as db:
            assert db.execute("SELECT name FROM names").fetchall() == [("waited",), ("came later",)]
