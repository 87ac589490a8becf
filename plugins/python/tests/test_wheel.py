"""What the installed wheel carries: its FFmpeg, the program and the licences."""

import importlib.metadata
import re
import subprocess
from pathlib import Path

import numpy
import pytest
from recordings import ROOT, clip, number_in, program

import syncview

LIBRARIES = Path(syncview.__file__).parent.with_name("syncview.libs")
FRAMES = 6


def ffmpeg_files_in(text: str) -> set[Path]:
    return {Path(path).resolve() for path in re.findall(r"/\S*/lib(?:av|sw|dav1d)[^/\s]*\.so\S*", text)}


def test_it_is_for_every_python() -> None:
    assert "Tag: cp310-abi3-manylinux" in (importlib.metadata.distribution("syncview").read_text("WHEEL") or "")


def test_the_module_loads_no_other_ffmpeg() -> None:
    syncview.open(ROOT / "media/left.mp4")[0]
    assert {file.parent for file in ffmpeg_files_in(Path("/proc/self/maps").read_text())} == {LIBRARIES}


def test_the_program_loads_no_other_ffmpeg_even_for_a_camera(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LD_DEBUG", "libs")
    printed = subprocess.run(["syncview", "probe", "/dev/v4l/absent"], capture_output=True, text=True).stderr
    loaded = ffmpeg_files_in("\n".join(re.findall("calling init: (.*)", printed)))
    assert {file.parent for file in loaded} == {LIBRARIES}
    assert any(file.name.startswith("libavdevice") for file in loaded)


def test_its_ffmpeg_is_under_the_lgpl_and_has_assembly() -> None:
    [codecs] = LIBRARIES.glob("libavcodec*")
    content = codecs.read_bytes()
    assert b"libavcodec license: LGPL version 2.1 or later" in content
    assert b"--disable-x86asm" not in content


def test_libvmaf_has_its_licence() -> None:
    [crates] = [file for file in importlib.metadata.files("syncview") or [] if file.name == "crates"]
    assert "Netflix, Inc." in crates.read_text()


def test_each_library_has_a_licence_and_a_source() -> None:
    files = importlib.metadata.files("syncview") or []
    notices = [Path(file.locate()) for file in files if file.name == "SOURCE"]
    assert all({"copyright", "COPYING.LGPLv2.1"} & {file.name for file in path.parent.iterdir()} for path in notices)
    sources = "".join(path.read_text() for path in notices)
    assert "apt-get source ffmpeg=" in sources
    others = [library for library in LIBRARIES.iterdir() if not library.name.startswith(("libav", "libsw"))]
    assert others
    for library in others:
        # auditwheel has put a hash into the name.
        assert re.split(r"-[0-9a-f]{8}\.", library.name)[0] in sources


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("h264.ts", ""),
        ("h264.flv", ""),
        ("raw.h264", ""),
        ("hevc.mp4", "-c:v libx265 -pix_fmt yuv420p10le"),
        ("av1.mp4", "-c:v libaom-av1 -cpu-used 8"),
        ("vp8.webm", "-c:v libvpx"),
        ("vp9.webm", "-c:v libvpx-vp9"),
        ("alpha.webm", "-c:v libvpx-vp9 -pix_fmt yuva420p"),
        ("mpeg2.mpg", "-c:v mpeg2video"),
        ("mpeg2.mxf", "-c:v mpeg2video"),
        ("mpeg4.avi", "-c:v mpeg4"),
        ("mjpeg.avi", "-c:v mjpeg -pix_fmt yuvj420p"),
        ("prores.mov", "-c:v prores -pix_fmt yuv422p10le"),
        ("ffv1.mkv", "-c:v ffv1"),
        ("raw.y4m", "-c:v wrapped_avframe"),
        ("%d.png", "-c:v png -pix_fmt rgb24"),
        ("%d.jpg", "-c:v mjpeg -pix_fmt yuvj420p"),
        ("%d.tif", "-c:v tiff -pix_fmt rgb24"),
    ],
)
def test_it_decodes(tmp_path: Path, name: str, options: str) -> None:
    episode = syncview.open({"camera": clip(tmp_path / name, FRAMES, options=options)})
    backwards = range(FRAMES)[::-1]
    assert [number_in(episode[index]["camera"]) for index in backwards] == list(backwards)


@pytest.mark.parametrize("extension", ["mp4", "mov", "mkv", "webm", "y4m", "png"])
def test_the_program_exports(tmp_path: Path, extension: str) -> None:
    output = tmp_path / f"out.{extension}"
    program(clip(tmp_path / "in.mp4", FRAMES), "-o", output)
    expected = [0] if extension == "png" else list(range(FRAMES))
    assert [number_in(sample["camera"]) for sample in syncview.open({"camera": output})] == expected


@pytest.mark.parametrize("extension", ["mp4", "mkv", "webm"])
def test_an_export_has_sound(tmp_path: Path, extension: str) -> None:
    source, output = tmp_path / "in.mkv", tmp_path / f"out.{extension}"
    sources = "-f lavfi -i color=s=64x48:d=1 -f lavfi -i sine=f=500:d=1"
    subprocess.run(["ffmpeg", "-v", "error", *sources.split(), source], check=True)
    program(source, "-o", output)

    raw_sound = "-ac 1 -ar 8000 -f f32le -"
    decode = ["ffmpeg", "-v", "error", "-i", str(output), *raw_sound.split()]
    sound = numpy.frombuffer(subprocess.run(decode, check=True, capture_output=True).stdout, numpy.float32)
    # In a second of sound, a bin is a hertz.
    assert numpy.abs(numpy.fft.rfft(sound, 8000)).argmax() == 500


def test_an_encoder_that_it_lacks_is_refused_by_name(tmp_path: Path) -> None:
    with pytest.raises(subprocess.CalledProcessError) as caught:
        program(ROOT / "media/left.mp4", "--encoder", "libx264", "-o", tmp_path / "out.mp4")
    assert '"libx264" is no video encoder' in caught.value.stderr
