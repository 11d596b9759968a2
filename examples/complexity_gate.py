"""Catch an accidentally quadratic function. Run it as a script, or give it to pytest."""

from fastfit import complexity

SIZES = [30, 100, 300, 1000, 3000]


def unique_by_set(values):
    seen = set()
    return [value for value in values if not (value in seen or seen.add(value))]


def unique_by_list(values):
    seen = []
    for value in values:
        if value not in seen:
            seen.append(value)
    return seen


def random_list(n, generator):
    return generator.integers(10 * n, size=n).tolist()


def test_unique_is_not_quadratic():
    timings = complexity.measure(unique_by_set, random_list, SIZES, rng=0)
    complexity.assert_at_most(timings, "n log n")


if __name__ == "__main__":
    for unique in (unique_by_set, unique_by_list):
        timings = complexity.measure(unique, random_list, SIZES, instances=5, rng=0)
        print(f"{unique.__name__}: {complexity.fit(timings).verdict}")
        try:
            complexity.assert_at_most(timings, "n log n")
        except AssertionError as evidence:
            print(evidence)
