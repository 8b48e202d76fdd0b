"""How alike texts are by their meaning: with a small local model, or any embedding model of litellm's."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from procmem.errors import ProcmemError
from procmem.jsontext import content_hash
from procmem.models.client import Model
from procmem.store.cache import Cache
from procmem.store.project import Project
from procmem.store.settings import Settings

LOCAL = "local"
_LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
# As many tokens as the local model was trained on.
_MAX_TOKENS = 256
_BATCH = 32

Vectors = np.typing.NDArray[np.float32]


@cache
def _local_model() -> tuple[Any, Any]:
    try:
        import onnxruntime  # type: ignore[import-untyped]
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from tokenizers import Tokenizer
    except ImportError:
        raise ProcmemError('A local model needs an extra. In a clone of procmem: pip install ".[embed]"') from None
    try:
        # Once the files are here, the hub is not asked again.
        words, weights = (
            str(try_to_load_from_cache(_LOCAL_MODEL, file) or hf_hub_download(_LOCAL_MODEL, file))
            for file in ("tokenizer.json", "onnx/model.onnx")
        )
    except Exception as error:  # The hub's errors have no one base class.
        raise ProcmemError(f"{_LOCAL_MODEL} could not be fetched from huggingface.co: {error}") from None
    tokenizer = Tokenizer.from_file(words)
    tokenizer.enable_truncation(_MAX_TOKENS)
    tokenizer.enable_padding()
    return tokenizer, onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])


def _embed_locally(texts: Sequence[str]) -> Any:
    tokenizer, session = _local_model()
    encoded = tokenizer.encode_batch(list(texts))
    ids, mask = (np.array([getattr(one, name) for one in encoded]) for name in ("ids", "attention_mask"))
    tokens = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
    return (tokens * mask[:, :, None]).sum(axis=1)


class Embedder:
    """Its vectors are of length 1, so that their products are cosines."""

    def __init__(self, name: str, project: Project, graph: str, settings: Settings) -> None:
        self.name, self._cache = name, Cache(project, "embeddings", 4000)
        self._embed = _embed_locally if name == LOCAL else Model(name, "guide", project, graph, settings).embed

    def fresh(self, texts: Sequence[str]) -> Vectors:
        # Texts of one length go together, so that little is padding.
        order = sorted(range(len(texts)), key=lambda n: len(texts[n]))
        batches = ([texts[n] for n in order[start : start + _BATCH]] for start in range(0, len(order), _BATCH))
        found = np.concatenate([np.array(self._embed(batch), dtype=np.float32) for batch in batches])[np.argsort(order)]
        vectors: Vectors = found / np.maximum(np.linalg.norm(found, axis=1, keepdims=True), np.float32(1e-9))
        return vectors

    def vectors(self, texts: Sequence[str]) -> Vectors:
        """Each text is embedded once."""
        keys = {text: content_hash([self.name, text], 32) for text in texts}
        found = {text: self._cache.get(key) for text, key in keys.items()}
        missing = [text for text, vector in found.items() if vector is None]
        for text, vector in zip(missing, self.fresh(missing) if missing else (), strict=True):
            found[text] = vector.astype(float).round(4).tolist()
            self._cache.put(keys[text], found[text])
        return np.array([found[text] for text in texts], dtype=np.float32)
