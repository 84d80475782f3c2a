import random

from drillbook.envs.randomness import seeded


def test_swapping_python_s_generator_keeps_all_of_its_state():
    random.seed(1)
    random.gauss()  # It keeps a second number for the next call.
    before = random.getstate()
    with seeded(7):
        drawn = [random.gauss() for _ in range(701)]
    assert random.getstate() == before
    reference = random.Random(7)
    assert drawn == [reference.gauss() for _ in range(701)]
