"""Likeness in meaning, from a small ONNX sentence model. It needs the `meaning` extra."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from spanblame.evidence.baseline.cases import Choice
from spanblame.evidence.baseline.likeness import Likeness
from spanblame.trace import InputError

# The first that is there is used.
MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
MAX_TOKENS = 128
MAX_VECTORS = 2000
NEIGHBOURS = 3
# The words still count, since the model may not know the language.
COSINE_WEIGHT, WORD_WEIGHT = 20, 0.4


class SentenceLikeness:
    """The mean cosine to each target's nearest past requests, added to the likeness of the words."""

    def __init__(self, choices: Sequence[Choice], targets: Sequence[str], words: Likeness) -> None:
        self._words, self._targets = words, list(targets)
        choices = sorted(choices[:MAX_VECTORS], key=lambda choice: self._targets.index(choice.target))
        vectors = np.array(list(map(_vector, choices)), np.float32)
        # Requests to one service have much in common, which tells nothing.
        self._mean = vectors.mean(axis=0)
        self._vectors = _unit(vectors - self._mean)
        self._ends = np.cumsum([sum(choice.target == target for choice in choices) for target in targets])

    def scores(self, choice: Choice, learnt: bool = False) -> list[float]:
        cosines = self._vectors @ _unit(_vector(choice) - self._mean)
        if learnt:
            cosines[cosines.argmax()] = 0
        nearest = (np.sort(own)[-NEIGHBOURS:].sum() / NEIGHBOURS for own in np.split(cosines, self._ends[:-1]))
        words = self._words.scores(choice, learnt)
        return [
            WORD_WEIGHT * score + COSINE_WEIGHT * float(cosine) for score, cosine in zip(words, nearest, strict=True)
        ]


@lru_cache(maxsize=1)
def embedding(model: str, text: str) -> str:
    """The mean of its tokens' vectors, in a byte for each dimension."""
    tokenizer, session = load(model)
    ids = np.array([tokenizer.encode(text).ids], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    vector = session.run(None, {put.name: inputs[put.name] for put in session.get_inputs()})[0][0].mean(axis=0)
    return urlsafe_b64encode(bytes(np.round(127 * vector / np.abs(vector).max()).astype(np.int8))).decode()


@cache
def load(model: str) -> tuple[Any, Any]:
    """From the folder of that name, or else from the hub, which is asked only if its cache lacks the model."""
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        tokenizer = Tokenizer.from_file(_file(model, ["tokenizer.json"]))
        session = onnxruntime.InferenceSession(_file(model, MODEL_FILES), options, ["CPUExecutionProvider"])
    except Exception as error:
        raise InputError(f"evidence.sentence_model: cannot load {model}: {str(error).partition(chr(10))[0]}") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer, session


def _file(model: str, names: Sequence[str]) -> str:
    from huggingface_hub import file_exists, hf_hub_download, try_to_load_from_cache

    folder = Path(model).expanduser()
    if folder.is_dir() or model.startswith(("/", ".", "~")):
        found = next((str(folder / name) for name in names if (folder / name).is_file()), None)
    else:
        cached = (path for name in names if isinstance(path := try_to_load_from_cache(model, name), str))
        found = next(cached, None) or next((hf_hub_download(model, n) for n in names if file_exists(model, n)), None)
    if not found:
        raise FileNotFoundError(f"it has no {' or '.join(names)}")
    return found


def _vector(choice: Choice) -> Any:
    return np.frombuffer(urlsafe_b64decode(choice.vector), np.int8)


def _unit(vectors: Any) -> Any:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
