"""The one exception that means "the input is wrong", as opposed to "the program is wrong"."""


class InputError(Exception):
    """Bad input or settings. The message names the file, the line and the cause; commands print it and exit with 2."""
