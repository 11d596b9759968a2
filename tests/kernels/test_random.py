"""The Monte Carlo kernels, against randomgen's Philox and references in higher precision."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
import randomgen
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastfit.kernels.constants import METRICS

KEY = -0x1234_5678_9ABC_DEF1


def blocks(key, position, stream, repeat, count):
    """Four words for each of `count` counters; randomgen steps its counter before a block."""
    counter = (position + (stream << 32) + (repeat << 64) - 1) % 2**128
    source = randomgen.Philox(key=key % 2**64, counter=counter, number=4, width=32)
    return source.random_raw(4 * count).reshape(count, 4)


def words(key, position, stream, repeat, wanted):
    """One refill of the kernels' buffer, and the next position."""
    count = -(-wanted // 32) * 8
    found = blocks(key, position, stream, repeat, count)
    return [*found[:, :2].ravel().tolist(), *found[:, 2:].ravel().tolist()], position + count


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [  # the known answers published with Random123
        ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        ((2**32 - 1,) * 4, (2**32 - 1,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
        (
            (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
            (0xA4093822, 0x299F31D0),
            (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        ),
    ],
)
def test_the_reference_gives_the_known_answers(counter, key, expected):
    key, repeat = key[0] + (key[1] << 32), counter[2] + (counter[3] << 32)
    assert tuple(blocks(key, *counter[:2], repeat, 1)[0]) == expected


def normals(n, repeat, stream=None):
    """Box-Muller in long double."""
    found = blocks(KEY, 0, n if stream is None else stream, repeat, (n + 1) // 2)
    front, back = found[:, 0] | found[:, 1] << 32, found[:, 2] | found[:, 3] << 32
    first, second = ((bits >> 12).astype(np.longdouble) / 2**52 for bits in (front, back))
    radius = np.sqrt(-2 * np.log(first + 2.0**-53)) * np.where(back & 1, -1, 1)
    angle = (second - 0.5) * np.arccos(np.longdouble(-1))
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]).ravel()[:n]


def draw(kernels, sizes, repeats, first=0, start=0, stop=2**32):
    out = np.full((2, len(sizes), repeats + 1), 7.0)
    kernels.draw_normals(KEY, np.array(sizes), first, start, stop, out[:, :, :-1])
    assert (out[:, :, -1] == 7).all()
    return out[:, :, :-1]


def moments(values):
    return float(values.mean()), float(((values - values.mean()) ** 2).sum())


def test_samples_of_every_small_size(kernels):
    sizes, first = [*range(1, 20), *range(120, 150), 511, 512, 513, 1025, 5001], 2**32 - 4
    expected = [[moments(normals(n, first + k)) for k in range(9)] for n in sizes]
    found = draw(kernels, sizes, 9, first).transpose(1, 2, 0)
    assert_allclose(found, expected, rtol=1e-13, atol=4e-15)


@pytest.mark.parametrize("n", [9, 300])
def test_a_piece_of_a_sample(kernels, n):
    for start, stop in [(0, 3), (2, 8), (4, 1000)]:
        expected = moments(normals(n, 5)[start:stop])
        assert_allclose(draw(kernels, [n], 1, 5, start, stop).ravel(), expected, rtol=1e-12)


def test_a_repeat_has_the_same_bits_in_any_lane(kernels):
    whole = draw(kernels, [3, 200], 20)
    for count in range(18):
        assert_array_equal(draw(kernels, [3, 200], count, first=3), whole[:, :, 3 : 3 + count])


def first_pairs(kernels, n, repeats):
    """Values 0 and 1 of each repeat."""
    even = draw(kernels, [n], repeats, stop=1)[0, 0]
    return even, 2 * draw(kernels, [n], repeats, stop=2)[0, 0] - even


def test_normals_have_the_right_moments_and_tails(kernels):
    count = 2_000_000
    for z in first_pairs(kernels, 2, count):
        power = np.ones(count)
        for k in range(1, 7):
            power *= z
            mean, variance = stats.norm.moment(k), stats.norm.moment(2 * k)
            assert abs(power.mean() - mean) < 4 * np.sqrt((variance - mean**2) / count)
        for beyond in (1, 2, 3, 4, 4.5):
            expected = count * stats.norm.sf(beyond)
            for found in (np.count_nonzero(z > beyond), np.count_nonzero(z < -beyond)):
                assert abs(found - expected) < 4 * np.sqrt(expected)
        assert stats.kstest(z[:100_000], "norm").pvalue > 0.001


def test_normals_are_independent_within_and_between_repeats(kernels):
    even, odd = first_pairs(kernels, 2, 200_000)
    series = [even, odd, first_pairs(kernels, 3, len(even))[0]]
    series += [np.roll(even, lag) for lag in (1, 2, 4, 8, 256, 65536)]
    correlations = np.corrcoef([*series, *np.square(series)])
    assert np.abs(np.triu(correlations, 1)).max() < 4.5 / np.sqrt(len(even))


@pytest.mark.parametrize("n", [2, 7, 129])
def test_samples_follow_their_sampling_laws(kernels, n):
    (means,), (squares,) = draw(kernels, [n], 20_000)
    assert stats.kstest(means * np.sqrt(n), "norm").pvalue > 0.001
    assert stats.kstest(squares, stats.chi2(n - 1).cdf).pvalue > 0.001


@pytest.mark.parametrize("n", [0, 1, 2, 7, 16, 33, 512, 1027])
def test_stored_normals(kernels, n):
    out, evens = np.full(n + 1, 7.0), (n + 1) // 2
    kernels.fill_normals(KEY, out[:-1])
    drawn = np.concatenate([normals(512, repeat, stream=0) for repeat in range(3)])
    assert_allclose(out, [*drawn[::2][:evens], *drawn[1::2][: n - evens], 7], rtol=0, atol=4e-15)


def scored(kernels, metric, means, deviations):
    scores = np.full((3, 1, len(means) + 1), 7.0)
    scores[:2, 0, :-1] = means, 4 * deviations**2
    kernels.score_fits(METRICS.index(metric), np.array([5]), 0.9, 0.5, scores[:, :, :-1])
    assert (scores[:, 0, -1] == 7).all()
    assert_array_equal(scores[2, 0, :-1], scores[1, 0, :-1] - scores[0, 0, :-1])
    return scores[1, 0, :-1] * 0.5


MEANS, DEVIATIONS = np.reshape(
    np.meshgrid(
        [0, 1e-9, 0.0161, -0.3, 1.21, -4.9, 5.5, 8.01, 12],
        [1e-100, 1e-4, 0.002, 0.013, 0.05, 0.128, 0.129, 0.2, 0.9, 1, 1 + 1e-9, 4, 1e4, 1e100],
    ),
    (2, -1),
)


def test_grid_scores_from_narrow_to_wide(kernels):
    x, s = (np.arange(-250, 250) + np.longdouble(0.5)) * (16 / 499), DEVIATIONS[:, None]
    gaps = np.exp(-0.5 * ((x - MEANS[:, None]) / s) ** 2) / s - np.exp(-0.5 * x * x)
    expected = np.abs(gaps).mean(1).astype(float) * float(1 / mpmath.sqrt(2 * mpmath.pi))
    assert_allclose(scored(kernels, "grid", MEANS, DEVIATIONS), expected, rtol=5e-12, atol=1e-15)


def test_the_distribution_function_is_right_to_rounding(kernels):
    m = np.linspace(0, 18, 700)
    expected = [float(mpmath.erf(mpmath.mpf(one) / mpmath.sqrt(8))) for one in m]
    assert_allclose(scored(kernels, "ks", m, np.ones(700)), expected, rtol=0, atol=5e-16)


@pytest.mark.parametrize("metric", METRICS)
def test_a_score_does_not_depend_on_its_neighbours(kernels, metric):
    found = scored(kernels, metric, MEANS, DEVIATIONS)
    for start in range(len(found)):
        part = slice(start, start + start % 18)
        assert_array_equal(scored(kernels, metric, MEANS[part], DEVIATIONS[part]), found[part])


def counts_of(rows, draws, stream, repeat):
    """How often each row is drawn, and how many words were skipped."""
    drawn, position, skipped = [], 0, 0
    while len(drawn) < draws:
        wanted = min(1024, (draws - len(drawn) + 1) // 2)
        found, position = words(KEY, position, stream, repeat, wanted)
        for word in found[:wanted]:
            index, low = divmod(word * rows**2, 2**32)
            if low < 2**32 % rows**2:
                skipped += 1
            else:
                drawn += divmod(index, rows)
    return np.bincount(np.array(drawn[:draws], int), minlength=rows), skipped


def resample(kernels, pairs, draws, first=0):
    sums, counts = np.empty((8, len(draws))), np.empty(pairs.shape[1], np.float32)
    sums[0] = draws
    kernels.resample_pairs(KEY, 3, first, pairs, counts, sums)
    return sums, counts


@pytest.mark.parametrize("kind", ["plain", "offset", "outlier", "ties"])
def test_resampled_sums_at_every_small_length(kernels, kind):
    rng = np.random.default_rng(0)
    for rows in range(1, 20):
        pairs = rng.normal(size=(2, rows)) + 1e12 * (kind == "offset")
        pairs[:, 0] *= 1e15 if kind == "outlier" else 1
        pairs = np.where(pairs > 1, 0.7, 0.1) if kind == "ties" else pairs
        draws = [rows, rows + 1, 0, 1, 2, rows, rows, 70]
        sums, _ = resample(kernels, pairs, draws, first=10)
        for repeat, (count, x0, y0, mx, my, *products) in enumerate(sums.T, 10):
            if not count:
                assert [mx, my, *products] == [0] * 5
                continue
            drawn = pairs.repeat(counts_of(rows, int(count), 3, repeat)[0], axis=1)
            x, y = np.vectorize(Fraction)(drawn)
            dx, dy = x - x.mean(), y - y.mean()
            xx, yy, xy = (float((a * b).sum()) for a, b in ((dx, dx), (dy, dy), (dx, dy)))
            assert abs(Fraction(x0) + Fraction(mx) - x.mean()) <= 1e-14 * xx**0.5
            assert abs(Fraction(y0) + Fraction(my) - y.mean()) <= 1e-14 * yy**0.5
            assert_allclose(products[:2], [xx, yy], rtol=2e-14)
            assert abs(products[2] - xy) <= 2e-14 * (xx * yy) ** 0.5


def test_biased_words_are_skipped_in_drawing(kernels):
    rows = 30_000  # a sixth of the words would favour some pairs of rows
    expected, skipped = counts_of(rows, 5001, 3, 0)
    assert skipped > 300
    assert_array_equal(resample(kernels, np.ones((2, rows)), [5001])[1], expected)


@pytest.mark.parametrize("draws", [[30] * 70, [300] * 9, [60, 70, 70, 60, 0, 0, 600, 60]])
def test_short_repeats_that_share_the_generator_draw_their_own_rows(kernels, draws):
    x = np.arange(30_000.0)
    sums, _ = resample(kernels, np.array([x, x]), draws, first=2**32 - 3)
    expected = [counts_of(len(x), n, 3, 2**32 - 3 + k)[0] @ x for k, n in enumerate(draws)]
    assert_allclose((sums[1] + sums[3]) * draws, expected, rtol=1e-13)


@pytest.mark.parametrize("rows", [1, 2, 7, 1000, 16_000, 2**15])
def test_drawn_values_are_those_that_are_counted(kernels, rows):
    ends = np.array([[0, 3, 5, 1], [rows, 3, 6, 5002]])
    out = np.full((4, rows + 5002), -1)
    kernels.draw_values(KEY, 3, 10, np.arange(rows) + 7, ends, out)
    for repeat, (drawn, (start, stop)) in enumerate(zip(out, ends.T.tolist(), strict=True), 10):
        counts = np.bincount(drawn[start:stop] - 7, minlength=rows)
        assert_array_equal(counts, counts_of(rows, stop - start, 3, repeat)[0])
        assert (np.delete(drawn, slice(start, stop)) == -1).all()


@pytest.mark.parametrize("blocks", [[1], [2], [7], [16_000], [5, 1, 4], [3000, 2001]])
def test_the_middle_ranks_of_resamples(kernels, blocks):
    rng, n = np.random.default_rng(0), sum(blocks)
    order, shares = rng.permutation(n), rng.multinomial(n, np.divide(blocks, n), 6)
    ends, out = np.pad(shares.cumsum(1).T, ((1, 0), (0, 0))), np.empty((6, 2), np.int64)
    kernels.resample_middles(KEY, 10, np.array(blocks), ends, order, np.empty(n, "f4"), out)
    for repeat, (found, own) in enumerate(zip(out, shares.tolist(), strict=True), 10):
        counts = np.hstack([counts_of(rows, own[k], k, repeat)[0] for k, rows in enumerate(blocks)])
        assert_array_equal(found, np.arange(n).repeat(counts[order])[[(n - 1) // 2, n // 2]])


def shuffle(values, steps, stream, repeat):
    """In place; returns how many words were skipped."""
    place = position = skipped = 0
    while place < steps:
        wanted = min(1024, steps - place)
        found, position = words(KEY, position, stream, repeat, wanted)
        for word in found[:wanted]:
            index, low = divmod(word * (len(values) - place), 2**32)
            if low < 2**32 % (len(values) - place):
                skipped += 1
            else:
                values[place], values[place + index] = values[place + index], values[place]
                place += 1
    return skipped


@pytest.mark.parametrize(
    ("steps", "length"),
    [
        *((n, n) for n in range(35)),
        (5, 9),
        (100, 200),
        (256, 256),
        (1500, 1500),
        (6000, 3_000_000),
    ],
)
def test_shuffles_and_their_products(kernels, steps, length):
    x, pool = np.arange(steps) % 7 - 3.0, np.arange(float(length))
    out = np.ones(40 if steps in (5, 100, 256) else 3)  # short repeats draw their words together
    expected, skipped = pool.copy(), 0
    orders, rows = np.empty((len(out), steps), np.int64), np.arange(length)
    kernels.shuffle_products(KEY, 2, 8, x, pool, out)
    kernels.shuffle_values(KEY, 2, 8, rows, orders)
    for repeat, product in enumerate(out, 8):
        skipped += shuffle(expected, steps, 2, repeat)
        assert product == 1 + x @ expected[:steps]
        assert_array_equal(orders[repeat - 8], expected[:steps])
    assert_array_equal([pool, rows], [expected] * 2)
    assert skipped or length < 10_000


@pytest.mark.parametrize("sign", [-1.0, 0.0, 1.0])
@pytest.mark.parametrize("q", [1, 7, 8, 19])
def test_tails_and_largest_scores(kernels, sign, q):
    rng = np.random.default_rng(q)
    values, bounds = -rng.integers(1, 9, (30, q)) / 8, -rng.integers(9, size=(2, q + 2)) / 8
    tails, largest = np.ones((2, q + 2)), np.full(30, -0.5)
    kernels.count_tails(values, bounds[:, 1:-1], sign, tails[:, 1:-1], largest)
    expected = (values <= bounds[0, 1:-1]).sum(0), (values >= bounds[1, 1:-1]).sum(0)
    assert_array_equal(tails - 1, np.pad(expected, ((0, 0), (1, 1))))
    assert_array_equal(largest, (sign * values if sign else abs(values)).max(1, initial=-0.5))


def test_all_orders_are_equally_likely(kernels):
    out = np.zeros(120_000)
    kernels.shuffle_products(KEY, 0, 0, 10.0 ** np.arange(5), np.arange(5.0), out)
    counts = np.unique(out, return_counts=True)[1]
    assert len(counts) == 120
    assert stats.chisquare(counts).pvalue > 0.001
