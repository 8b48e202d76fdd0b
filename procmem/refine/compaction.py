"""Moves old evidence into packs. A pack is never packed again, so two branches can do so and still merge."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from procmem.evidence.packs import bare, evidence_file, is_pack
from procmem.evidence.records import Batch, Digest
from procmem.evidence.summary import counted
from procmem.evidence.window import RECENT, Window
from procmem.refine.result import Refinement
from procmem.store.destination import Destination, locked
from procmem.store.project import PARTS, Project, evidence_folder
from procmem.store.snapshot import Snapshot

Changes = dict[str, bytes | None]

# A refinement packs once there is this much to pack, as a share of the recent runs or as files.
_WORTH_A_PACK, _MANY_FILES = 0.5, 300
_RUNS_A_PACK = 2000


def compact(project: Project, name: str, keep: int | None, *, commit: bool, dry_run: bool) -> Refinement:
    """Pack all but the newest `keep` runs, or all but the recent ones."""
    with locked(project):
        destination = Destination(project, name, commit=commit, dry_run=dry_run)
        base = destination.base
        changes = _packed(base, _older_files(base, RECENT if keep is None else Window(keep, 0), ()))
        message = f"Compact the evidence of {name}\n\n{summary(base, changes)}\n" if changes else ""
        landed = destination.land(base.graph, changes, message) if changes and not dry_run else None
    return Refinement(graph=name, commit=landed, message=message)


def due(base: Snapshot, older: Sequence[Digest], whole: Sequence[Digest], *, may_move: bool) -> Changes:
    """The packing that goes with a refinement which brings these runs."""
    paths = _older_files(base, RECENT, whole) if may_move else []
    is_much = RECENT.times(_WORTH_A_PACK).filled_by(base.batches[path].runs for path in paths)
    changes = _packed(base, paths) if older or is_much or len(paths) >= _MANY_FILES else {}
    return changes | _packs(base.name, [Batch(base.evidence.generation + 1, tuple(older))] if older else [])


def summary(base: Snapshot, changes: Changes) -> str:
    moved, packs = [path for path in changes if not is_pack(path)], sum(map(is_pack, changes))
    runs = sum(len(base.batches[path].runs) for path in moved if path in base.batches)
    return f"Packed {counted(len(moved), 'older evidence file')}, with {counted(runs, 'run')}, into {packs}."


def _older_files(base: Snapshot, window: Window, newer: Sequence[Digest]) -> list[str]:
    paths = sorted(base.batches, key=lambda path: -base.batches[path].generation)
    recent = base.evidence.recent
    groups = ([run for run in base.batches[path].runs if run.id in recent] for path in paths)
    filled = window.filled_by([newer, *groups])
    return paths[filled - 1 :][::-1] if filled else []


def _packed(base: Snapshot, paths: list[str]) -> Changes:
    """The other kinds keep no runs in their evidence, so all of theirs is packed along."""
    changes: Changes = {}
    parts = ((part, [*part.batches]) for part in map(base.part, PARTS))
    for memory, moved in ((base, paths), *parts) if paths else ():
        batches = (memory.batches[path] for path in moved)
        changes |= dict.fromkeys(moved)
        changes |= _packs(memory.name, (batch._replace(runs=tuple(map(bare, batch.runs))) for batch in batches))
    return changes


def _packs(name: str, batches: Iterable[Batch]) -> Changes:
    files = (evidence_file([b for _, b in pack], packed=True) for _, pack in groupby(_dealt(batches), lambda p: p[0]))
    return {f"{evidence_folder(name)}/{file}": data for file, data in files}


def _dealt(batches: Iterable[Batch]) -> Iterator[tuple[int, Batch]]:
    """Each batch with the number of its pack. One that is too large for a pack is cut."""
    count = 0
    for batch in batches:
        for start in range(0, len(batch.runs) or 1, _RUNS_A_PACK):
            runs = batch.runs[start : start + _RUNS_A_PACK]
            yield count // _RUNS_A_PACK, Batch(batch.generation, runs) if start else batch._replace(runs=runs)
            count += len(runs)
