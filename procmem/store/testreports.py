"""Reads JUnit XML, and names the code that tests ran on."""

import os
from pathlib import Path
from xml.etree import ElementTree

from procmem.errors import ProcmemError
from procmem.jsontext import content_hash
from procmem.store.git import Git
from procmem.store.project import FOLDER, Project

_MAX_BYTES = 64 * 2**20


def read_junit(path: Path) -> tuple[set[str], set[str]]:
    """The tests that passed and those that failed, by hashes of their names. One that was rerun may be in both."""
    if path.stat().st_size > _MAX_BYTES:
        raise ProcmemError(f"{path} is over {_MAX_BYTES >> 20} MB. Write the report without the tests' output.")
    try:
        cases = ElementTree.fromstring(path.read_bytes().lstrip()).iterfind(".//{*}testcase")
    except ElementTree.ParseError as error:
        raise ProcmemError(f"{path} is not XML ({error}). Give the JUnit report of your test runner.") from None
    passed, failed = set(), set()
    for case in cases:
        name = content_hash([case.get("classname"), case.get("name")], 8)
        marks = {child.tag.rpartition("}")[2] for child in case}
        if marks & {"failure", "error", "flakyFailure", "flakyError"}:
            failed.add(name)
        if not marks & {"failure", "error", "skipped"}:
            passed.add(name)
    if not (passed or failed):
        raise ProcmemError(f"{path} holds no test that ran. Give the JUnit report of your test runner.")
    return passed, failed


def code_version(project: Project) -> str:
    """A hash of the files as they stand, staged or not. Memory and test reports are no code."""
    git, code = Git(project.root), ("-z", "--", ".", f":(exclude){FOLDER}", ":(exclude)*.xml")

    def listed(*which: str) -> list[str]:
        return [entry for entry in os.fsdecode(git.attempt("ls-files", *which, *code).stdout).split("\0") if entry]

    blobs = {entry.partition("\t")[2]: entry.split()[1] for entry in listed("--stage")}
    changed = [path for path in listed("--modified", "--others", "--exclude-standard") if "\n" not in path]
    there = [path for path in changed if (project.root / path).is_file()]
    ids = git.attempt("hash-object", "--stdin-paths", stdin=os.fsencode("\n".join(there))).stdout.decode().split()
    unchanged = {path: blobs[path] for path in blobs.keys() - set(changed)}
    return content_hash(unchanged | dict(zip(there, ids, strict=False)), 12)
