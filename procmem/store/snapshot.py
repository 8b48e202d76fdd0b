"""One graph's memory files, as they stand in the work tree or in a commit."""

from dataclasses import dataclass
from functools import cached_property

from procmem.evidence.files import read_batch
from procmem.evidence.records import Evidence
from procmem.evidence.tally import Tally
from procmem.graph.model import Graph
from procmem.graph.reader import read_graph
from procmem.graph.variants import Variant, read_variant
from procmem.store.git import Git
from procmem.store.project import Project, evidence_folder, graph_file, part_name, rejected_folder, with_parts


@dataclass(frozen=True)
class Snapshot:
    """Each property raises if a file behind it cannot be read whole."""

    name: str
    files: dict[str, bytes]

    @classmethod
    def of_work_tree(cls, project: Project, name: str) -> "Snapshot":
        return cls(name, {path: project.memory_path(path).read_bytes() for path in project.memory_files(name)})

    @classmethod
    def of_commit(cls, git: Git, commit: str | None, name: str) -> "Snapshot":
        names = with_parts(name)
        paths = [path for n in names for path in (graph_file(n), evidence_folder(n), rejected_folder(n))]
        return cls(name, git.blobs(git.blob_ids(commit, paths)) if commit else {})

    @classmethod
    def of_head(cls, project: Project, name: str) -> "Snapshot":
        """What a refinement would build on: the last commit, or the work tree outside a repo."""
        if project.git_dir is None:
            return cls.of_work_tree(project, name)
        git = Git(project.root)
        return cls.of_commit(git, git.commit_of("HEAD"), name)

    def part(self, kind: str) -> "Snapshot":
        return Snapshot(part_name(self.name, kind), self.files)

    @property
    def graph_data(self) -> bytes | None:
        return self.files.get(graph_file(self.name))

    def under(self, folder: str, suffix: str) -> dict[str, bytes]:
        files = sorted(self.files.items())
        return {path: data for path, data in files if path.startswith(f"{folder}/") and path.endswith(suffix)}

    @cached_property
    def graph(self) -> Graph:
        return Graph() if self.graph_data is None else read_graph(self.graph_data).whole(graph_file(self.name))

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(
            read_batch(data, path) for path, data in self.under(evidence_folder(self.name), ".jsonl").items()
        )

    @cached_property
    def tally(self) -> Tally:
        return Tally(self.evidence.runs.values(), self.graph.aliases())

    @cached_property
    def variants(self) -> dict[str, Variant]:
        return {
            path: read_variant(data, path) for path, data in self.under(rejected_folder(self.name), ".json").items()
        }
