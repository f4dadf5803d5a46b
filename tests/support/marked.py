"""Records in which every id and name carries a mark, so that a leak can be searched for."""

import re

from linkage_core import synthetic

MARK = "Qzxwvk"


def marked_files(rows):
    files = synthetic.two_files(rows, noise=3)

    def marked(table, *columns):
        return table.assign(**{c: table[c].mask(table[c] != "", MARK + table[c]) for c in columns})

    a, b = (marked(table, "id", "surname", "address", "town") for table in (files.a, files.b))
    return synthetic.Generated(a, b, marked(files.truth, "id_a", "id_b"))


def is_marked(content):
    """Cleaning changes its case."""
    content = content if isinstance(content, bytes) else str(content).encode()
    return re.search(MARK.encode(), content, re.IGNORECASE) is not None
