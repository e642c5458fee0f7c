"""Changing the case of words, in any script."""


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the rest as it is."""
    return text[0].title() + text[1:]
