"""Each test starts a fresh Python, since a process that has imported torch makes the call itself."""

from tests.support.commands import python

START = """
import os, signal, sys, time
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.signals import interruptible
from adv_mask_mt.system.workers import apart

def importing(number):
    import decimal
    return number + 1

def refusing():
    raise InputError("no")

def dying():
    os.kill(os.getpid(), signal.SIGKILL)

def stopped():
    try:
        time.sleep(0.5)
        os.kill(os.getppid(), signal.SIGTERM)
        time.sleep(60)
    finally:
        print("cleaned up", flush=True)

def outcome(function):
    try:
        with interruptible():
            return apart(function)
    except BaseException as error:
        return type(error).__name__, *error.args[:1]
"""


def test_the_result_comes_back_and_the_imports_do_not():
    assert python(START + "print(apart(importing, 1), 'decimal' in sys.modules)").ok().output == "2 False\n"


def test_errors_come_back():
    python(START + "assert outcome(refusing) == ('InputError', 'no') and outcome(sys.exit) == ('SystemExit',)").ok()
    python(START + "assert outcome(dying)[0] == 'ChildProcessError'").ok()


def test_a_stop_signal_reaches_the_call_and_then_its_caller():
    assert python(START + "print(*outcome(stopped))").ok().output == "cleaned up\nKeyboardInterrupt 15\n"
