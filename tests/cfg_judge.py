"""Judges texts with Lark, and with SQLite, for `cfg_shipped.rs`.

Takes a grammar file as its argument and a JSON list of texts as its input. Prints each fault.
"""

import json
import sqlite3
import sys
from pathlib import Path

from lark import Lark, LarkError

COLUMNS = "id, customer, city, product, quantity, price, status, placed_on"


def main() -> None:
    path = Path(sys.argv[1])
    # Only this lexer tries every length of every terminal. The forest is cheaper than a tree.
    parser = Lark(path.read_text(encoding="utf-8"), lexer="dynamic_complete", ambiguity="forest")
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE orders ({COLUMNS})")
    for text in json.load(sys.stdin.buffer):
        try:
            parser.parse(text)
            if path.stem == "sql":
                database.execute(f"EXPLAIN {text}")
        except (LarkError, sqlite3.Error) as error:
            print(f"{text!a}: {error!a}")


if __name__ == "__main__":
    main()
