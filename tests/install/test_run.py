"""``./run`` in a copy, on a stand-in project whose packages come from a local folder. apt is a mock."""

import os
import shutil
import subprocess
import sys
import zipfile

import pip
import pytest
from support import ROOT

PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
BACKEND = """
import glob, os, shutil
def build_editable(folder, *_, **__):
    with open("builds", "a") as builds:
        builds.write("x")
    return os.path.basename(shutil.copy(glob.glob("gr_phyguard-*.whl")[0], folder))
"""
MAIN = "import helper, onnxruntime, sys\ndef main(): print(onnxruntime.BUILD, *sys.argv[1:])"
REQUIRES = """\
Requires-Dist: onnxruntime>=1.18
Requires-Dist: helper
Provides-Extra: train
Requires-Dist: torch; extra == "train"
Requires-Dist: pyarrow; extra == "train"
Provides-Extra: fleet
Requires-Dist: gr-phyguard[train]; extra == "fleet"
"""


def write_wheel(folder, name, version, files, requires="", entry_points=""):
    info = f"{name}-{version}.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": entry_points,
    }
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for member, text in files.items():
            wheel.writestr(member, text)
        wheel.writestr(f"{info}/RECORD", "".join(f"{member},,\n" for member in [*files, f"{info}/RECORD"]))
    return path


class Project:
    def __init__(self, tmp_path):
        self.root, self.wheels, tools = tmp_path / "my project", tmp_path / "wheels", tmp_path / "tools"
        for folder in (self.root, self.wheels, tools):
            folder.mkdir()
        for name in ("run", "constraints.txt"):
            shutil.copy(ROOT / name, self.root)
        (self.root / "pyproject.toml").write_text(PYPROJECT)
        (self.root / "backend.py").write_text(BACKEND)
        script = "[console_scripts]\nphyguard = stand_in:main\n"
        write_wheel(self.root, "gr_phyguard", "1", {"stand_in.py": MAIN}, REQUIRES, script)
        write_wheel(self.wheels, "onnxruntime", "1.30.0", {"onnxruntime.py": "BUILD = 'cpu'"})
        for name, version in (("helper", "1"), ("torch", "1"), ("pyarrow", "20"), ("pyarrow", "21")):
            write_wheel(self.wheels, name, version, {f"{name}.py": ""})
        # Lending our pip to the new environment saves the seconds that each copy of it would cost.
        (tools / "pip").symlink_to(pip.__path__[0])
        (tools / "pip-99.dist-info").mkdir()
        (tools / "pip-99.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: pip\nVersion: 99\n")
        self.apt_log = tmp_path / "apt.log"
        mocks = {
            "apt-get": f'echo "$*" >> "{self.apt_log}"',
            "dpkg-query": "exit 1",
            "sudo": 'exec "$@"',
            "base-python": f'[ "$2" != venv ] || set -- "$@" --without-pip\nexec "{sys._base_executable}" "$@"',
        }
        for name, body in mocks.items():
            (tools / name).write_text(f"#!/bin/sh\n{body}\n")
            (tools / name).chmod(0o755)
        self.env = os.environ | {
            "PATH": f"{tools}:{os.environ['PATH']}",
            "PYTHONPATH": str(tools),
            "PHYGUARD_PYTHON": str(tools / "base-python"),
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(self.wheels),
        }

    def start(self, *words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([self.root / "run", *words], env=self.env, text=True, **pipes)

    def run(self, *words):
        process = self.start(*words)
        out, self.log = process.communicate()
        return process.returncode, out.strip()

    @property
    def site(self):
        return next(self.root.glob(".venv/lib/*/site-packages"))

    def installed(self):
        return {path.stem for path in self.site.glob("*.dist-info")} - {"gr_phyguard-1", "helper-1"}

    def add_record_of_an_earlier_run(self, version):
        record = self.site / f"onnxruntime-{version}.dist-info"
        record.mkdir()
        (record / "STANDS_FOR_GPU_BUILD").touch()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: onnxruntime\nVersion: {version}\n")
        (record / "RECORD").write_text(f"{record.name}/METADATA,,\n{record.name}/STANDS_FOR_GPU_BUILD,,\n")

    def install_gpu_build(self, version):
        subprocess.run(
            [self.env["PHYGUARD_PYTHON"], "-m", "venv", "--system-site-packages", self.root / ".venv"],
            check=True,
        )
        wheel = write_wheel(self.root, "onnxruntime_gpu", version, {"onnxruntime.py": "BUILD = 'gpu'"})
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(self.site)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_two_runs_at_once_mend_a_half_made_venv_and_install_once(project):
    (project.root / ".venv/bin").mkdir(parents=True)
    (project.root / ".venv/bin/python").symlink_to("/absent/python3")
    (project.root / ".venv/pyvenv.cfg").write_text("include-system-site-packages = false\n")
    runs = [project.start("detect", "a b.cf32") for _ in range(2)]
    assert [run.communicate()[0] for run in runs] == ["cpu detect a b.cf32\n"] * 2
    assert (project.root / "builds").read_text() == "x"
    assert not project.apt_log.exists()

    assert project.run("grc") == (0, "cpu grc")
    assert "install -y --no-install-recommends gir1.2-gtk-3.0" in project.apt_log.read_text()
    assert (project.root / "builds").read_text() == "x"


def test_a_gpu_build_of_onnxruntime_is_kept_and_the_rest_installed_within_the_constraints(project):
    project.install_gpu_build("1.23.0")
    project.add_record_of_an_earlier_run("1.23.0")
    assert project.run("demo") == (0, "gpu demo"), project.log
    assert project.installed() == {"onnxruntime_gpu-1.23.0"}
    assert project.run("fleet") == (0, "gpu fleet"), project.log
    assert project.installed() == {"onnxruntime_gpu-1.23.0", "torch-1", "pyarrow-20"}


def test_once_the_gpu_build_is_gone_the_record_of_an_earlier_run_does_not_keep_the_cpus_out(project):
    project.install_gpu_build("1.23.0")
    project.add_record_of_an_earlier_run("1.23.0")
    shutil.rmtree(project.site / "onnxruntime_gpu-1.23.0.dist-info")
    (project.site / "onnxruntime.py").unlink()
    assert project.run("demo") == (0, "cpu demo"), project.log


def test_a_gpu_build_that_is_too_old_stops_the_install_and_is_kept(project):
    project.install_gpu_build("1.17.0")
    assert project.run("demo") == (1, "")
    assert "onnxruntime-gpu>=1.18" in project.log
    assert (project.site / "onnxruntime.py").read_text() == "BUILD = 'gpu'"


def test_a_python_without_gnu_radio_is_refused(project):
    project.env["PHYGUARD_PYTHON"] = shutil.which("false")
    assert project.run("demo") == (1, "")
    assert project.log.endswith("cannot import GNU Radio\n")
