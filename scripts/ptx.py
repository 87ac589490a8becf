"""Compiles each CUDA kernel with NVRTC, stores the PTX beside its source, and checks that it assembles.

With --check it writes nothing, and fails if the stored PTX is out of date.
"""

import ctypes
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# NVIDIA's wheels bring the compiler and the assembler, so neither a toolkit nor a GPU is needed.
NVIDIA_PACKAGES = Path(sysconfig.get_path("purelib")) / "nvidia"
# The driver compiles PTX of this architecture for every later card.
COMPILER_OPTIONS = [b"--gpu-architecture=compute_60", b"--std=c++17"]
CHECKED_ARCHITECTURES = ["sm_75", "sm_90"]


def load_nvrtc() -> ctypes.CDLL:
    folder = NVIDIA_PACKAGES / "cuda_nvrtc/lib"
    # NVRTC opens this library by name. The folder is not on the loader's path, so it must be loaded already.
    for builtins in folder.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    return ctypes.CDLL(str(folder / "libnvrtc.so.12"))


def read_output(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, output_name: str) -> str:
    """A compiled program's "PTX" or "ProgramLog". Each has one function for its size and one for its text."""
    get_size = getattr(nvrtc, f"nvrtcGet{output_name}Size")
    get_text = getattr(nvrtc, f"nvrtcGet{output_name}")

    size = ctypes.c_size_t()
    get_size(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    get_text(program, text)
    return text.value.decode()


def compile_ptx(source: Path) -> str:
    """The PTX of a source file. Exits with the compiler's messages if there are any, even warnings."""
    nvrtc = load_nvrtc()
    program = ctypes.c_void_p()
    # The last three arguments describe headers, of which there are none.
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None)

    options_array_type = ctypes.c_char_p * len(COMPILER_OPTIONS)
    options = options_array_type(*COMPILER_OPTIONS)
    status = nvrtc.nvrtcCompileProgram(program, len(options), options)
    messages = read_output(nvrtc, program, "ProgramLog")
    if status != 0 or messages:
        sys.exit(f"{source} does not compile cleanly:\n{messages}")
    return read_output(nvrtc, program, "PTX")


def check_assembles(ptx_path: Path, architecture: str) -> None:
    """Exits unless the PTX assembles with every variable in a register, since the stack is in slow memory."""
    ptxas = NVIDIA_PACKAGES / "cuda_nvcc/bin/ptxas"
    command = [str(ptxas), "--verbose", f"--gpu-name={architecture}", "--output-file=/dev/null", str(ptx_path)]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    report = process.stderr

    # A report with none of these numbers fails too, so that a change in its wording cannot hide a spill.
    spilled_bytes = re.findall(r"(\d+) bytes (?:stack frame|spill stores|spill loads)", report)
    if process.returncode != 0 or set(spilled_bytes) != {"0"}:
        sys.exit(f"{ptx_path} does not assemble for {architecture} without spills:\n{report}")

    register_counts = re.findall(r"\d+ registers", report)
    print(f"{ptx_path.relative_to(ROOT)} on {architecture}:", *register_counts, "and no spills")


def main() -> None:
    check_only = sys.argv[1:] == ["--check"]
    sources = [*ROOT.glob("shaders/cuda/*.cu"), *ROOT.glob("examples/*.cu")]

    for source in sources:
        ptx = compile_ptx(source)
        ptx_path = source.with_suffix(".ptx")
        if not check_only:
            ptx_path.write_text(ptx)
        elif not ptx_path.exists() or ptx_path.read_text() != ptx:
            sys.exit(f"{ptx_path} does not match its source; run make ptx")

        for architecture in CHECKED_ARCHITECTURES:
            check_assembles(ptx_path, architecture)


if __name__ == "__main__":
    main()
