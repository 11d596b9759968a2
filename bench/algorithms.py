"""Real algorithms with a textbook law, for bench/verdicts.py."""

import bisect
import json
import math
import random
import re
import time
from collections import Counter, deque
from functools import partial
from itertools import combinations, pairwise, permutations

import numpy as np

from fastfit import complexity
from fastfit.complexity.programs import read_program
from fastfit.complexity.schedule import Experiment


def floats(n, rng):
    return rng.random(n).tolist()


def table_and_key(n, rng):
    return dict.fromkeys(range(n)), int(rng.integers(n))


def look_up(pair):
    return pair[0][pair[1]]


def ordered_and_key(n, rng):
    return list(range(n)), int(rng.integers(n))


def two_matrices(n, rng):
    return rng.random((2, n, n)).tolist()


def count_divisors(n):
    return sum(n % d == 0 for d in range(1, math.isqrt(n) + 1))


def insertion_sort(values):
    for i, value in enumerate(values):
        while i and values[i - 1] > value:
            values[i] = values[i - 1]
            i -= 1
        values[i] = value


def matrix_product(pair):
    a, b = pair
    span = range(len(a))
    return [[sum(a[i][k] * b[k][j] for k in span) for j in span] for i in span]


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def search_tree(n, rng):
    def node(low, high):
        middle = (low + high) // 2
        return (middle, node(low, middle), node(middle + 1, high)) if low < high else None

    return node(0, n), int(rng.integers(n))


def search(pair):
    node, key = pair
    while node[0] != key:
        node = node[1] if key < node[0] else node[2]


def words(n, rng):
    return [f"word{k}" for k in rng.zipf(1.3, n).tolist()]


def graph(n, rng):
    return rng.integers(n, size=(n, 4)).tolist()


def breadth_first(neighbours):
    seen, queue = [True] + [False] * len(neighbours), [0]
    for node in queue:
        for other in neighbours[node]:
            if not seen[other]:
                seen[other] = True
                queue.append(other)


