"""What a sentence asks for, as a typed tree that prints and serialises.

A `Subject` selects tracks. Every other node is a condition, which holds for some of a track's time.
Text that goes to a model that sees pixels is English, and otherwise as it was written.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Literal, TypeAlias, TypeVar

from schemas.errors import UsageError
from stages.language import json_form

Hue: TypeAlias = Literal[
    "black", "white", "grey", "silver", "red", "orange", "yellow", "green", "blue", "purple",
    "pink", "brown", "light", "dark",
]  # fmt: skip
Where: TypeAlias = Literal[
    "left", "right", "centre", "ahead", "top", "bottom", "near", "far",
    "left edge", "right edge", "top edge", "bottom edge", "edge", "corner",
    "top left", "top right", "bottom left", "bottom right",
]  # fmt: skip
How: TypeAlias = Literal[
    "moving", "still", "fast", "slow", "faster", "slower",
    "leftward", "rightward", "upward", "downward", "across", "towards", "away",
    "same way", "other way", "with the flow", "against the flow",
    "turning", "turning left", "turning right", "turning back", "reversing",
    "slowing", "speeding up", "stopping", "starting", "up and down", "back and forth",
    "rising", "sinking",
    "entering", "leaving", "hidden", "returning", "passed",
    "loitering", "unattended", "left behind",
]  # fmt: skip
Link: TypeAlias = Literal[
    "near", "far", "left", "right", "above", "below", "ahead", "behind", "between",
    "on", "in", "under", "holding", "held by", "part of",
    "nearest", "farthest", "larger", "smaller", "faster", "slower",
    "towards", "away", "same way", "other way", "following", "overtaking", "passing", "hidden by",
    "meeting", "getting in", "getting out", "leaving behind", "left by", "taking", "taken by",
    "before", "after", "while", "until",
]  # fmt: skip
Merit: TypeAlias = Literal[
    "nearest", "farthest", "largest", "smallest", "leftmost", "rightmost", "highest", "lowest",
    "fastest", "slowest", "first", "last", "longest stay", "shortest stay", "most often",
]  # fmt: skip


@dataclass(frozen=True)
class Subject:
    """The things of a kind that meet some conditions."""

    noun: str
    """Singular and lower case: "australian shepherd", "porsche". "thing" stands for any."""
    conditions: tuple["Condition", ...] = ()
    """All must hold."""
    number: Literal["one", "many", "any"] = "any"
    """"The dog", "his hat": one. "Dogs", "everyone": many. "A dog", "dog", "anyone": any."""
    caption: str = ""
    """The words about what one picture of it shows, as a caption: "a boy riding a bicycle"."""


@dataclass(frozen=True)
class Is:
    """It is also another subject: "vehicles that are not cars" is `Not(Is(car))`."""

    subject: Subject


@dataclass(frozen=True)
class Colour:
    """Of the thing itself; of a person, of their clothes."""

    hue: Hue


@dataclass(frozen=True)
class Size:
    """Beside others of its kind."""

    size: Literal["large", "small"]


@dataclass(frozen=True)
class Look:
    """Words that go before the noun: "fluffy", "turquoise", "hi-vis"."""

    words: str


@dataclass(frozen=True)
class Has:
    """Something worn, carried, or part of it. Its conditions are `Colour`s, `Look`s and logic."""

    thing: Subject
    how: Literal["wearing", "carrying", "with"]


@dataclass(frozen=True)
class Action:
    """What it does that pixels must show, as a participle phrase: "playing a guitar"."""

    words: str
    target: Subject | None = None
    """What the phrase acts on, if that may have a track of its own: the guitar."""


@dataclass(frozen=True)
class Setting:
    """Its surroundings, with the preposition: "on the grass"."""

    words: str


@dataclass(frozen=True)
class Place:
    """In the picture."""

    where: Where


@dataclass(frozen=True)
class Motion:
    """ "Faster", "slower", "same way" and "other way" are beside the camera's own motion."""

    how: How


@dataclass(frozen=True)
class Bearing:
    """Going this many degrees clockwise from north."""

    degrees: float


@dataclass(frozen=True)
class Speed:
    """In km/h."""

    least: float | None = None
    most: float | None = None


@dataclass(frozen=True)
class InZone:
    """At a zone or a line of the site. To enter is to be seen outside and then inside."""

    name: str
    how: Literal["in", "entering", "leaving", "crossing", "near", "towards", "away"] = "in"
    """For a line, the first four mean "crossing"."""


