"""Which device and precision to compute in, and what a device's failures mean."""

import platform
from contextlib import AbstractContextManager, nullcontext

import torch

from lftool.errors import LFToolError

CPU = torch.device("cpu")


def available_devices() -> list[str]:
    """The names that `--device` takes here, the fastest kind first."""
    cuda = [f"cuda:{i}" for i in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    return [*cuda, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]


def pick_device(name: str) -> torch.device:
    present = available_devices()
    name = {"auto": present[0], "cuda": "cuda:0"}.get(name, name)
    if name not in present:
        raise LFToolError(f"there is no device {name} here; torch {torch.__version__} sees {', '.join(present)}")
    return torch.device(name)


def pick_dtype(precision: str, device: torch.device) -> torch.dtype:
    low = has_bfloat16(device) if precision == "auto" else precision == "bfloat16"
    return torch.bfloat16 if low else torch.float32


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has instructions for bfloat16. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    # On x86, oneDNN also says yes to any AVX-512 processor.
    native = platform.machine() == "aarch64" or torch.cpu._is_avx512_bf16_supported()
    return native and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def without_autocast(device: torch.device) -> AbstractContextManager:
    """A caller's autocast would round the pixels themselves to 16 bits."""
    return torch.autocast(device.type, enabled=False) if torch.amp.is_autocast_available(device.type) else nullcontext()


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    return str(device)


def free_memory(device: torch.device) -> float:
    """Bytes that a GPU can still give; the host's memory is counted elsewhere."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    return float("inf")


def release_memory(device: torch.device) -> None:
    if device.type in ("cuda", "mps"):
        getattr(torch, device.type).empty_cache()


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA's allocator raises a type of its own.
    signs = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED", "bad_alloc")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


def is_missing_operation(error: BaseException) -> bool:
    signs = ("not implemented", "not supported", "no kernel image", "unable to find an engine")
    return isinstance(error, NotImplementedError) or any(sign in str(error).lower() for sign in signs)
