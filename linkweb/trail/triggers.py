"""The database itself refuses to change or remove an event."""

from typing import Any

from django.db import connections

REFUSAL = "The audit trail can only be added to."
SQLITE = {
    "update": "UPDATE ON trail_event",
    "delete": "DELETE ON trail_event",
    # INSERT OR REPLACE removes a row without firing the trigger for deletions.
    "replace": "INSERT ON trail_event WHEN EXISTS (SELECT 1 FROM trail_event WHERE id = NEW.id)",
}
STATEMENTS = {
    "sqlite": [
        f"CREATE TRIGGER IF NOT EXISTS trail_no_{name} BEFORE {change} "
        f"BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
        for name, change in SQLITE.items()
    ],
    "postgresql": [
        "CREATE OR REPLACE FUNCTION trail_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{REFUSAL}'; END $$",
        "CREATE OR REPLACE TRIGGER trail_no_change BEFORE UPDATE OR DELETE OR TRUNCATE "
        "ON trail_event FOR EACH STATEMENT EXECUTE FUNCTION trail_refuse()",
    ],
}


def install(using: str, **_: Any) -> None:
    """After every migration, since SQLite drops a table's triggers when it alters the table."""
    connection = connections[using]
    if "trail_event" in connection.introspection.table_names():
        with connection.cursor() as cursor:
            for statement in STATEMENTS[connection.vendor]:
                cursor.execute(statement)
