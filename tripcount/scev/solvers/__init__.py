"""There is one solver for each shape of exit test. It returns an `ExitLimit`, or None for other shapes."""

from tripcount.scev.solvers.affine import solve_affine, solve_fixed
from tripcount.scev.solvers.by_cases import solve_by_cases, solve_by_direction
from tripcount.scev.solvers.certain import solve_certain_part
from tripcount.scev.solvers.checked_step import solve_checked_step
from tripcount.scev.solvers.geometric import solve_geometric
from tripcount.scev.solvers.last_step import solve_last_step
from tripcount.scev.solvers.logic import solve_all, solve_any
from tripcount.scev.solvers.modular import solve_modular
from tripcount.scev.solvers.odometer import solve_odometer
from tripcount.scev.solvers.peeling import solve_peeled
from tripcount.scev.solvers.piecewise import solve_piecewise
from tripcount.scev.solvers.polynomial import solve_polynomial
from tripcount.scev.solvers.simulation import solve_by_running
from tripcount.scev.solvers.wrapping import solve_one_wrap, solve_unwrapped

SOLVERS = (
    solve_fixed,
    solve_affine,
    solve_peeled,
    solve_checked_step,
    solve_by_direction,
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
