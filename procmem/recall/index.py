"""Opens the recall index, a cache, and brings it up to date with the fragments and the finished runs."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from procmem.errors import ProcmemError
from procmem.jsontext import Json
from procmem.recall.indexing import TABLES, VERSION, Indexer
from procmem.runs.fragments import fragments_of
from procmem.store.fragments import FragmentFiles, read_entries
from procmem.store.project import Project
from procmem.store.runlog import RunLog

_RUNS, _TRIES = "run log", 4


@contextmanager
def opened(project: Project, name: str, *, with_runs: bool = True, wait: float = 300) -> Iterator[sqlite3.Connection]:
    path = project.recall_index(name, VERSION)
    project.keep_out_of_git()
    path.parent.mkdir(parents=True, exist_ok=True)
    # Whatever was taken away, or is damaged, the index is built again without it.
    for _ in range(_TRIES):
        with closing(sqlite3.connect(path, timeout=wait)) as database:
            try:
                database.executescript(f"PRAGMA synchronous = OFF; {TABLES}")
                is_current = _catch_up(database, project, name, with_runs)
            except sqlite3.OperationalError as error:
                raise ProcmemError(
                    f"The recall index {path} cannot be used now ({error}). Try again, or delete it."
                ) from None
            except sqlite3.DatabaseError:
                is_current = False
            if is_current:
                database.commit()
                try:
                    yield database
                    database.commit()
                except sqlite3.DatabaseError as error:
                    # Damage deep in the file shows only when a question reaches it.
                    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                        raise ProcmemError(f"The recall index {path} is busy. Try again.") from None
                    path.unlink(missing_ok=True)
                    raise ProcmemError(
                        f"The recall index could not be used ({error}), and was dropped. Try again."
                    ) from None
                return
        path.unlink(missing_ok=True)
    raise ProcmemError(
        f"The recall index {path} could not be built in {_TRIES} tries. Is something changing its files?"
    )


def _catch_up(database: sqlite3.Connection, project: Project, name: str, with_runs: bool) -> bool:
    """False if the index holds something that is gone."""
    files, log = FragmentFiles(project, name), RunLog(project, name)
    database.execute("BEGIN IMMEDIATE")
    known = {row[0]: row[1:] for row in database.execute("SELECT * FROM sources WHERE name NOT LIKE 'run-%'")}
    paths = {path.name: path for path in (*files.committed(), files.log, files.uses) if path.exists()}
    if known.keys() - paths.keys() - {_RUNS}:
        return False
    indexer = Indexer(database)
    news: list[Json] = []
    for called, path in paths.items():
        status, is_local = path.stat(), path in (files.log, files.uses)
        # The log only grows, unless it was replaced; and a committed file changes only to forget.
        mark = str(status.st_ino) if is_local else ""
        done, old_mark = known.get(called, (0, mark))
        if old_mark != mark or status.st_size < done or (done and not is_local and status.st_size != done):
            return False
        if status.st_size > done:
            with path.open("rb") as file:
                file.seek(done)
                data = file.read()
            # A last line that is still being written waits for the next time.
            data = data[: data.rfind(b"\n") + 1] if is_local else data
            news += read_entries(data, called, is_local=is_local)
            database.execute("REPLACE INTO sources VALUES (?, ?, ?)", (called, done + len(data), mark))
    # Tombstones first. Committed files are named by their hashes, so their fragments are put back in order of time.
    if not indexer.take(
        sorted(news, key=lambda entry: ("forgotten" not in entry, "used" in entry, entry.get("time", "")))
    ):
        return False
    mark, labels = log.marks()
    if with_runs and (labels, mark) != known.get(_RUNS, (0, "")):
        taken, ids = {run for (run,) in database.execute("SELECT name FROM sources WHERE name LIKE 'run-%'")}, log.ids()
        if taken.difference(ids) or (taken and labels != known[_RUNS][0]):
            return False
        for run_id in (run_id for run_id in ids if run_id not in taken):
            if run := log.get(run_id, if_over=True):
                indexer.take((fragment._asdict() for fragment in fragments_of(run)), is_run=True)
                database.execute("INSERT INTO sources VALUES (?, 0, '')", [run_id])
            else:
                mark = "some are still open"
        database.execute("REPLACE INTO sources VALUES (?, ?, ?)", (_RUNS, labels, mark))
    indexer.save()
    return True
