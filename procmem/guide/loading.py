"""Gets a graph's index: from the cache if the files are unchanged, or else from what is sound in them."""

from collections.abc import Callable

from procmem.errors import ProcmemError
from procmem.jsontext import Json, content_hash
from procmem.procedure.index import INDEX_VERSION, Index
from procmem.store.cache import Cache
from procmem.store.files import read_if_there
from procmem.store.project import VERSION_LENGTH, Project, evidence_folder, graph_file

_CACHED_INDEXES = 16


class IndexLoader:
    def __init__(self, project: Project, name: str, warn: Callable[[str], None]) -> None:
        self._project, self._name, self._warn = project, name, warn
        self._latest = ("", Index.empty())

    def load(self) -> tuple[Index, str]:
        """The index, and the graph's version."""
        project, file = self._project, graph_file(self._name)
        data = read_if_there(project.memory_path(file))
        if data is None:
            self._warn(f"There is no {file} yet, so there is no advice. `procmem refine` learns it from recorded runs.")
            return Index.empty(), ""
        # Evidence files are named after their content. The size tells one that was damaged since.
        evidence = [(path.name, path.stat().st_size) for path in (project.root / evidence_folder(self._name)).glob("*")]
        key = content_hash([INDEX_VERSION, content_hash(data), sorted(evidence)])
        if key != self._latest[0]:
            cache = Cache(project, "index", _CACHED_INDEXES)
            if (entry := cache.get(key)) is None:
                cache.put(key, entry := self._compile(data))
            for problem in entry["problems"]:
                self._warn(problem)
            self._latest = (key, Index.from_json(entry["index"]))
        return self._latest[1], content_hash(data, VERSION_LENGTH)

    def _compile(self, data: bytes) -> Json:
        from procmem.evidence.records import Evidence, read_batch
        from procmem.evidence.tally import Tally
        from procmem.graph.model import Graph
        from procmem.graph.reader import read_graph
        from procmem.procedure.compiler import compile_index

        reading, batches = read_graph(data), []
        problems = [
            f"{finding.describe(graph_file(self._name))} Advice uses the rest." for finding in reading.damage[:1]
        ]
        for path in self._project.memory_files(self._name):
            if path.startswith(f"{evidence_folder(self._name)}/"):
                try:
                    batches.append(read_batch(self._project.memory_path(path).read_bytes(), path))
                except ProcmemError as error:
                    problems.append(f"{error} Advice does without it.")
        graph = reading.graph if reading.graph.is_procedure else Graph()
        tally = Tally(Evidence(batches).runs.values(), graph.aliases())
        return {
            "index": compile_index(graph, tally)._asdict(),
            "problems": problems,
        }
