"""One marked person among generated ones, and a search for any trace of them."""

import io
import re
import zipfile
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from linkage_core import synthetic

ID, SURNAME, STREET = "Xqjid-4471", "Xqjsurname", "12 Xqjstreet Lane"


def with_marked_person(rows, **options):
    """Their record is the first of a. Returns the files, and the id of their record in b."""
    files = synthetic.two_files(rows, noise=3, **options)
    old, partner = files.truth.iloc[0][["id_a", "id_b"]]
    a = files.a.sort_values("id", key=lambda ids: ids != old, kind="stable", ignore_index=True)
    a.loc[0, ["id", "surname", "address"]] = ID, SURNAME, STREET
    return replace(files, a=a, truth=files.truth.replace({"id_a": {old: ID}})), partner


def has_trace(content):
    """Also inside zip, Parquet and Arrow files, however they are nested."""
    if content.startswith(b"PK\x03\x04"):
        packed = zipfile.ZipFile(io.BytesIO(content))
        return any(has_trace(packed.read(name)) for name in packed.namelist())
    unpacked = ""
    if content.startswith(b"PAR1"):
        unpacked = pq.read_table(io.BytesIO(content)).to_pandas().to_csv()
    elif content.startswith(b"ARROW1"):
        unpacked = str(pa.ipc.open_file(content).read_all().to_pylist())
    found = re.search(b"xqj(id|surname|street|later)", content + unpacked.encode(), re.IGNORECASE)
    return found is not None


def files_with_traces(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return [str(path.relative_to(folder)) for path in paths if has_trace(path.read_bytes())]
