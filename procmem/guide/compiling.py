"""Compiles what is sound in a memory's files into the plain data that advice is given from."""

from procmem.corrections.index import KIND as CORRECTIONS
from procmem.corrections.index import compile_corrections
from procmem.corrections.lessons import fold, standing
from procmem.corrections.risk import fit_risk
from procmem.errors import ProcmemError
from procmem.evidence.files import read_batch
from procmem.evidence.records import Evidence
from procmem.evidence.tally import Tally
from procmem.experience.advisor import KIND as EXPERIENCE
from procmem.experience.compiler import compile_experience
from procmem.graph.model import Graph
from procmem.graph.reader import read_graph
from procmem.jsontext import Json
from procmem.procedure.compiler import compile_index
from procmem.store.project import Project, evidence_folder, graph_file, part_name


def compile_memory(
    project: Project, name: str, procedure: bytes, corrections: bytes | None, experience: bytes | None
) -> tuple[Json, Json]:
    """What every step needs; and the large tables, of which it needs an entry or two."""
    problems: list[str] = []
    graph, evidence = _sound_part(project, name, procedure, problems)
    graph = graph if graph.is_procedure else Graph()
    tally = Tally(evidence.runs.values(), graph.aliases())
    compiled = {}
    if corrections is not None:
        stored, own = _sound_part(project, part_name(name, CORRECTIONS), corrections, problems)
        lessons = fold(standing(own.repairs, evidence.runs))
        compiled = compile_corrections(stored, {one.id: one.belief(evidence.runs, tally.now).tasks for one in lessons})
    facts = {}
    if experience is not None:
        facts = compile_experience(
            _sound_part(project, part_name(name, EXPERIENCE), experience, problems)[0], tally.runs
        )
    index = compile_index(graph, tally)._asdict()
    weights, risk = index.pop("weights"), fit_risk(evidence.runs.values())
    tables = {"onward": index.pop("onward"), "by_action": weights.by_action, "models": {"risk": risk}, "facts": facts}
    return {"index": index, "matches": weights.matches, "corrections": compiled, "problems": problems}, tables


def _sound_part(project: Project, name: str, data: bytes, problems: list[str]) -> tuple[Graph, Evidence]:
    reading, batches = read_graph(data), []
    problems += [f"{finding.describe(graph_file(name))} Advice uses the rest." for finding in reading.damage[:1]]
    for path in project.memory_files(name):
        if path.startswith(f"{evidence_folder(name)}/"):
            try:
                batches.append(read_batch(project.memory_path(path).read_bytes(), path))
            except ProcmemError as error:
                problems.append(f"{error} Advice does without it.")
    return reading.graph, Evidence(batches)
