"""Compiles the CUDA kernels to PTX with NVRTC. With --check, compares and assembles the stored PTX instead."""

import ctypes
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NVIDIA = Path(sysconfig.get_path("purelib")) / "nvidia"
# The driver compiles this PTX for every later card.
OPTIONS = [b"--gpu-architecture=compute_60", b"--std=c++17"]
ASSEMBLED_FOR = ["sm_75", "sm_90"]


def compile_ptx(source: Path) -> str:
    """The PTX of a source file, or an exit with the compiler's complaints."""
    folder = NVIDIA / "cuda_nvrtc/lib"
    for builtins in folder.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    nvrtc = ctypes.CDLL(str(folder / "libnvrtc.so.12"))
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None)

    def fetch(what: str) -> str:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    failed = nvrtc.nvrtcCompileProgram(program, len(OPTIONS), (ctypes.c_char_p * len(OPTIONS))(*OPTIONS))
    if failed or fetch("ProgramLog"):
        sys.exit(f"{source} does not compile cleanly:\n{fetch('ProgramLog')}")
    return fetch("PTX")


def assemble(ptx: Path, card: str) -> None:
    """Exits unless the PTX assembles with everything in registers."""
    ptxas = NVIDIA / "cuda_nvcc/bin/ptxas"
    command = [str(ptxas), "--verbose", f"--gpu-name={card}", "--output-file=/dev/null", str(ptx)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    off_chip = re.findall(r"(\d+) bytes (?:stack frame|spill stores|spill loads)", done.stderr)
    if done.returncode or set(off_chip) != {"0"}:
        sys.exit(f"{ptx} does not assemble for {card} without spills:\n{done.stderr}")
    print(f"{ptx.relative_to(ROOT)} on {card}:", *re.findall(r"\d+ registers", done.stderr), "and no spills")


def main() -> None:
    for source in [*ROOT.glob("shaders/cuda/*.cu"), *ROOT.glob("examples/*.cu")]:
        stored, fresh = source.with_suffix(".ptx"), compile_ptx(source)
        if sys.argv[1:] != ["--check"]:
            stored.write_text(fresh)
        elif not stored.exists() or stored.read_text() != fresh:
            sys.exit(f"{stored} does not match its source; run make ptx")
        for card in ASSEMBLED_FOR:
            assemble(stored, card)


if __name__ == "__main__":
    main()
