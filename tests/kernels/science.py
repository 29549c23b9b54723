"""Kernels of the kinds that scientists write."""

import numba
import numpy as np

from tests.kernels.counting import floats, integers, sample


def positive_definite(n):
    return np.eye(n) * n + 0.5


@sample((floats(5, 6, 4), floats(5, 6, 4), 2), (floats(2, 3, 3), floats(2, 3, 3), 3))
def jacobi_3d(u, w, steps):
    nx, ny, nz = u.shape
    for _ in range(steps):  # exact
        for i in range(1, nx - 1):  # exact
            for j in range(1, ny - 1):  # exact
                for k in range(1, nz - 1):  # exact
                    w[i, j, k] = (u[i - 1, j, k] + u[i, j + 1, k] + u[i, j, k - 1]) / 3
        u, w = w, u


@sample((floats(7, 8),), (floats(4, 5),), (floats(1, 1),))
def red_black(u):
    for colour in range(2):  # exact
        for i in range(1, u.shape[0] - 1):  # exact
            for j in range(1 + (i + colour) % 2, u.shape[1] - 1, 2):  # exact
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


@sample((floats(6, 3), floats(6)), (floats(1, 3), floats(1)), fastmath=True)
def n_body(position, mass):
    force = np.zeros_like(position)
    for i in range(len(mass)):  # exact
        for j in range(i + 1, len(mass)):  # exact
            squared = 1e-9
            for axis in range(3):  # exact
                squared += (position[i, axis] - position[j, axis]) ** 2
            for axis in range(position.shape[1]):  # exact
                force[i, axis] += mass[j] / squared**1.5
    return force


@sample((floats(5, 2),), (floats(0, 2),))
def pair_energy(points):
    energy = 0.0
    for i in range(points.shape[0]):  # exact
        for j in range(points.shape[0]):  # exact
            if i == j:
                continue
            for axis in range(points.shape[1]):  # exact
                energy += points[i, axis] * points[j, axis]
    return energy


@sample((positive_definite(6),), (positive_definite(1),))
def cholesky(a):
    n = len(a)
    lower = np.zeros((n, n))
    for i in range(n):  # exact
        for j in range(i + 1):  # exact
            total = a[i, j]
            for k in range(j):  # exact
                total -= lower[i, k] * lower[j, k]
            lower[i, j] = np.sqrt(total) if i == j else total / lower[j, j]
    return lower


@sample((positive_definite(5), floats(5)), (positive_definite(0), floats(0)))
def back_substitution(upper, b):
    x = np.empty_like(b)
    for i in range(b.size - 1, -1, -1):  # exact
        x[i] = b[i]
        for j in range(i + 1, x.size):  # exact
            x[i] -= upper[i, j] * x[j]
        x[i] /= upper[i, i]
    return x


@numba.njit
def dot(x, y):
    total = 0.0
    for i in range(x.size):  # exact
        total += x[i] * y[i]
    return total


@sample((floats(6, 4),), (floats(3, 1),))
def gram_schmidt(a):
    for k in range(a.shape[1]):  # exact
        for j in range(k):  # exact
            weight = dot(a[:, j], a[:, k])
            for i in range(a.shape[0]):  # exact
                a[i, k] -= weight * a[i, j]


@sample((floats(9, 9), 2), (floats(3, 3), 5), (floats(4, 4), 0))
def banded(a, width):
    total, n = 0.0, a.shape[0]
    for i in range(n):  # exact
        for j in range(max(0, i - width), min(n, i + width + 1)):  # exact
            total += a[i, j]
    return total


@sample((floats(7, 5), 3), (floats(8, 8), 4), (floats(2, 9), 16))
def tiled_transpose(a, tile):
    out = np.empty((a.shape[1], a.shape[0]))
    for top in range(0, a.shape[0], tile):  # exact
        for left in range(0, a.shape[1], tile):  # exact
            for i in range(top, min(top + tile, a.shape[0])):  # exact
                for j in range(left, min(left + tile, a.shape[1])):  # exact
                    out[j, i] = a[i, j]
    return out


@sample((floats(20), 5), (floats(0), 1))
def histogram(x, bins):
    counts = np.zeros(bins, np.int64)
    for value in x:  # exact
        place = int((value - 0.5) * bins)
        if 0 <= place < bins:
            counts[place] += 1
    for i in range(1, len(counts)):  # exact
        counts[i] += counts[i - 1]
    return counts


@sample((integers(4, 7), integers(4, 5)), (integers(4, 0), integers(4, 3)))
def edit_distance(s, t):
    table = np.zeros((len(s) + 1, len(t) + 1), np.int64)
    for i in range(1, table.shape[0]):  # exact
        for j in range(1, table.shape[1]):  # exact
            change = table[i - 1, j - 1] + (s[i - 1] != t[j - 1])
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, change)
    return table[-1, -1]


