"""Cameras' and webhooks' URLs. Any part but the host may be a secret, so no other is ever shown."""

import os
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from schemas.errors import UsageError
from schemas.hashing import hash_value

_VARIABLE = "env:"
_NAMED = re.compile(r"([\w-]+)=(?=\w+://|env:)")
_HOST = re.compile(r"(?P<host>[\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(?=\?|$)")


@dataclass(frozen=True)
class Address:
    name: str
    """The one given before `=`. Else the host's, with four letters that tell its streams apart."""
    url: str = field(repr=False)

    @classmethod
    def parse(cls, text: str, schemes: tuple[str, ...]) -> "Address":
        """`text` is `[NAME=]URL`, and `env:VARIABLE` may stand for the URL.

        >>> Address.parse("gate=rtsp://admin:p@ss#word@10.0.0.5/main", ("rtsp",))
        Address(name='gate')
        """
        name, url = _split_name(text)
        if (variable := variable_of(text)) and not (url := os.environ.get(variable, "")):
            raise UsageError("The variable after env: is not set. Put the URL in it.")
        scheme, _, rest = url.strip().partition("://")
        authority, slash, path = rest.partition("/")
        login, at, place = authority.rpartition("@")
        is_camera, host = "rtsp" in schemes, _HOST.match(place)
        # After a slash, an @ may end a password that has a slash, and the "host" be part of that.
        if scheme.lower() not in schemes or not host or (is_camera and "@" in path):
            raise UsageError(
                f"That URL cannot be used. Write it as {schemes[0]}://USER:PASSWORD@HOST/PATH, "
                "with %2F for a / in the password, and %40 for an @ in the path."
            )
        login = ":".join(quote(unquote(part), "") for part in login.split(":", 1))
        stream = re.sub(r"(?i)(pass\w*|pwd|token|auth)=[^&/]*", "", f"{place}/{path}")
        # Digits would be taken for a counter, when videos are sorted into cameras.
        letters = "".join(chr(ord("k") + int(digit, 16)) for digit in hash_value(stream)[:4])
        name = name or re.sub(r"[^\w.-]", "", host["host"]) + f"-{letters}" * is_camera
        return cls(name, f"{scheme.lower()}://{login}{at}{place}{slash}{path}")


def is_address(text: str) -> bool:
    return "://" in text or bool(variable_of(text))


def variable_of(text: str) -> str | None:
    """The environment variable that holds an address's URL, if one does."""
    url = _split_name(text)[1]
    return url.removeprefix(_VARIABLE) if url.startswith(_VARIABLE) else None


def hide_from_process_list(texts: Iterable[str]) -> None:
    """If this process's command line has one of these URLs, start it again with that in a variable.

    Any user may read a command line. Only its own user may read its environment.
    """
    arguments, environment = sys.orig_argv, dict(os.environ)
    for number, url in enumerate(_split_name(text)[1] for text in texts if "://" in text):
        environment[variable := f"RMOT_URL_{number}"] = url
        # It is a whole argument, or follows `NAME=` or `--webhook=`.
        pattern = re.compile(rf"^([\w-]+=)?{re.escape(url)}$")
        arguments = [pattern.sub(rf"\g<1>{_VARIABLE}{variable}", each) for each in arguments]
    if arguments != sys.orig_argv and os.name == "posix":
        os.execve(sys.executable, [sys.executable, *arguments[1:]], environment)


def _split_name(text: str) -> tuple[str | None, str]:
    named = _NAMED.match(text)
    return (named[1], text[named.end() :]) if named else (None, text)
