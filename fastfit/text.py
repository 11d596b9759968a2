"""Users' text, made safe to show."""

import unicodedata


def printable(value: object) -> str:
    """`value` as text, with control characters spelled out so that nothing obeys them."""
    if (text := str(value)).isprintable():
        return text
    return "".join(
        ascii(letter)[1:-1] if unicodedata.category(letter) in ("Cc", "Cs") else letter
        for letter in text
    )