@sample((integers(9, 6), floats(6), 7), (integers(9, 3), floats(3), 0))
def knapsack(weights, values, capacity):
    best = np.zeros(capacity + 1)
    for item in range(weights.size):  # exact
        for room in range(capacity, weights[item] - 1, -1):  # exact
            best[room] = max(best[room], best[room - weights[item]] + values[item])
    return best[capacity]


@sample((floats(7),), (floats(2),))
def matrix_chain(sizes):
    n = sizes.size - 1
    cost = np.zeros((n, n))
    for length in range(2, n + 1):  # exact
        for i in range(n - length + 1):  # exact
            j = i + length - 1
            for k in range(i, j):  # exact
                cost[i, j] = min(cost[i, j], cost[i, k] + cost[k + 1, j] + sizes[k])
    return cost[0, n - 1]


@sample((4, 5, 20), (3, 0, 9))
def mandelbrot(rows, columns, most):
    image = np.zeros((rows, columns), np.int32)
    for i, j in np.ndindex(rows, columns):  # exact
        z, c, k = 0j, complex(i / 2 - 1, j / 2 - 1), 0
        while k < most and abs(z) < 2:  # bound
            z = z * z + c
            k += 1
        image[i, j] = k
    return image


@sample((floats(16),), (floats(1),), (floats(4),))
def butterflies(x):
    span = 1
    while span < x.size:  # exact
        for start in range(0, x.size, 2 * span):  # bound
            for k in range(span):  # bound
                x[start + k] += x[start + k + span]
        span *= 2


@sample((floats(9),), (floats(1),))
def insertion_sort(x):
    for i in range(1, x.size):  # exact
        j = i
        while j > 0 and x[j - 1] > x[j]:  # bound
            x[j - 1], x[j] = x[j], x[j - 1]
            j -= 1


@sample((np.sort(floats(6)), np.sort(floats(4))), (floats(0), floats(1)))
def merge(x, y):
    i = j = 0
    while i < x.size and j < y.size:  # bound
        if x[i] < y[j]:
            i += 1
        else:
            j += 1
    return i, j


@sample((floats(12, 2), floats(3, 2), 4))
def k_means(points, centres, rounds):
    total = 0.0
    for _ in range(rounds):  # exact
        for point in points:  # exact
            for centre in centres:  # exact
                total += np.sum((point - centre) ** 2)
    return total


@sample((floats(6, 7), floats(3, 2)), (floats(2, 2), floats(3, 3)), parallel=True)
def correlate_2d(image, weights):
    rows, columns = image.shape[0] - weights.shape[0] + 1, image.shape[1] - weights.shape[1] + 1
    out = np.zeros((rows, columns))
    for i in numba.prange(rows):  # exact
        for j in range(columns):  # exact
            for (p, q), weight in np.ndenumerate(weights):  # exact
                out[i, j] += weight * image[i + p, j + q]
    return out


@sample((30, 4), (0, 4))
def random_walks(walkers, steps):
    total = 0.0
    for _ in range(walkers):  # exact
        for _ in range(steps):  # exact
            total += np.random.normal()
    return total


@sample((50,), (3,))
def sieve(n):
    prime = np.ones(n + 1, np.bool_)
    for p in range(2, n + 1):  # exact
        if prime[p]:
            for multiple in range(2 * p, n + 1, p):  # bound
                prime[multiple] = False
    return prime


@sample((1.0, 0.1))
def integrate(end, step):
    t, y = 0.0, 1.0
    while t < end:  # unknown
        y -= step * y
        t += step
    return y


@sample((positive_definite(4), floats(4), 30))
def relaxation(a, b, most):
    x = np.zeros(b.size)
    for _ in range(most):  # bound
        change = 0.0
        for i in range(x.size):  # bound
            residual = b[i]
            for j in range(x.size):  # bound
                residual -= a[i, j] * x[j]
            x[i] += residual / a[i, i]
            change = max(change, abs(residual))
        if change < 1e-6:
            break
    return x


@sample((np.array([0, 2, 2, 5], np.int32), floats(5)), (np.zeros(1, np.int32), floats(0)))
def row_sums(starts, data):
    sums = np.zeros(starts.size - 1)
    for row in range(sums.size):  # exact
        for k in range(starts[row], starts[row + 1]):  # exact
            sums[row] += data[k]
    return sums


@sample((floats(9),), (floats(0),))
def sorted_gaps(x):
    ordered, widest = np.sort(x), 0.0
    for i in range(1, ordered.size):  # exact
        widest = max(widest, ordered[i] - ordered[i - 1])
    return widest


@sample((floats(9), floats(3)), (floats(2), floats(5)))
def smoothed(x, window):
    total = 0.0
    for value in np.convolve(x, window):  # exact
        total += value
    return total


@sample((floats(9), np.sort(floats(4)), floats(4)), (floats(0), floats(1), floats(1)))
def resampled(x, known_x, known_y):
    total = 0.0
    for value in np.interp(x, known_x, known_y):  # exact
        total += value
    return total


@sample((np.sort(floats(9)), floats(4)), (floats(0), floats(2)))
def located(edges, x):
    total = 0
    for place in np.searchsorted(edges, x):  # exact
        total += place
    return total
