"""Columns among more than two sources, each of which writes the same people in its own way."""

from itertools import permutations

import pytest

from linkage_core import InputError, Registry, Spec, link, read_dataset, synthetic
from linkage_core.planning.completion import complete_spec
from linkage_core.planning.fields import plan_fields
from linkage_core.spec import LACKING, FieldSpec, SourceColumns
from tests.support.scoring import f1

MADE = synthetic.many_files([500, 450, 400, 350], noise=0.5, seed=3)


def with_full_name(file):
    whole = (file["given_name"] + " " + file["surname"]).str.strip()
    return file.assign(who=whole).drop(columns=["given_name", "surname"])


def with_date_parts(file):
    born = file["birth_date"].str
    return file.assign(y=born[:4], m=born[5:7], d=born[8:]).drop(columns="birth_date")


def reshaped():
    a, b, c, d = MADE.files
    b = with_full_name(b).replace({"sex": {"F": "2", "M": "1"}})
    c = with_date_parts(c).rename(columns={"surname": "x", "town": "place"})
    return [a.drop(columns="postcode"), b, c[c.columns[::-1]], with_date_parts(with_full_name(d))]


def datasets(files):
    return [read_dataset(file, name=f"file {at}") for at, file in enumerate(files)]


def planned(files):
    return {field.name: field for field in plan_fields(datasets(files))[0]}


def held(field, sources=4):
    return [(*own.columns, *filter(None, [own.part])) for own in field.by_source(sources)]


def test_each_field_finds_its_columns_in_every_source_that_has_them():
    fields = planned(reshaped())
    assert fields.keys() == {*MADE.files[0].columns} - {"id"}
    assert held(fields["surname"]) == [
        ("surname",),
        ("who", "last word"),
        ("x",),
        ("who", "last word"),
    ]
    assert held(fields["birth_date"]) == [("birth_date",)] * 2 + [("y", "m", "d")] * 2
    assert held(fields["postcode"]) == [()] + [("postcode",)] * 3
    assert [dict(own.recode) for own in fields["sex"].by_source(4)] == [
        {},
        {"1": "m", "2": "f"},
        {},
        {},
    ]


def test_the_pairing_is_the_same_in_any_order():
    files = reshaped()
    expected = {name: field.by_source(4) for name, field in planned(files).items()}
    for order in list(permutations(range(4)))[5::6]:
        fields = planned([files[at] for at in order])
        assert {
            x: tuple(f.of(order.index(at)) for at in range(4)) for x, f in fields.items()
        } == expected


def test_reshaped_files_are_linked_as_well_as_plain_ones_and_take_batches():
    a, *others = reshaped()
    registry = Registry.of(link(a[:400], *others), a[:400], *others).add(a[400:], "a")
    assert f1(registry.run.links(), MADE.truth) > f1(link(*MADE.files).links(), MADE.truth) - 0.01
    found = registry.search(a.iloc[0].to_dict())
    assert a["id"].iloc[0] in set(found[found["probability"] > 0.5]["id"])


def test_a_column_that_is_empty_in_one_source_serves_the_others():
    a, b, c, _ = MADE.files
    assert "town" in planned([a, b.assign(town=""), c])
    assert "town" not in planned([a, b.assign(town=""), c.drop(columns="town")])


def test_a_later_source_s_ages_are_shifted_and_its_earlier_names_are_alternatives():
    files = [
        file.assign(
            age=(year - file["birth_date"].str[:4].replace("", "1970").astype(int)).astype(str)
        )
        for file, year in zip(MADE.files, (2030, 2030, 2040), strict=False)
    ]
    files[2]["maiden_name"] = files[2]["surname"].to_numpy()[::-1]
    fields = {x.name: x for x in complete_spec(datasets(files), Spec()).spec.fields}
    assert [own.shift for own in fields["age"].by_source(3)] == [0, 0, -10]
    assert [own.also for own in fields["surname"].by_source(3)] == [(), (), ("maiden_name",)]


def test_a_source_that_the_spec_does_not_mention_is_paired_with_its_fields():
    a, b, c, _ = reshaped()
    first = with_full_name(a)
    spec = Spec(fields=tuple(planned([first, b]).values()))
    fields = {x.name: x for x in complete_spec(datasets([first, b, c]), spec).spec.fields}
    assert [fields[name].columns(2) for name in ("who", "birth_date", "town")] == [
        ("given_name", "x"),
        ("y", "m", "d"),
        ("place",),
    ]


def test_a_source_with_nothing_to_compare_is_refused():
    a, b, c, _ = MADE.files
    with pytest.raises(InputError, match="file 2 has no column for any of"):
        planned([a, b, c[["id"]].assign(colour=["red", "blue"] * 200)])


def test_any_columns_for_each_source_are_read_back_from_a_spec():
    ways = [
        LACKING,
        SourceColumns(("x",)),
        SourceColumns(("y", "z"), "last word", ("w",)),
        SourceColumns(("x",), recode=(("1", "m"),), shift=3),
    ]
    for chosen in permutations(ways * 2, 3):
        if any(own.columns for own in chosen):
            spec = Spec(fields=(FieldSpec("f", "name", ("q",)).with_sources(chosen),))
            assert Spec.from_toml(spec.to_toml()).fields[0].by_source(3) == chosen


def test_a_misspelled_header_still_names_a_coordinate():
    files = [
        file.assign(lattitude=[f"{n / 9:.3f}" for n in file.index], longtitude="7.125")
        for file in MADE.files[:3]
    ]
    assert planned(files)["lattitude and longtitude"].kind == "coordinates"
