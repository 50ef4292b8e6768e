from stages.refer.language.words import Word


def in_english(typed: list[str], own: set[str]) -> list[Word] | None:
    return None
