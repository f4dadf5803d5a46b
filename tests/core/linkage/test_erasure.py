"""An erased record leaves no value behind, and does not come back."""

import pandas as pd
import pytest

from linkage_core import InputError, Spec, synthetic
from linkage_core.base.messages import Message
from linkage_core.reading import read_dataset
from linkage_core.spec import FileSpec
from tests.support.registers import registry_of, stored_again, stored_forms
from tests.support.scoring import answered, pair_set

MARKED = {
    "id": "idqxjzv",
    "given_name": "Givenqxjzv",
    "surname": "Surnameqxjzv",
    "birth_date": "1871-02-31",
    "address": "7 Addressqxjzv Road",
    "sex": "Sexqxjzv",
}
MARKS = [b"qxjzv", b"1871-02-31", b"18710231"]
RULE = {"name": "same", "action": "review", "conditions": [{"a": "surname", "test": "differs"}]}


def holding_marks(registry):
    """The stored forms that hold any of the marks."""
    files = stored_forms(registry)
    contents = {name: file.getvalue() for name, file in files.items()}
    for at in range(len(registry.datasets)):
        contents[at] += pd.read_parquet(files[at]).to_csv().encode()
    contents["spec"] = registry.run.spec.to_toml().encode()
    contents["fields"] = "".join(x.values.to_csv() for x in registry.run.fields().values()).encode()
    return {name for name, content in contents.items() if any(x in content.lower() for x in MARKS)}


@pytest.fixture(scope="module")
def files():
    made = synthetic.two_files(400)
    made.b.loc[9, list(MARKED)] = list(MARKED.values())
    return made


@pytest.fixture(scope="module")
def stored(files):
    spec = registry_of(files.a, files.b).run.spec.to_dict() | {"rules": [RULE]}
    next(x for x in spec["fields"] if x["name"] == "sex")["missing"] = [MARKED["sex"]]
    return registry_of(files.a, files.b, spec=Spec.from_dict(spec))


def test_no_stored_form_holds_an_erased_value(stored, files):
    assert any("1871-02-31" in note for note in stored.run.notes)
    assert holding_marks(stored) == {"fit", "plan", "entities", "index", "spec", "fields", 1}
    verdict = pd.DataFrame({"id_a": files.a["id"][:1], "id_b": MARKED["id"], "verdict": "match"})
    erased = stored.refit(verdict).erase("b", [MARKED["id"]])
    assert holding_marks(erased) == set()
    assert holding_marks(stored_again(erased).refit(verdict).relink()) == set()
    assert pair_set(erased.run.links()) == {
        pair for pair in pair_set(stored.refit(verdict[:0]).run.links()) if MARKED["id"] not in pair
    }


def test_nor_does_any_hold_a_value_that_was_corrected_before_the_erasure(files):
    corrected = files.b[9:10].assign(surname="Smith", birth_date="1971-02-03")
    registry = registry_of(files.a, files.b).add(corrected, "b", mode="update")
    assert holding_marks(registry.erase("b", [MARKED["id"]])) == set()


def test_a_value_that_another_record_has_stays(stored, files):
    registry = stored.add(files.b[9:10].assign(id="twin"), "b").erase("b", [MARKED["id"]])
    assert registry.run.notes == stored.run.notes and registry.run.spec == stored.run.spec
    assert registry.search({"surname": MARKED["surname"]})["id"].tolist() == ["twin"]


def test_an_unread_copy_of_the_record_goes_too(files, tmp_path):
    line = f"{MARKED['id']},{MARKED['surname']},,,,,,,,too,long\n"
    (path := tmp_path / "b.csv").write_text(files.b.to_csv(index=False) + line + "x,,,,,,,,,y,z\n")
    b = read_dataset(path, settings=FileSpec(skip_bad_rows=True))
    erased = registry_of(files.a, b).erase("b", [MARKED["id"]])
    assert [row.text.strip() for row in erased.datasets[1].bad_rows] == ["…", "x,,,,,,,,,y,z"]


def test_a_later_extract_cannot_bring_an_erased_record_back(stored, files):
    erased = stored_again(stored.erase("b", MARKED["id"])).relink()
    for mode in ("update", "replace"):
        after = erased.add(files.b, "b", mode=mode)
        assert after.changes.withheld == 1 and holding_marks(after) == set()
        assert after.changes.notes == [Message("batch_has_erased", batch="The batch", count=1)]
    with pytest.raises(InputError, match="has been erased"):
        erased.add(files.b[9:10], "b")
    with pytest.raises(InputError, match="never an erasure"):
        erased.back_to(stored)
    deleted = stored.add(files.b[9:10], "b", mode="delete")
    assert deleted.add(files.b, "b").changes.records == 1
    assert deleted.erase("b", MARKED["id"]).add(files.b, "b", mode="replace").changes.withheld == 1


def test_an_id_that_the_source_never_had_is_refused_or_barred(stored, files):
    with pytest.raises(InputError, match='never had the id "later"'):
        stored.erase("b", [MARKED["id"], "later"])
    barred = stored.erase("b", ["later"], absent_too=True)
    assert barred.add(files.b[:1].assign(id="later"), "b", mode="update").changes.withheld == 1


def test_an_audit_verdict_on_an_erased_record_is_passed_over(stored, files):
    links = stored.run.links()[:3]
    audit = answered(links, files.truth).assign(verdict="non_match")
    audited = type(stored).of(stored.run.with_audit(audit), files.a, files.b)
    erased = audited.erase("b", links["id_b"][:1])
    for run in (erased.run, erased.run.with_audit(audit)):
        assert pair_set(run.roster.pairs(run.audit_tally.keys)) == pair_set(links[1:])
        assert not pair_set(run.links()) & pair_set(links)