def merge_sort(values):
    if len(values) < 2:
        return values
    left, right = merge_sort(values[: len(values) // 2]), merge_sort(values[len(values) // 2 :])
    merged, i, j = [], 0, 0
    while i < len(left) and j < len(right):
        if left[i] <= right[j]:
            merged.append(left[i])
            i += 1
        else:
            merged.append(right[j])
            j += 1
    return merged + left[i:] + right[j:]


def two_strands(n, rng):
    return rng.choice(list("ACGT"), (2, n)).tolist()


def edit_distance(pair):
    a, b = pair
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def distances(n, rng):
    return rng.random((n, n)).tolist()


def floyd_warshall(d):
    for k, via in enumerate(d):
        for row in d:
            for j, onward in enumerate(via):
                row[j] = min(row[j], row[k] + onward)


def subsets_below(values, room=math.inf):
    if not values:
        return int(room > 0)
    return subsets_below(values[1:], room) + subsets_below(values[1:], room - values[0])


def shortest_tour(d):
    tours = permutations(range(len(d)))
    return min(sum(d[a][b] for a, b in pairwise(tour)) for tour in tours)


def exponent(n, rng):
    return int(rng.integers(n, 2 * n))


def modular_power(k):
    result, square = 1, 3
    while k:
        if k & 1:
            result = result * square % 10_007
        square, k = square * square % 10_007, k >> 1
    return result


def two_squares(n):
    low, high, ways = 0, math.isqrt(n), 0
    while low <= high:
        total = low * low + high * high
        ways += total == n
        low, high = (low + 1, high) if total < n else (low, high - 1)
    return ways


def largest_subarray(values):
    best = ending_here = 0
    for value in values:
        ending_here = max(0, ending_here + value - 0.5)
        best = max(best, ending_here)
    return best


def json_text(n, rng):
    return json.dumps([{"id": k, "score": score} for k, score in enumerate(floats(n, rng))])


def rising_subsequence(values):
    ends = []
    for value in values:
        k = bisect.bisect(ends, value)
        ends[k : k + 1] = [value]
    return len(ends)


def quicksort(values):
    if len(values) < 2:
        return values
    pivot, *rest = values
    below, above = [v for v in rest if v < pivot], [v for v in rest if v >= pivot]
    return [*quicksort(below), pivot, *quicksort(above)]


def points(n, rng):
    return rng.random((n, 2)).tolist()


def closest_pair(points):
    return min(math.dist(a, b) for a, b in combinations(points, 2))


def zero_sums(values):
    return sum(a + b + c == 0 for a, b, c in combinations(values, 3))


def hanoi(n, start="a", goal="b", spare="c"):
    return n and hanoi(n - 1, start, spare, goal) + 1 + hanoi(n - 1, spare, goal, start)


def lexicon_and_word(n, rng):
    return frozenset(f"word{k}" for k in range(n)), f"word{rng.integers(n)}"


def two_numbers(n, rng):
    return rng.integers(n, 2 * n, 2).tolist()


def euclid(pair):
    a, b = pair
    while b:
        a, b = b, a % b
    return a


def jump_search(ordered):
    key, step, k = ordered[-1], math.isqrt(len(ordered)), 0
    while k + step < len(ordered) and ordered[k + step] < key:
        k += step
    while ordered[k] < key:
        k += 1
    return k


def strand(n, rng):
    return "".join(rng.choice(list("ACGT"), n).tolist())


def prefix_function(text):
    borders, k = [0], 0
    for letter in text[1:]:
        while k and text[k] != letter:
            k = borders[k - 1]
        k += text[k] == letter
        borders.append(k)
    return borders


def shuffled(n, rng):
    return (1 + rng.permutation(n)).tolist()


def inversions(ranks):
    """With a Fenwick tree."""
    tree, total = [0] * (len(ranks) + 1), 0
    for rank in reversed(ranks):
        below = above = rank
        while below:
            total += tree[below]
            below &= below - 1
        while above < len(tree):
            tree[above] += 1
            above += above & -above
    return total


def bubble_sort(values):
    for end in range(len(values) - 1, 0, -1):
        for k in range(end):
            if values[k] > values[k + 1]:
                values[k], values[k + 1] = values[k + 1], values[k]


def matrix_chain(sides):
    cost = [[0] * len(sides) for _ in sides]
    for span in range(2, len(sides)):
        for i in range(len(sides) - span):
            j = i + span
            splits = range(i + 1, j)
            cost[i][j] = min(
                cost[i][k] + cost[k][j] + sides[i] * sides[k] * sides[j] for k in splits
            )
    return cost[0][-1]


def power_set(values):
    subsets = [()]
    for value in values:
        subsets += [(*subset, value) for subset in subsets]
    return subsets


def powers_of_two(low, high, count):
    return 2 ** np.linspace(math.log2(low), math.log2(high), count).round()


def function(func, make_input, low, high, spacing=np.geomspace):
    sizes = spacing(low, high, 8).round()
    return partial(complexity.measure, func, make_input, sizes, instances=5)


def program(command, setup, low, high):
    def timings(rng):
        experiment = Experiment(np.geomspace(low, high, 6).round(), 3, 2, None, rng)
        experiment.run(partial(read_program, command, setup=setup, timeout=60), time.perf_counter)
        return experiment.timings()

    return timings


# name: (the textbook's law, how to time it). The thresholds were chosen on these.
TUNING = {
    "dictionary lookup": ("1", function(look_up, table_and_key, 100, 300_000)),
    "bisection": ("log n", function(lambda x: bisect.bisect(*x), ordered_and_key, 100, 300_000)),
    "trial division": ("sqrt n", function(count_divisors, lambda n, _: n, 10**4, 10**8)),
    "sum": ("n", function(sum, floats, 100, 100_000)),
    "set of a list": ("n", function(set, floats, 100, 100_000)),
    "list.sort": ("n log n", function(list.sort, floats, 100, 50_000)),
    "sort, the program": ("n log n", program(["sort"], ["shuf", "-i", "1-{n}"], 1000, 100_000)),
    "insertion sort": ("n^2", function(insertion_sort, floats, 20, 600)),
    "naive matrix product": ("n^3", function(matrix_product, two_matrices, 5, 50)),
    "recursive Fibonacci": ("exponential", function(fibonacci, lambda n, _: n, 9, 23, np.linspace)),
    "append to a deque": (
        "1",
        function(lambda d: d.append(0), lambda n, _: deque(range(n)), 100, 100_000),
    ),
    "search tree": ("log n", function(search, search_tree, 30, 30_000)),
    "count words": ("n", function(Counter, words, 100, 50_000)),
    "breadth-first search": ("n", function(breadth_first, graph, 50, 30_000)),
    "merge sort": ("n log n", function(merge_sort, floats, 30, 10_000)),
    "NumPy FFT": (
        "n log n",
        function(np.fft.fft, lambda n, rng: rng.random(n), 16, 2**18, powers_of_two),
    ),
    "edit distance": ("n^2", function(edit_distance, two_strands, 10, 300)),
    "Floyd-Warshall": ("n^3", function(floyd_warshall, distances, 5, 50)),
    "subset sums": ("exponential", function(subsets_below, floats, 7, 14, np.linspace)),
    "shortest tour": ("n!", function(shortest_tour, distances, 3, 8, np.linspace)),
    "random choice": ("1", function(random.choice, floats, 100, 100_000)),
    "power by squaring": ("log n", function(modular_power, exponent, 10, 10**12)),
    "sums of two squares": ("sqrt n", function(two_squares, lambda n, _: n, 10**3, 10**8)),
    "largest subarray": ("n", function(largest_subarray, floats, 30, 50_000)),
    "parse JSON": ("n", function(json.loads, json_text, 30, 30_000)),
    "rising subsequence": ("n log n", function(rising_subsequence, floats, 30, 50_000)),
    "quicksort": ("n log n", function(quicksort, floats, 30, 10_000)),
    "closest pair": ("n^2", function(closest_pair, points, 10, 500)),
    "three numbers that sum to 0": ("n^3", function(zero_sums, floats, 8, 100)),
    "towers of Hanoi": ("exponential", function(hanoi, lambda n, _: n, 7, 14, np.linspace)),
}

# These were chosen after the thresholds were fixed. Whoever changes one chooses ten others.
UNSEEN = {
    "member of a set of words": (
        "1",
        function(lambda x: x[1] in x[0], lexicon_and_word, 100, 50_000),
    ),
    "Euclid's algorithm": ("log n", function(euclid, two_numbers, 100, 10**15)),
    "jump search": ("sqrt n", function(jump_search, lambda n, _: list(range(n)), 100, 100_000)),
    "prefix function": ("n", function(prefix_function, strand, 30, 50_000)),
    "regular expression": ("n", function(re.compile("A[CG]+T").findall, strand, 100, 100_000)),
    "count inversions": ("n log n", function(inversions, shuffled, 30, 10_000)),
    "NumPy argsort": ("n log n", function(np.argsort, lambda n, rng: rng.random(n), 100, 300_000)),
    "bubble sort": ("n^2", function(bubble_sort, floats, 10, 500)),
    "matrix chain": ("n^3", function(matrix_chain, floats, 5, 60)),
    "power set": ("exponential", function(power_set, floats, 7, 14, np.linspace)),
}
