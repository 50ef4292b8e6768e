"""Finding models' weights: in a folder, or on the Hugging Face hub at a fixed revision."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from schemas.errors import RmotError
from schemas.hashing import hash_path
from schemas.provenance import ModelRef
from stages.common.cache import Cache
from stages.common.progress import log

DETR = "facebook/detr-resnet-50"
SIGLIP = "google/siglip-base-patch16-224"
SAM = "facebook/sam-vit-base"
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

PINNED = {
    DETR: "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    SIGLIP: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    SAM: "70c1a07f894ebb5b307fd9eaaee97b9dfc16068f",
    MINILM: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
# Weights and settings only: never a pickle, never code.
_FILES = ["*.safetensors", "*.json", "*.txt", "*.model"]
_HUB_VARIABLES = ("HF_HOME", "HF_HUB_CACHE")

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def model_ref(name: str) -> ModelRef:
    """Identify a path, a hub name or `name@revision`, without loading it.

    A hub model that rmot does not pin stays at the revision that was first downloaded.
    """
    if name in PINNED:
        return ModelRef(name, PINNED[name])
    if Path(name).exists():
        return ModelRef(name, hash_path(Path(name)))
    return ModelRef(name, model_folder(name).name)


def model_folder(name: str) -> Path:
    """The folder of a model's files, downloaded if they are not on disk."""
    if name not in PINNED:
        return Path(name) if Path(name).is_dir() else _snapshot(name)
    # The hub's client takes half a second to import, so remember where it put the files.
    store = Cache(models_cache(), "folders", [os.environ.get(v) for v in _HUB_VARIABLES])
    (known,) = store.get([PINNED[name]])
    if known and (folder := Path(os.fsdecode(known)) / "model.safetensors").exists():
        return folder.parent
    store.put({PINNED[name]: os.fsencode(_snapshot(name))})
    return _snapshot(name)


def models_cache() -> Path:
    """Where rmot keeps what it derives from models: converted networks, embeddings of words."""
    return Path(os.environ.get("RMOT_CACHE") or user_cache_path("rmot"))


@cache
def _snapshot(name: str) -> Path:
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")
    options: dict[str, Any] = {
        "revision": revision or PINNED.get(repository),
        "allow_patterns": _FILES,
        "ignore_patterns": ["onnx/*", "openvino/*"],
    }
    try:
        return _with_weights(snapshot_download(repository, local_files_only=True, **options))
    except (OSError, ValueError):
        log.debug("%s is not on disk.", name)
    try:
        return _with_weights(snapshot_download(repository, **options))  # It draws its own bars.
    except Exception as error:  # The hub's client lets its HTTP library's own errors through.
        raise RmotError(
            f"The model {name} is not on disk and could not be downloaded "
            f"({type(error).__name__}). Check its name and the network, or give a folder that "
            "holds it as safetensors."
        ) from error


def _with_weights(folder: str) -> Path:
    if not any(Path(folder).glob("*.safetensors")):
        raise FileNotFoundError(folder)
    return Path(folder)


def load_pretrained(loader: Any, name: str, **options: Any) -> Any:
    """Call a transformers class's `from_pretrained`, quietly, with no pickle and no remote code."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    kind = getattr(loader, "__name__", "")
    if not any(word in kind for word in ("Processor", "Tokenizer", "Config")):
        options["use_safetensors"] = True
    try:
        return loader.from_pretrained(model_folder(name), trust_remote_code=False, **options)
    except (OSError, ValueError, KeyError) as error:
        cause = str(error).strip().splitlines()[0]
        raise RmotError(f"{name} cannot be loaded here: {cause} Give another model.") from error
