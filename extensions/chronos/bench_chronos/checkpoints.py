"""Finds weights on the Hugging Face hub or in a folder, and loads them once in a process."""

import hashlib
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import bench

# The SHA-256 of each model's weights, which identifies a copy of them in a folder.
PUBLISHED = {
    "amazon/chronos-2": "ddcda3c7508bf2528087723e98a20707cc04b7f370ae275a9fd88078ddba4f42",
    "amazon/chronos-bolt-base": "31f875483a3215bc6880a0837ea608a13ce55f88ad90538c3cdd0b29aeb60b36",
    "amazon/chronos-bolt-mini": "1a1a4297f132b808c5c7da24e3cce549d519c01ff5c2661fcad404baba018f24",
    "amazon/chronos-bolt-small": "06a6a19bbe74bc10a9cd193bd4bf2bf638ae07f7e0d51653ae7ab8ea968a21dd",
    "amazon/chronos-bolt-tiny": "75068728d376d2bec670379eeef4bfb4d24c0cfe24d957451f8d19b447030a32",
}
PUBLISHED_BY = date(2025, 10, 20)  # the release of Chronos-2, the newest of them


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    revision: str  # the hub's commit, or the SHA-256 of a folder's weights


def find(model: str) -> Checkpoint:
    if model not in PUBLISHED and (folder := _folder(model)):
        files = sorted(folder.glob("*.safetensors"))
        if not files or not (folder / "config.json").is_file():
            raise bench.InputError(
                f"The folder {model} holds no Chronos checkpoint. "
                "It needs config.json and model.safetensors."
            )
        return Checkpoint(folder, "+".join(_digest(f, f.stat().st_mtime_ns) for f in files))
    return _download(model)


def find_published(model: str) -> Checkpoint:
    """Refuses weights that may be newer than `PUBLISHED_BY`."""
    if model in PUBLISHED or (_folder(model) and find(model).revision in PUBLISHED.values()):
        return find(model)
    raise bench.InputError(
        f"{model} is not one of {', '.join(PUBLISHED)}, or a folder with a copy of one. "
        "For other weights, whose training dates are unknown, use chronos_any(model=...)."
    )


def load(checkpoint: Checkpoint, device: str) -> Any:
    import torch

    return _pipeline(checkpoint, bench.pick_device(torch, device))


def _folder(model: str) -> Path | None:
    path = Path(model).expanduser()
    return path.resolve() if path.is_dir() else None


@cache
def _digest(file: Path, modified: int) -> str:
    with file.open("rb") as weights:
        return hashlib.file_digest(weights, "sha256").hexdigest()


@cache
def _download(name: str) -> Checkpoint:
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
    except Exception as error:  # the client's errors share no base class
        raise bench.InputError(
            f"Cannot get {name} from the Hugging Face hub ({type(error).__name__}). Check the name "
            "and the connection, or download it elsewhere and give its folder as model=."
        ) from error
    return Checkpoint(folder, folder.name)


@lru_cache(maxsize=4)
def _pipeline(checkpoint: Checkpoint, device: str) -> Any:
    import torch
    from chronos import BaseChronosPipeline, ForecastType
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        pipeline = BaseChronosPipeline.from_pretrained(
            str(checkpoint.folder), device_map=device, dtype=torch.float32
        )
    except Exception as error:
        raise bench.InputError(
            f"Cannot load a Chronos checkpoint from {checkpoint.folder}. "
            f"Download or save it again. The library says: {error}"
        ) from error
    if pipeline.forecast_type is not ForecastType.QUANTILES:
        raise bench.InputError(
            "The first Chronos models (chronos-t5) forecast by random sampling, which bench cannot "
            "reproduce in batches. Use Chronos-Bolt or a later model."
        )
    return pipeline