@dataclass(frozen=True)
class Relation:
    link: Link
    others: tuple[Subject, ...]
    """Any one will do; but "between" needs one on each side. "Before", "after" and "while" are
    about the time at which the other meets its conditions."""
    within: float | None = None
    """For "before" and "after", the most seconds between the two."""


@dataclass(frozen=True)
class Rank:
    """Among those that meet the subject's other conditions: "the second", "the three largest"."""

    by: Merit
    first: int = 1
    last: int = 1

    def __post_init__(self) -> None:
        if not 1 <= self.first <= self.last:
            raise ValueError("a Rank needs 1 <= first <= last")


@dataclass(frozen=True)
class Count:
    """One of a group this large, of those that meet the subject's other conditions."""

    least: int
    most: int | None
    together: bool
    """Whether they keep close to each other, or are only in view at one time."""


@dataclass(frozen=True)
class During:
    start: float | None = None
    end: float | None = None
    unit: Literal["seconds", "remaining", "share", "clock", "dial"] = "seconds"
    """Seconds into the video; seconds before its end; shares of its length ("at the start");
    seconds since midnight; or seconds since 12 o'clock, am or pm, whichever is nearer."""


@dataclass(frozen=True)
class For:
    """Holding without a break for so many seconds. With no condition, being in view."""

    condition: "Condition | None"
    least: float | None = None
    most: float | None = None
    total: bool = False
    """Whether separate spells are added up."""


@dataclass(frozen=True)
class Times:
    """Happening, or holding, on so many separate occasions."""

    condition: "Condition"
    least: int
    most: int | None = None


@dataclass(frozen=True)
class Always:
    """Holding for nearly all of the track's life: "stays on the left". "Never" is `Always(Not)`."""

    condition: "Condition"


@dataclass(frozen=True)
class Then:
    """One after another. It happens at the moment when the last step does."""

    steps: tuple["Condition", ...]
    within: float | None = None
    """The most seconds from one step to the next."""


@dataclass(frozen=True)
class Each:
    """Every part at some time, in any order."""

    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class And:
    """Every part at the same time."""

    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class Not:
    condition: "Condition"


@dataclass(frozen=True)
class Unjudged:
    """Words that nothing in rmot can judge. No track matches if its answer depends on them."""

    words: str
    reason: str


Condition: TypeAlias = (
    Is | Colour | Size | Look | Has | Action | Setting | Place | Motion | Bearing | Speed | InZone
    | Relation | Rank | Count | During | For | Times | Always | Then | Each | And | Or | Not
    | Unjudged
)  # fmt: skip


@dataclass(frozen=True)
class Query:
    """A track matches if any of the subjects selects it."""

    sentence: str
    subjects: tuple[Subject, ...]
    corrections: tuple[tuple[str, str], ...] = ()
    """Each word that was taken for a slip, and the word that was read."""

    @classmethod
    def from_json(cls, value: str | dict[str, Any]) -> "Query":
        """From JSON text, or from what that loads as. docs/query.schema.json is its schema."""
        try:
            return json_form.from_json(json.loads(value) if isinstance(value, str) else value, cls)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"The reading is not valid: {error}. Mend it.") from error

    def to_json(self) -> dict[str, Any]:
        return json_form.to_json(self)


_Node = TypeVar("_Node")


def rewritten(node: _Node, change: Callable[[Any], Any]) -> _Node:
    """With each node replaced by what `change` makes of it, from the leaves up."""
    if isinstance(node, tuple):
        return tuple(rewritten(part, change) for part in node)  # type: ignore[return-value]
    if not is_dataclass(node) or isinstance(node, type):
        return node
    parts = {field.name: rewritten(getattr(node, field.name), change) for field in fields(node)}
    return change(replace(node, **parts))


def walk(node: Query | Subject | Condition) -> Iterator[Query | Subject | Condition]:
    """A node and all below it, other objects included, each before its own parts."""
    yield node
    for field in fields(node):
        value: Any = getattr(node, field.name)
        for part in value if isinstance(value, tuple) else (value,):
            if hasattr(part, "__dataclass_fields__"):
                yield from walk(part)


def own_nodes(node: Condition) -> Iterator[Condition]:
    """A condition, and all under it that are about the same object."""
    yield node
    for part in operands(node):
        yield from own_nodes(part)


def operands(node: Condition) -> Sequence[Condition]:
    """The conditions directly under one, which are about the same object."""
    inner = getattr(node, "condition", None)
    return getattr(node, "parts", None) or getattr(node, "steps", None) or [inner] * bool(inner)
