"""Write the C for the Numba kernels, or with --check fail if what is checked in is stale."""

import argparse
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing")
    check = parser.parse_args().check
    sys.path.insert(0, str(ROOT))  # this checkout's kernels, whichever fastfit is installed
    from translator import Refusal, generated_files, stale_files

    try:
        files = generated_files(ROOT)
    except Refusal as refusal:
        sys.exit(str(refusal))
    stale = stale_files(ROOT, files)
    if check and stale:
        sys.exit("\n".join(["These are stale; run python csrc/translate.py", *map(str, stale)]))
    for path in stale:
        if path in files:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(files[path], encoding="utf-8", newline="\n")
        else:
            path.unlink()


if __name__ == "__main__":
    main()
