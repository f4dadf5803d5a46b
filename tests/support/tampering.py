"""Archives that are wrong inside, although their checksums are right."""

import hashlib
import io
import json
import zipfile


class Parts:
    """`tables` as lists of rows, `members` as bytes, and the `manifest`. Change them at will."""

    def __init__(self, content):
        with zipfile.ZipFile(io.BytesIO(content)) as packed:
            self.members = {name: packed.read(name) for name in packed.namelist()}
        self.manifest = json.loads(self.members.pop("manifest.json"))
        self.tables = {
            table: [*map(json.loads, self.members.pop(f"rows/{table}.jsonl").splitlines())]
            for table in self.manifest["rows"]
        }

    def packed(self):
        members = self.members | {
            f"rows/{table}.jsonl": "".join(f"{json.dumps(row)}\n" for row in rows).encode()
            for table, rows in self.tables.items()
        }
        manifest = self.manifest | {
            "rows": {table: len(rows) for table, rows in self.tables.items()},
            "checksums": {name: hashlib.sha256(part).hexdigest() for name, part in members.items()},
        }
        with zipfile.ZipFile(
            out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as new:
            for name, part in (members | {"manifest.json": json.dumps(manifest)}).items():
                new.writestr(name, part)
        return out.getvalue()
