"""Rewriting that needs characters, or moves words about. `paraphrases` swaps whole words."""

import re

_BEFORE_AN_HOUR = r"(\b(?:after|before|until|till|since|between|from|by|past|and|to|than) )"
_UNIT = r"(?:s\b|sec|m\b|min|met|mp|k[mp])"
_HOURS = r"1[0-2]|[1-9]|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_LEFT_AS_A_VERB = r"left\b(?! (?:of|hand|side|lane))"
_BEFORE_A_SIDE = (
    r"the|to|on|far|top|bottom|upper|lower|left|and|or|my|our|his|her|its|their"
    r"|(?:turn|veer|steer|bear|swerv|go|mov|head|look|fac|driv|walk|run)\w*|went|ran"
)
_STRESSED = r"(?:under|underneath|before|up to|on top|at the|in the (?:middle|cent\w+))\b"
"""Before these, "right" is no side, unless it follows one of the words above. "Right after" keeps
its "right", which the timeline reads as a limit of time."""
_DONE = r"\w\w+ed|gone|left|come|got|sat|stood|held|worn|thrown|fallen|\w*taken|ridden|driven|eaten"
_GARMENT, _WEARER = "shirt|jacket|coat|hat|dress", "(?:wo)?man|guy|lady|person|kid|child|boy|girl"
_LEADS_ON = (
    r"(?:after|under|over|near|enters?|in|on|at|and|or|but|who|that|with|for|before|\w+ing)\b"
)
"""Words that follow an adjective and are not its noun."""
_ANYONE = rf"{_WEARER}|people|(?!{_LEADS_ON})\w+ers?"
_GEAR = "helmet|hat|mask|vest|glove|shoe"
_AROUND = (
    r"(?:(?:nearby|around|close by)(?! (?:the|an?|it|his|her)\b)|(?:near|next to|beside) it)\b"
)
_SETS_OFF = r"(?:move|reverse)[sd]?\b|(?:turn|pull|back|roll)(?:s|ed)? (?:left|right|out|up|back)\b"
"""What a parked car does only later."""
_REWRITES = [
    (r"\x1b\[[0-9;]*m", ""),  # A terminal's colour codes.
    ("[\u2018\u2019`\u00b4]", "'"),
    ("[\u2010\u2011]", "-"),
    ("_", " "),
    (r"^[\s\"“(]+|(?<![\s\"”).!?])[\s\"”).!?]+$", ""),
    ("、", ","),
    (r"km/hr?\b", " kph"),
    (r"(?<![a-z])m/s\b", " mps"),
    (r"\bw/o\b", "without"),
    (r"\bw/", "with "),
    (r"\band/or\b|/", " or "),
    (r"(?<![a-z])([ap])\.m\b", r"\1m"),
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (r"\b(\d\d?)\.([0-5]\d)\.([0-5]\d)\b", r"\1:\2:\3"),
    (r"\b(\d\d?)(?:h|\.(?=\d\d ?[ap]m))([0-5]\d)", r"\1:\2"),
    (rf"{_BEFORE_AN_HOUR}([01]\d|2[0-3])\.?([0-5]\d)\b(?! ?{_UNIT})", r"\1\2:\3"),
    (
        rf"(\b(?:after|before|until|till|since) (?:{_HOURS}))(?=\W*$|,| (?:and|but|who)\b)",
        r"\1 o'clock",
    ),
    (
        r"\b(between|from) (\d\d?)\.([0-5]\d)(?= (?:and|to) .*(?:[ap]m|night|morning|evening))",
        r"\1 \2:\3",
    ),
    (r"\b(?:(?:a|one) )?minute[ -]and[ -]a[ -]half\b", "90 seconds"),
    (r"(?<!a )\bhalf[ -]minute\b", "30 seconds"),
    (r"(?<=ty)-(?=one|two|three|four|five|six|seven|eight|nine)", " "),
    (r"^(?:leaving )?([\w ]+) (?:aside|excluded),", r"except \1,"),
    (r"^leaving ([\w ]+) out,", r"except \1,"),
    (r"^\s*\d\d?[.)] ", ""),  # The number of an item in a list.
    (r"(?<=\w)[:?!.] (?=\w)", "; "),
    (r"(?<=[\dsh])\+", " plus "),
    (r"->|→", " to "),
    (r">=?(?= ?\d)", " over "),
    (r"<=?(?= ?\d)", " under "),
    (r"(?<=\d)x\b", " x"),
    (
        r"\b(s|sec|seconds?|mins?|minutes?) in(?=\W*$|,| (?:and|but|who|which)\b)",
        r"\1 into the video",
    ),
    (rf"\bhave {_LEFT_AS_A_VERB}", "leave"),
    (rf"\b(?:has|had) {_LEFT_AS_A_VERB}", "leaves"),
    (rf"\b(who|that|which|never|then|just) {_LEFT_AS_A_VERB}", r"\1 leaves"),
    (rf"\b(?!(?:{_BEFORE_A_SIDE})\b)(\w+) right (?={_STRESSED})", r"\1 "),
    (
        r"\b((?:walk|run|ran|driv|drove|rid|rode)\w*) right (?=past|by|through|up to|in front)",
        r"\1 ",
    ),
    (r"\b(left|right|top|bottom|front)[ -]most\b", r"\1most"),
    (r"\bcutting (?=(?:diagonally |straight )?across (?:the|an?)\b)", "going "),
    (r"\bcuts (?=(?:diagonally |straight )?across (?:the|an?)\b)", "goes "),
    (r"\bcross legged\b", "cross-legged"),
    (r"(?:#|\bno\b[.;]? ?)(?=\d{1,3}(?:\W*$|,| (?:in|on|and|or|who|with)\b))", "number "),
    (r"\b(?:number|route) (\d{1,3}) (bus|tram|car|player)\b", r"\2 number \1"),
    (r"\bnumber (\d\d?) (?:shirt|jersey)\b", r"player number \1"),
    (r"\b(?:wearing|with) (\d\d?)(?:\W*$| on (?:the|his|her) (?:front|back|side))", r"number \1"),
    (r"\bloiterers?\b", "people loitering"),
    (r"(?<=\d)-(?=sec|min|hour)", " "),
    (r"(?<=\d)\s*[-–]\s*(?=\d)", " to "),
    (r"(?<=\d)(?=(?:s|secs?|seconds?|mins?|minutes?|h|hrs?|[ap]m|[km]ph|kmh|m|km)\b)", " "),
    (r"\b(?:with|has|have) neither (?=an? |\w+ nor)(?!\w+ed )(.+?) nor\b", r"without \1 or"),
    (r"\b(carrying|holding) neither (.+?) nor\b", r"not \1 \2 or"),
    (r"\b(with|carrying|holding)( [\w ]+? but) (?:not|no)(?= (?:an? \w+|\w+s)$)", r"\1\2 without"),
    (r"\bun(helmet|mask)ed\b", r"\1less"),
    (rf"\b(helmet|hat|mask|shoe|glove|rider|driver)less( (?!{_LEADS_ON})\w+)?", r"\2 without a \1"),
    (r"\b(?:can't|cannot|won't|neither)\b", "not"),
    (r"\bnor\b", "and not"),
    (r"\b(is|are|was|were|do|does|did|has|have)n'?t\b", r"\1 not"),
    (r"\b(not (?:moved|budged)) in (?=an? |over |\d)", r"\1 for "),
    (r"\b(?:has|have|had) not got\b", "does not have"),
    (r"\b(?:has|have|had) not\b", "does not"),
    (rf"\b(with (?:nobody|no[ -]\w+)|without (?:an?y? )?\w+) {_AROUND}", r"\1"),
    (r"\b(with (?:nobody|no[ -]one)) riding (?:it|them)\b", r"\1 on it"),
    (r"\bwith (?:nobody|no[ -]one)\b(?: \w+ing (?:it|them)\b)?", "without someone"),
    (r"\b(carrying|holding) nothing\b", r"not \1 something"),
    (r"\b(?:was|were) (\w+ing[\w ]*?),? (?:but|and) (?:is |are )?now ", r"is \1 then "),
    (r"\bempty[ -]handed\b", "not carrying something"),
    (r"^(?:an? |any )?(person|(?:wo)?man|worker|player) down\W*$", r"\1 lying down"),
    (r"\bin possession\W*$", "with the ball"),
    (r"\b((?:first|last) \w+) out\W*$", r"\1 to leave"),
    (r"\b((?:first|last) \w+) in\W*$", r"\1 to enter"),
    (r"\b(?:minus|without|bar)(?= the [\w -]+ ones?\b)", "except"),
    (r"\bwhat (?:looks like|(?:appears|seems) to be) (?=an? )", ""),
    (r"(?<=\w) (?:you|i|we) can see(?= \w)", " that is"),
    (r"\b(left|right)-(?:moving|bound) (\w+)", r"\2 moving \1"),
    (rf"(^|\bthe |\ban? )(?!top )(\w+)[ -]({_GARMENT})(?:t?ed)? ({_WEARER})\b", r"\1\4 in \2 \3"),
    (r"[,;] (?:his|her|their|its) (?=\w+ (?:is|are)\b)", " whose "),
    (r"^(?:among|(?:out )?of)(?: all)? the ([\w ]+), the (\w+)(?: one)?$", r"the \2 of the \1"),
    (r"^(how many (?:\w+(?: \w+)?|.* (?:are|were) there)) (?:in total|altogether)$", r"\1"),
    (r"^not (?:only|just) ([\w -]+?),? but(?: also)?\b", r"\1 and"),
    (rf"\b(\w+)-(carrying|holding|wearing) ({_ANYONE})\b", r"\3 \2 a \1"),
    (rf"\bmissing (?:an?|his|her|their)(?= (?:\w+ )?(?:{_GEAR})s?\b)", "without a"),
    (rf"\bno[ -]({_GEAR}) ({_ANYONE})\b", r"\2 without a \1"),
    (r"\bwhose (\w+) (?:is|are) missing\b", r"without \1"),
    (r"\bwith nothing\b", "without something"),
    (r"(?<=\w) (?:(?:that|which|whom?) )?(?:nobody|no[ -]one)(?= \w)", " that not someone"),
    (r"\b(with|on|in|of|to|by|has|\w+ing) it ?' ?s\b", r"\1 its"),
    (r"\b(what|where|who|that|there|s?he)s\b", r"\1 's"),
    (r"\b((?:wo)?m[ae]n|someone|children)s\b", r"\1 's"),
    (r"(?<=\w) ?' ?(s|re|m|d|ll|ve)\b", r" '\1"),
    (r"^([^']*s)'(?= \w[^']*$)", r"\1 's"),
    (r"^\W*(?:has|have) ((?:the|an?|my|our) [\w -]+?) been\b", r"\1 that is"),
    (
        rf"^\W*(?:has|have) ((?:the|an?|any|my|our) [\w -]+?) (?=(?:{_DONE})\b)",
        r"\1 that has ",
    ),
    (r"^\W*(?:has|have) (?=any|some)", ""),
    (
        rf"\b(parked|stationary|waiting) ((?:\w+ ){{1,2}})(that|which) (?:has )?(?={_SETS_OFF})",
        r"\2\3 is \1 then ",
    ),
    (r"^\W*no [\w -]+, (?=only|just)", ""),
    (r"\b(who|what) 's got\b", r"\1 has"),
    (r"\b((?:get|got|stand|stood)\w*) back up\b", r"\1 up"),
    (r"(?<!the )(?<!a )\bhalf[ -](?=hidden|blocked|covered|obscured)", "partly "),
    (r"\b(\w+most|first|second|last|hand) till(s?)\b", r"\1 cash register\2"),
    (r"\bhair(?= (?:wo)?m[ae]n\b| girl| boy| child| lad| guy| kid| person| baby)", "haired"),
    (r"\b(push|pull|press|sit|chin) ups\b", r"\1-ups"),
    (r"(?<!his )(?<!her )(?<!its )\bface down\b", "face-down"),
    (r"\bt[ -]?shirt", "t-shirt"),
    (
        r"\b(upside(?= down)|inside(?= out(?! of))|hi(?:gh)?(?= vi[sz]\b)) ",
        r"\1-",
    ),
]


def rewrite(text: str) -> str:
    """The text is in lower case.

    >>> rewrite("the bag-carrying man w/o a hat")
    'the man carrying a bag without a hat'
    """
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text
