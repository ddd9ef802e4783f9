"""Set up .venv if need be, then run something in it.

python dev.py demo          lftool demo; any other lftool command works too
python dev.py test [ARGS]   pytest
python dev.py check         ruff, mypy and the direction of imports
python dev.py docs          the manual, built into site/
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*words: str | Path, cwd: Path | None = ROOT) -> None:
    if status := subprocess.call([PYTHON, "-m", *words], cwd=cwd):
        sys.exit(status)


def install(extras: str) -> None:
    """Install the checkout with `extras`, unless that was done since its requirements last changed."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = VENV / f"installed-{hashlib.sha256(wanted + extras.encode()).hexdigest()[:12]}"
    if not stamp.exists():
        if not PYTHON.exists():
            venv.create(VENV, with_pip=True)
        print(f"installing into {VENV}", file=sys.stderr)
        run("pip", "install", "--quiet", "--constraint", "constraints.txt", "--editable", f".{extras}")
        stamp.touch()


def main(command: str = "", *rest: str) -> None:
    if not command or sys.version_info < (3, 11):
        sys.exit(__doc__ if not command else "lftool needs Python 3.11 or later")
    install("[dev,napari]" if command in ("test", "check", "docs") else "")
    if command == "test":
        run("pytest", *rest)
    elif command == "check":
        run("ruff", "check")
        run("ruff", "format", "--check")
        run("mypy")
        sys.exit(subprocess.call([PYTHON.with_name("lint-imports"), "--no-cache"], cwd=ROOT))
    elif command == "docs":
        run("mkdocs", "build")
    else:
        run("lftool", command, *rest, cwd=None)


if __name__ == "__main__":
    main(*sys.argv[1:])
