"""`rmot count` and `rmot measure`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import rmot
from rmot_cli import options
from rmot_cli.terminal import print_table

if TYPE_CHECKING:
    import pyarrow as pa

_OPTIONAL = ("label", "class", "clock", "camera", "footage", "mean_speed_kmh", "p85_speed_kmh")


def count(
    input: options.Surveyed,
    lines: Annotated[
        list[str] | None,
        Option("--line", help="A line to count at: NAME=X1,Y1,X2,Y2, in pixels. Repeat for more."),
    ] = None,
    site: options.Site = None,
    by: Annotated[
        Literal["label", "class"] | None,
        Option(help="Count each label apart, or each class of traffic survey: car, van and so on."),
    ] = None,
    queries: options.Asked = None,
    per: Annotated[str | None, Option(help="Count in intervals, such as 30s, 15m or 1h.")] = None,
    out: options.TableOut = None,
    video: options.MovedVideo = None,
    force: options.Force = False,
) -> None:
    """Count crossings of lines, visits to zones, and movements from zone to zone."""
    given = options.keywords(locals(), "by")
    _print(rmot.count(**given, by_label=by == "label", by_class=by == "class", pictures=True))


def measure(
    input: options.Surveyed,
    queries: options.Asked = None,
    site: options.Site = None,
    draw: Annotated[bool, Option("--draw", help="Draw the paths and a heat map.")] = False,
    out: options.TableOut = None,
    video: options.MovedVideo = None,
    force: options.Force = False,
) -> None:
    """Measure each object's time in view, distance, speeds, time still and time in each zone."""
    table = rmot.measure(**options.keywords(locals()))
    shown = [name for name in table.column_names if table[name].null_count < max(len(table), 1)]
    shown = shown if input.is_dir() else shown[1:]
    print_table(shown, (row.values() for row in table.select(shown).to_pylist()))


def _print(table: "pa.Table") -> None:
    rows, extra = (
        table.to_pylist(),
        [n for n in _OPTIONAL if n in table.schema.names],
    )
    shared = ["query", "from", "to"]
    kinds = {
        "crossing": ["line", *shared, "direction", "count", *extra],
        "visit": ["zone", *shared, "count", "mean_dwell", "longest_dwell", *extra],
    }
    for event, columns in kinds.items():
        own = [row for row in rows if row.get("event", "crossing") == event]
        if own := [row for row in own if row["count"] or "class" not in row]:
            title = f"{event.capitalize()}s" if "event" in own[0] else None
            cells = ([row[name] for name in columns] for row in own)
            print_table(["sentence" if n == "query" else n for n in columns], cells, title)
    # One matrix for all of the time. The table that -o writes has each interval's.
    matrices: dict[tuple[Any, ...], dict[str, dict[str, int]]] = {}
    for row in (row for row in rows if row.get("event") == "movement"):
        key = tuple(filter(None, map(row.get, ("camera", "query", "label", "class"))))
        ends = matrices.setdefault(key, {}).setdefault(row["zone"], {})
        ends[row["to_zone"]] = ends.get(row["to_zone"], 0) + row["count"]
    for key, matrix in matrices.items():
        if len(matrices) == 1 or any(any(ends.values()) for ends in matrix.values()):
            cells = ([zone, *ends.values()] for zone, ends in matrix.items())
            print_table(["from \\ to", *matrix], cells, ", ".join(["Movements", *key]))
