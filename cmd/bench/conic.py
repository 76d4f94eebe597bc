"""Solves a conic problem given as JSON several times from scratch: conic.py FILE Clarabel|SCS TIMES"""

import json
import sys
import time
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

Json = dict[str, Any]


class Run(NamedTuple):
    status: str
    objective: float
    iterations: int
    seconds: float


def matrix(columns: Json, shape: tuple[int, int]) -> Any:
    if not columns["Value"]:
        return sparse.csc_matrix(shape)
    return sparse.csc_matrix((columns["Value"], columns["Index"], columns["Start"]), shape=shape)


def coordinates(terms: list[Json], order: int, by_columns: bool) -> tuple[Any, Any, Any]:
    """Returns the place of each term in the scaled upper triangle, its variable and its value."""
    i, j, index = (np.array([t[key] for t in terms], dtype=np.int64) for key in ("A", "B", "Index"))
    values = np.array([t["Coef"] for t in terms], dtype=float) / np.where(i == j, 1, np.sqrt(2))
    places = j * (j + 1) // 2 + i if by_columns else i * order - i * (i + 1) // 2 + j
    return places, index, values


def constraints(problem: Json, by_columns: bool) -> tuple[Any, Any]:
    """Returns A and b, with the rows of each LMI after the others."""
    n, rhs = len(problem["Q"]), [np.array(problem["B"] or [], dtype=float)]
    parts = [matrix(problem["A"], (len(rhs[0]), n))]
    for block in problem["LMIs"] or []:
        size = block["Order"] * (block["Order"] + 1) // 2
        places, index, values = coordinates(block["Terms"] or [], block["Order"], by_columns)
        parts.append(sparse.coo_matrix((-values, (places, index)), shape=(size, n)))
        places, _, values = coordinates(block["Const"] or [], block["Order"], by_columns)
        rhs.append(np.zeros(size))
        rhs[-1][places] = values
    return sparse.vstack(parts).tocsc(), np.concatenate(rhs)


def solve_clarabel(problem: Json, upper: Any, q: Any, times: int) -> list[Run]:
    import clarabel

    a, b = constraints(problem, by_columns=True)
    rows = problem["Cones"]
    cones = [
        clarabel.ZeroConeT(rows["Zero"]),
        clarabel.NonnegativeConeT(rows["Nonneg"]),
        *(clarabel.SecondOrderConeT(size) for size in rows["SOC"] or []),
        *(clarabel.ExponentialConeT() for _ in range(rows["Exp"])),
        *(clarabel.PowerConeT(alpha) for alpha in rows["Power"] or []),
        *(clarabel.PSDTriangleConeT(block["Order"]) for block in problem["LMIs"] or []),
    ]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.chordal_decomposition_merge_method = "parent_child"  # the default is far slower
    statuses = {
        "Solved": "optimal",
        "AlmostSolved": "inaccurate",
        "PrimalInfeasible": "infeasible",
        "AlmostPrimalInfeasible": "infeasible",
        "DualInfeasible": "unbounded",
        "AlmostDualInfeasible": "unbounded",
    }
    found = [clarabel.DefaultSolver(upper, q, a, b, cones, settings).solve() for _ in range(times)]
    return [Run(statuses.get(str(f.status), "unknown"), f.obj_val, f.iterations, f.solve_time) for f in found]


def solve_scs(problem: Json, upper: Any, q: Any, times: int) -> list[Run]:
    import scs

    a, b = constraints(problem, by_columns=False)
    rows = problem["Cones"]
    orders = [block["Order"] for block in problem["LMIs"]]
    cones = {"z": rows["Zero"], "l": rows["Nonneg"], "q": rows["SOC"] or [], "s": orders}
    data = {"P": upper, "A": a, "b": b, "c": q}
    runs = []
    for _ in range(times):
        start = time.perf_counter()
        info = scs.SCS(data, cones, eps_abs=1e-6, eps_rel=1e-6, verbose=False).solve()["info"]
        status = {1: "optimal", 2: "inaccurate"}.get(info["status_val"], "unknown")
        runs.append(Run(status, info["pobj"], info["iter"], time.perf_counter() - start))
    return runs


def main() -> None:
    with open(sys.argv[1]) as file:
        problem = json.load(file)
    q = np.array(problem["Q"], dtype=float)
    upper = matrix(problem["P"], (len(q), len(q))).T.tocsc()
    runs = {"Clarabel": solve_clarabel, "SCS": solve_scs}[sys.argv[2]](problem, upper, q, int(sys.argv[3]))
    objective = runs[0].objective + problem["Constant"] if np.isfinite(runs[0].objective) else None
    json.dump(runs[0]._asdict() | {"objective": objective, "warm": min(run.seconds for run in runs)}, sys.stdout)


main()
