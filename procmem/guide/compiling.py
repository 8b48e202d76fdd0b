"""Compiles what is sound in a memory's files into the plain data that advice is given from."""

from contextlib import suppress

from procmem.corrections.index import KIND as CORRECTIONS
from procmem.corrections.index import compile_corrections
from procmem.corrections.lessons import lessons_from
from procmem.corrections.risk import fit_risk
from procmem.errors import ProcmemError
from procmem.evidence.packs import is_pack, read_evidence
from procmem.evidence.tally import Tally
from procmem.evidence.union import Evidence
from procmem.experience.advisor import KIND as EXPERIENCE
from procmem.experience.compiler import compile_experience
from procmem.graph.model import Graph
from procmem.graph.reader import read_graph
from procmem.guide.ready import ready_advice
from procmem.jsontext import Json
from procmem.procedure.compiler import compile_index
from procmem.store.project import Project, evidence_folder, graph_file
from procmem.store.snapshot import Snapshot


def compile_memory(
    project: Project, name: str, procedure: bytes, corrections: bytes | None, experience: bytes | None
) -> tuple[Json, Json]:
    """What every step needs; and the large tables, of which it needs an entry or two."""
    problems: list[str] = []
    paths = [path for path in project.memory_files(name) if path.endswith(".jsonl")]
    memory = Snapshot.of_paths(project, name, paths, project.read_memory)
    graph, evidence = _sound_part(memory, procedure, problems)
    graph = graph if graph.is_procedure else Graph()
    tally = Tally.of(evidence, graph.aliases())
    compiled = {}
    if corrections is not None:
        stored, own = _sound_part(memory.part(CORRECTIONS), corrections, problems)
        lessons, runs = lessons_from(own.repairs, evidence, stored.nodes)
        compiled = compile_corrections(stored, {one.id: one.belief(runs, tally.now).tasks for one in lessons})
    facts = {}
    if experience is not None:
        facts = compile_experience(_sound_part(memory.part(EXPERIENCE), experience, problems)[0], tally.runs)
    whole = compile_index(graph, tally)
    index, ready = whole._asdict(), {} if tally.size else dict(ready_advice(whole))
    weights, risk = index.pop("weights"), fit_risk(evidence.recent.values())
    tables = {
        "onward": index.pop("onward"),
        "by_action": weights.by_action,
        "models": {"risk": risk},
        "facts": facts,
        "ready": ready,
    }
    return {"index": index, "matches": weights.matches, "corrections": compiled, "problems": problems}, tables


def _sound_part(memory: Snapshot, data: bytes, problems: list[str]) -> tuple[Graph, Evidence]:
    reading = read_graph(data)
    problems += [f"{finding.describe(graph_file(memory.name))} Advice uses the rest." for finding in reading.damage[:1]]
    with suppress(ProcmemError):
        return reading.graph, memory.evidence
    damaged: dict[str, None] = {}
    for path in memory.under(evidence_folder(memory.name), ".jsonl"):
        try:
            read_evidence(memory.packs([path])[path] if is_pack(path) else memory.files[path], path)
        except ProcmemError as error:
            problems.append(f"{error} Advice does without it.")
            damaged[path] = None
    return reading.graph, memory.changed(damaged).evidence
