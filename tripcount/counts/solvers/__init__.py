"""One solver for each shape of exit test. Each gives a `Solution`, or None if the shape is not its own."""

from tripcount.counts.solvers.affine import solve_affine, solve_fixed
from tripcount.counts.solvers.by_cases import solve_by_cases
from tripcount.counts.solvers.certain import solve_certain_part
from tripcount.counts.solvers.geometric import solve_geometric
from tripcount.counts.solvers.last_step import solve_last_step
from tripcount.counts.solvers.logic import solve_all, solve_any
from tripcount.counts.solvers.modular import solve_modular
from tripcount.counts.solvers.odometer import solve_odometer
from tripcount.counts.solvers.piecewise import solve_piecewise
from tripcount.counts.solvers.polynomial import solve_polynomial
from tripcount.counts.solvers.simulation import solve_by_running
from tripcount.counts.solvers.wrapping import solve_one_wrap, solve_unwrapped

SOLVERS = (
    solve_fixed,
    solve_affine,
    solve_any,
    solve_all,
    solve_modular,
    solve_polynomial,
    solve_geometric,
    solve_one_wrap,
    solve_by_running,
    solve_by_cases,
    solve_piecewise,
    solve_unwrapped,
    solve_odometer,
    solve_last_step,
    solve_certain_part,
)
