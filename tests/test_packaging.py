"""The built wheel works from outside the checkout."""

import shutil
import sys
import sysconfig
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement
from support import ROOT, run

PARTS = ["app", "assets", "glbp_gl", "shaders"]


def test_a_checkout_works_without_being_installed(tmp_path):
    """With no links in it, since Windows would make text files of those."""
    assert not [path for part in PARTS for path in (ROOT / part).rglob("*") if path.is_symlink()]
    only_libraries = {"PYTHONPATH": sysconfig.get_path("purelib")}  # -S leaves out its .pth files
    words = "codes", "assets/tiles/wood.jpg", "-o", tmp_path / "codes.npy"
    done = run([sys.executable, "-S", "-m", "glbp_gl", *words], env=only_libraries, cwd=ROOT)
    assert done.returncode == 0, done.stderr


def test_the_wheel_trains_classifies_and_views(tmp_path, display):
    source, environment = tmp_path / "source", tmp_path / "venv"
    for part in PARTS:
        clutter = shutil.ignore_patterns("__pycache__", ".*", "run")
        shutil.copytree(ROOT / part, source / part, ignore=clutter)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    wanted = {
        f"glbp_gl/{path.relative_to(source)}".replace("glbp_gl/glbp_gl/", "glbp_gl/")
        for part in PARTS
        for path in (source / part).rglob("*")
        if path.is_file()
    }
    pip = [sys.executable, "-m", "pip"]
    built = run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source])
    assert built.returncode == 0, built.stderr
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info" not in name} == wanted
    assert "glbp_gl/py.typed" in wanted
    shutil.rmtree(source)

    run([sys.executable, "-m", "venv", "--without-pip", environment])
    run([*pip, "--python", environment / "bin/python", "install", "--no-deps", "--no-index", wheel])
    # The dependencies are borrowed. Their .pth files, which find the checkout, are not.
    (packages,) = environment.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    for words in (
        "samples s",
        "train s/train -o m.glbp",
        "view --model m.glbp --frames 3 --screenshot shot.png",
        "classify m.glbp s/test/moss --format csv",
    ):
        done = run([environment / "bin/glbp", *words.split()], env=display, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert [row["label"] for row in done.rows] == ["moss", "moss"]
    assert (tmp_path / "shot.png").exists()


@pytest.mark.parametrize(
    ("machine", "release", "has_window", "newest_wheels"),
    [
        ("arm64", "22.6.0", False, {"av": "15.1.0"}),
        ("arm64", "23.6.0", True, {}),
        ("x86_64", "22.6.0", False, {"moderngl": "5.12.0"}),
        ("x86_64", "24.1.0", True, {"moderngl": "5.12.0", "imgui-bundle": "1.92.5"}),
        ("arm64", "", False, {}),  # as uv has it, when it resolves for another machine
    ],
)
def test_a_mac_is_asked_for_nothing_that_it_must_build(machine, release, has_window, newest_wheels):
    mac = {"sys_platform": "darwin", "platform_machine": machine, "platform_release": release}
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    needed = [r for r in map(Requirement, listed) if not r.marker or r.marker.evaluate(mac)]
    assert any(r.name == "imgui-bundle" for r in needed) == has_window
    releases = {"av": "18.0.0", "moderngl": "5.13.0", "imgui-bundle": "1.93.0"}
    for name, latest in releases.items():
        rules = [r.specifier for r in needed if r.name == name]
        allowed = [v for v in (latest, newest_wheels.get(name)) if v and all(v in r for r in rules)]
        assert allowed[0] == newest_wheels.get(name, latest)
