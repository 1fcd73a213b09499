"""The one exception for input that cannot be used."""

from collections.abc import Iterator
from contextlib import contextmanager


class Refusal(ValueError):
    """Bad input. The message is one line that gives the cause and, where there is one, the cure."""


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of a file, row or topic in front of any refusal raised inside."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"{source}: {refusal}") from refusal
