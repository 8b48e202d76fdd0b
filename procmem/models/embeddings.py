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
        raise ProcmemError('The local model needs an extra. In a clone of procmem: pip install ".[embed]"') from None
    # Once the files are here, the hub is not asked again.
    words, weights = (
        str(try_to_load_from_cache(_LOCAL_MODEL, name) or hf_hub_download(_LOCAL_MODEL, name))
        for name in ("tokenizer.json", "onnx/model.onnx")
    )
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
    def __init__(self, name: str, project: Project, graph: str, settings: Settings) -> None:
        self._name, self._cache = name, Cache(project, "embeddings", 4000)
        self._embed = _embed_locally if name == LOCAL else Model(name, "guide", project, graph, settings).embed

    def vectors(self, texts: Sequence[str]) -> Vectors:
        """Of length 1, so that their products are cosines. Each text is embedded once."""
        keys = {text: content_hash([self._name, text], 32) for text in texts}
        found = {text: self._cache.get(key) for text, key in keys.items()}
        missing = sorted((text for text, vector in found.items() if vector is None), key=len)
        for batch in (missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH)):
            for text, vector in zip(batch, np.array(self._embed(batch), dtype=float), strict=True):
                found[text] = (vector / (np.linalg.norm(vector) or 1)).round(4).tolist()
                self._cache.put(keys[text], found[text])
        return np.array([found[text] for text in texts], dtype=np.float32)
