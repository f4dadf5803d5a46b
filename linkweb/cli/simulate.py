from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linkweb.cli.common import INPUT, OUTPUT, progress_bar
from linkweb.cli.places import SOURCE, Place

if TYPE_CHECKING:
    import pandas as pd

SHARE = click.FloatRange(0, 1)


@click.command()
@click.argument("a", type=SOURCE)
@click.argument("b", type=SOURCE, required=False)
@click.option("--truth", type=SOURCE, required=True, help="Every match, as id_a and id_b.")
@click.option(
    "--plot", type=OUTPUT, default="simulation.svg", show_default=True, help="SVG or PNG."
)
@click.option("--budget", type=click.IntRange(1), default=500, show_default=True, help="Verdicts.")
@click.option("--error-rate", type=SHARE, default=0.0, help="The share of verdicts that are wrong.")
@click.option("--unsure-rate", type=SHARE, default=0.0, help="The share that are unsure.")
@click.option("--id", "id_column", help='Default: a column headed "id", or else row numbers.')
@click.option("--cardinality", help="one-to-one, many-to-one, one-to-many or many-to-many.")
@click.option("--spec", type=INPUT, help="A TOML spec, which may also set the review's rules.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def simulate(
    a: Place,
    b: "Place | None",
    truth: Place,
    plot: Path,
    budget: int,
    error_rate: float,
    unsure_rate: float,
    **options: Any,
) -> None:
    """Replay the review against a truth file, and plot errors against verdicts.

    The figures of each round are printed as CSV.
    """
    import linkage_core
    from linkage_core.base.progress import part
    from linkage_core.reading import read_table

    if plot.suffix.lower() not in (".svg", ".png") or not plot.resolve().parent.is_dir():
        raise click.BadParameter(
            "Name an .svg or .png file in a folder that exists.", param_hint="--plot"
        )
    with progress_bar() as progress:
        matches = read_table(truth)
        rounds = linkage_core.simulate(
            linkage_core.link(a, b, progress=part(progress, 0, 0.3), **options),
            matches,
            verdicts=budget,
            error_rate=error_rate,
            unsure_rate=unsure_rate,
            seed=options["seed"],
            progress=part(progress, 0.3, 1),
        )
    clerk = f"A clerk who is wrong on {error_rate:.1%} of pairs and unsure on {unsure_rate:.1%}"
    plot.write_bytes(_draw(rounds, clerk, plot.suffix.lower()))
    click.echo(rounds.to_csv(index=False, float_format="%.4f"), nl=False)
    click.echo(f"The plot is in {plot}", err=True)


def _draw(rounds: "pd.DataFrame", subtitle: str, suffix: str) -> bytes:
    import vl_convert

    errors = rounds[["verdicts"]].assign(**{
        "All errors": rounds["false_links"] + rounds["missed_matches"],
        "False links": rounds["false_links"],
        "Missed matches": rounds["missed_matches"],
    })  # fmt: skip
    series = {"field": "variable", "title": "Errors"}
    chart = {
        "title": {"text": "Errors left after review", "subtitle": subtitle, "anchor": "start"},
        "width": 560,
        "height": 300,
        "data": {"values": errors.melt("verdicts").to_dict("records")},
        "mark": {"type": "line", "point": True},
        "encoding": {
            "x": {"field": "verdicts", "type": "quantitative", "title": "Verdicts"},
            "y": {"field": "value", "type": "quantitative", "title": "Pairs"},
            "color": series | {"scale": {"range": ["#1c2227", "#c97a00", "#17608f"]}},
            "shape": series,
        },
    }
    if suffix == ".png":
        return vl_convert.vegalite_to_png(chart, scale=2)
    return vl_convert.vegalite_to_svg(chart).encode()


COMMANDS = [simulate]
