"""Tell how a text file is laid out: as JSON Lines, in fixed widths, or with a separator."""

import re
from dataclasses import replace

from linkage_core.reading import limits
from linkage_core.reading.delimited import read_delimited
from linkage_core.reading.dialect import as_utf8, find_separator
from linkage_core.reading.fixed_width import read_fixed_width, refuse_fixed_width
from linkage_core.reading.json_lines import JSON, read_json_lines
from linkage_core.reading.table import Table
from linkage_core.spec import FileSpec


def read_text(raw: bytes, name: str, given: FileSpec) -> Table:
    data, encoding, notes = as_utf8(raw, name, given.encoding)
    del raw
    given = given.changed(encoding=encoding)
    if given.widths:
        limits.check_memory(len(data) * limits.WHOLE_BYTES, name)
        table = read_fixed_width(data, given.widths, name, given)
    elif re.match(JSON, data):
        limits.check_memory(len(data) * limits.WHOLE_BYTES, name)
        table = read_json_lines(data, name, given)
    else:
        separator = given.separator or find_separator(data)
        if given.separator in (None, "space", " "):
            refuse_fixed_width(data, separator, name, given)
        table = read_delimited(data, separator, name, given)
    return replace(table, notes=(*notes, *table.notes))
