#!/usr/bin/env python3
"""Builds this system's wheel and archive, with checksums, and runs the main job from each.

It needs Rust, and Python 3.11.4 or later with maturin.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
IS_WINDOWS = os.name == "nt"
PROGRAM = "afterword.exe" if IS_WINDOWS else "afterword"
BESIDE_THE_PROGRAM = ["README.md", "LICENSE", "config.example.toml"]
RECORDED_SESSION = ROOT / "tests/fixtures/recorded/scenarios/insight/projects"


def build_wheel(profile: str, out: Path) -> Path:
    options = ["--locked", "--bindings", "bin", "--profile", profile, "--out", str(out)]
    subprocess.run([sys.executable, "-m", "maturin", "build", *options], cwd=ROOT, check=True)
    (wheel,) = out.glob("*.whl")
    return wheel


def build_archive(wheel: Path, version: str, scratch: Path) -> Path:
    """The archive holds the very binary that the wheel does."""
    target = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    folder = scratch / f"afterword-{version}-{target}"
    shutil.copytree(ROOT / "docs", folder / "docs")
    for name in BESIDE_THE_PROGRAM:
        shutil.copy(ROOT / name, folder)
    with zipfile.ZipFile(wheel) as files:
        (script,) = (name for name in files.namelist() if name.endswith(f"/scripts/{PROGRAM}"))
        (folder / PROGRAM).write_bytes(files.read(script))
    (folder / PROGRAM).chmod(0o755)
    kind = "zip" if IS_WINDOWS else "gztar"
    return Path(shutil.make_archive(str(wheel.parent / folder.name), kind, scratch, folder.name))


def write_checksum(file: Path) -> None:
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    Path(f"{file}.sha256").write_bytes(f"{digest}  {file.name}\n".encode())


def install_wheel(wheel: Path, folder: Path) -> Path:
    venv.create(folder, with_pip=True)
    scripts = folder / ("Scripts" if IS_WINDOWS else "bin")
    subprocess.run([scripts / "python", "-m", "pip", "install", "--quiet", "--no-index", wheel], check=True)
    return scripts / PROGRAM


def unpack_archive(archive: Path, folder: Path) -> Path:
    shutil.unpack_archive(archive, folder)
    (program,) = folder.glob(f"*/{PROGRAM}")
    return program


def run_main_job(program: Path, home: Path) -> None:
    """In a scratch home, with only the program's folder on PATH, and so no Rust."""
    home.mkdir()
    environment = {
        "PATH": str(program.parent),
        "HOME": str(home),
        "USERPROFILE": str(home),
        "SYSTEMROOT": os.environ.get("SYSTEMROOT", ""),
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "AFTERWORD_HOME": str(home / "afterword"),
        "AFTERWORD_WORKER_AUTO": "false",
        "AFTERWORD_EMBEDDING_ENABLED": "false",
    }

    def run(*arguments: str, stdin: str = "") -> str:
        return subprocess.check_output([program, *arguments], input=stdin, env=environment, cwd=home, encoding="utf-8")

    run("install")
    (recorded,) = RECORDED_SESSION.glob("*/*.jsonl")
    stop = {"hook_event_name": "Stop", "session_id": recorded.stem, "transcript_path": str(recorded)}
    run("hook", stdin=json.dumps(stop))
    # On a busy machine a hook leaves part of its work waiting.
    run("work")
    if not run("search", "--all", "--json", "--kind", "insight"):
        sys.exit(f"{program} did not find the session's insight")
    run("doctor")
    run("uninstall")
    if (home / ".claude/settings.json").exists():
        sys.exit(f"{program} left its hooks behind")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", default="release", help="Cargo's profile; `dev` is quicker for a trial")
    parser.add_argument("--tag", help="the release's tag, which must name Cargo.toml's version")
    options = parser.parse_args()
    version = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]["version"]
    if options.tag and options.tag != f"v{version}":
        sys.exit(f"the tag is {options.tag}, but Cargo.toml has version {version}")

    out = ROOT / "target/dist"
    shutil.rmtree(out, ignore_errors=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        wheel = build_wheel(options.profile, out)
        archive = build_archive(wheel, version, scratch)
        run_main_job(install_wheel(wheel, scratch / "venv"), scratch / "wheel-home")
        run_main_job(unpack_archive(archive, scratch / "unpacked"), scratch / "archive-home")
    for file in (wheel, archive):
        write_checksum(file)
        print(f"Built and tried {file}")


if __name__ == "__main__":
    main()
