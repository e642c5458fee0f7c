import multiprocessing
import os

import pytest

from adv_mask_mt.system.ahead import Ahead


@pytest.fixture
def forks():
    """The processes that the test has started."""
    before = set(multiprocessing.active_children())

    def started():
        return set(multiprocessing.active_children()) - before

    yield started
    for process in started():
        process.kill()
        process.join()


def square(number):
    if number == 20:
        raise ValueError("twenty")
    return number**2, os.getpid(), bytes(2**20)  # more than a pipe holds


def test_later_values_come_from_other_processes_and_any_other_from_this_one(forks):
    ahead, numbers = Ahead(square, 2), [3, 4, 5, 6, 7, 1, 8]
    values, makers, _ = zip(*map(ahead, numbers), strict=True)
    assert list(values) == [number**2 for number in numbers]
    assert [maker == os.getpid() for maker in makers] == [number in (3, 1) for number in numbers]
    assert set(makers) == {os.getpid(), *(process.pid for process in forks())}


def test_it_goes_on_when_a_signal_ends_its_processes(forks):
    ahead = Ahead(square, 2)
    ahead(1)
    for process in forks():
        process.terminate()
        process.join()
    assert [ahead(number)[0] for number in range(2, 7)] == [4, 9, 16, 25, 36]


def test_an_error_is_raised_in_the_caller(forks):
    ahead = Ahead(square, 1)
    ahead(19)
    with pytest.raises(ValueError, match="twenty"):
        ahead(20)
