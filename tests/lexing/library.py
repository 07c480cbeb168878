"""Prints the paths of the standard library's modules, with its tests if they are installed."""

import sysconfig
from pathlib import Path

if __name__ == "__main__":
    for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
        if not {"site-packages", "dist-packages"} & set(path.parts):
            print(path)
