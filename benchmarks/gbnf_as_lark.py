"""Print a file of GBNF cases in Lark, through llguidance's own converter.

llguidance reads no GBNF, so `maskwright-bench stalls --their-lark` gives it these instead.
"""

import argparse
import gzip
import json
import sys

from llguidance.gbnf_to_lark import gbnf_to_lark


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", help="a gzipped case file")
    with gzip.open(parser.parse_args().cases, "rt", encoding="utf-8") as lines:
        for case in map(json.loads, lines):
            try:
                lark = gbnf_to_lark(case["grammar"])
            except Exception as error:  # The converter raises no narrower type.
                print(f"{case['id']} is left out: {error}", file=sys.stderr)
                continue
            print(json.dumps({"id": case["id"], "kind": "lark", "grammar": lark}))


if __name__ == "__main__":
    main()
