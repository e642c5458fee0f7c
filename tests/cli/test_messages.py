"""What a command prints on standard error."""

import pytest

from tests.support.commands import python

LOGGING = """
import logging
from adv_mask_mt.cli.main import show_messages
show_messages()
import fairseq
logging.getLogger("sacrebleu").info("their notice")
logging.getLogger("sacrebleu").warning("their warning")
logging.getLogger("adv_mask_mt.comparison").info("our notice")
"""


@pytest.mark.system
def test_importing_fairseq_does_not_turn_on_the_notices_of_libraries():
    assert python(LOGGING).ok().output.splitlines() == ["their warning", "our notice"]
