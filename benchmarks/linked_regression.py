"""Bias, squared error and coverage of each estimator, on the links that the product exports.

    python benchmarks/linked_regression.py [FOLDER ...] [--runs 2] [--repeats 8]

A folder holds a.csv, b.csv and truth.csv. Without one, people are generated. Each linkage is run
with the default settings; x and y are then made up afresh for each repeat, with a slope of 1.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

from linkage_core import Run, analysis, link, synthetic
from linkage_core.synthetic import Generated

GENERATED = {
    "all fields": (
        4,
        ["given_name", "surname", "sex", "birth_date", "address", "town", "postcode"],
    ),
    "names, sex, town": (2, ["given_name", "surname", "sex", "town"]),
    "names": (1, ["given_name", "surname"]),
}
OUTCOMES = ("normal", "shared", "weak", "skewed", "binary", "adjusted")
"""Normal noise with sd 0.5; the same with half of x's variance tied to a linking column; sd 2;
lognormal noise; y of 0 or 1; and a second predictor, from the file of y, that goes with x."""
RECORDS, AUDIT = 2_000, 300


def cases(folders: list[Path], runs: int) -> Iterator[tuple[str, Generated]]:
    for folder in folders:
        tables = (pd.read_csv(folder / f"{n}.csv", dtype=str) for n in ("a", "b", "truth"))
        yield folder.name, Generated(*tables)
    for name, (noise, columns) in {} if folders else GENERATED.items():
        for seed in range(runs):
            files = synthetic.two_files(RECORDS, noise=noise, seed=seed)
            yield name, Generated(files.a[["id", *columns]], files.b[["id", *columns]], files.truth)


def with_variables(
    files: Generated, kind: str, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    shared = 0.5 * (kind == "shared")
    values, distinct = pd.factorize(pd.concat([files.a.iloc[:, 1], files.b.iloc[:, 1]]))
    x = shared**0.5 * rng.normal(size=len(distinct) + 1)[values]
    x += (1 - shared) ** 0.5 * rng.normal(size=len(x))
    x = ndtr(x) if kind == "binary" else x
    of_a = pd.Series(x[: len(files.a)], files.a["id"])
    of_b = pd.Series(x[len(files.a) :], files.b["id"])
    of_b[files.truth["id_b"]] = of_a[files.truth["id_a"]].to_numpy()
    noise, z = rng.normal(size=len(of_b)), of_b + rng.normal(size=len(of_b))
    y = {
        "adjusted": of_b + z / 2 + noise / 2,
        "weak": of_b + 2 * noise,
        "skewed": of_b + 0.4 * np.exp(noise),
        "binary": 1.0 * (of_b > ndtr(noise)),
    }.get(kind, of_b + 0.5 * noise)
    return of_a.reset_index(name="x"), pd.DataFrame({"y": y, "z": z}).reset_index()


def judged(pairs: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    found = pairs.merge(truth, "left", ["id_a", "id_b"], indicator=True)["_merge"] == "both"
    return pairs.assign(verdict=np.where(found, "match", "non_match"))


def trials(run: Run, files: Generated, repeats: int, seed: int) -> Iterator[dict[str, object]]:
    rng = np.random.default_rng(seed)
    size = len(files.a) * len(files.b) / len(files.truth)
    for repeat in range(repeats):
        audit = judged(run.audit_sample(AUDIT, repeat), files.truth)
        for source, given in (("model", None), ("audit", audit)):
            for kind in OUTCOMES:
                a, b = with_variables(files, kind, rng)
                named = ["x", "z"] if kind == "adjusted" else ["x"]
                fit = analysis.regress(run, a, b, "y", named, audit=given, draws=10, seed=repeat)
                for slope in fit.coefficients:
                    if slope.term == "x":
                        about = {"of": kind, "method": slope.method}
                        yield {"source": source, **about, **scored(slope, 1)}
            found = analysis.population_size(run, audit=given)
            for method in ("naive", "corrected"):
                about = {"of": "population", "method": method}
                yield {"source": source, **about, **scored(getattr(found, method).size, size)}


def scored(found: object, truth: float) -> dict[str, float]:
    estimate, low, high = (getattr(found, name) / truth for name in ("estimate", "low", "high"))
    error = estimate - 1
    return {"bias": error, "rmse": error**2, "coverage": low <= 1 <= high, "width": high - low}


def summary(table: pd.DataFrame, *by: str) -> pd.DataFrame:
    means = table.groupby([*by, "method"]).mean(numeric_only=True)
    return means.assign(rmse=means["rmse"] ** 0.5).round(3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=8)
    options = parser.parse_args()
    rows = []
    for seed, (name, files) in enumerate(cases(options.folders, options.runs)):
        run = link(files.a, files.b, cardinality="one-to-one")
        links = judged(run.links(), files.truth)
        false, expected = (links["verdict"] != "match").mean(), 1 - links["probability"].mean()
        print(f"{name}: {len(links):,} links, {false:.1%} false, {expected:.1%} by the model")
        rows += [{"files": name, **row} for row in trials(run, files, options.repeats, seed)]
    table = pd.DataFrame(rows)
    slopes = table.query("of != 'population'")
    print(summary(table.query("of == 'population'"), "files", "source").to_string())
    print(summary(slopes, "files", "source").to_string())
    print(summary(slopes, "files", "of", "source")["rmse"].unstack().to_string())


if __name__ == "__main__":
    main()
