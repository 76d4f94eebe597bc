//go:build clp

package clp

/*
#cgo pkg-config: clp
#include <Clp_C_Interface.h>
*/
import "C"

import (
	"math"
	"slices"
	"unsafe"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/bounded"
)

// status is CLP's opinion of a solve.
type status int

const (
	optimal status = iota
	infeasible
	unbounded
	stopped
)

// model is a program loaded into CLP.
type model struct {
	c             unsafe.Pointer
	rows, columns int
}

// newModel loads the linear part of g, and solves to the given tolerance.
func newModel(g *bounded.Program, tolerance float64) *model {
	m := &model{C.Clp_newModel(), len(g.Rows), len(g.Q)}
	C.Clp_setLogLevel(m.c, 0)
	lower, upper := ends(g.Bounds)
	rowLower, rowUpper := ends(g.Rows)
	C.Clp_loadProblem(m.c, C.int(m.columns), C.int(m.rows), ints(g.A.Start), ints(g.A.Index), doubles(g.A.Value),
		doubles(lower), doubles(upper), doubles(g.Q), doubles(rowLower), doubles(rowUpper))
	C.Clp_setPrimalTolerance(m.c, C.double(tolerance))
	C.Clp_setDualTolerance(m.c, C.double(tolerance))
	return m
}

func (m *model) free() { C.Clp_deleteModel(m.c) }

func (m *model) setCost(q []float64) { C.Clp_chgObjCoefficients(m.c, doubles(q)) }

// setQuadratic adds ½x'Px to the cost. CLP aborts unless given the lower triangle.
func (m *model) setQuadratic(lower *conic.Columns) {
	C.Clp_loadQuadraticObjective(m.c, C.int(m.columns), ints(lower.Start), ints(lower.Index), doubles(lower.Value))
}

// limitIterations may be called during a solve, as CLP's own handler of Ctrl-C
// does. It does not reach the copy that presolve works on.
func (m *model) limitIterations(n int) { C.Clp_setMaximumIterations(m.c, C.int(min(n, math.MaxInt32))) }

func (m *model) limitSeconds(seconds float64) { C.Clp_setMaximumSeconds(m.c, C.double(seconds)) }

// The methods. None of them is right for a QP but barrier.

func (m *model) dual()   { C.Clp_dual(m.c, 0) }
func (m *model) primal() { C.Clp_primal(m.c, 0) }

func (m *model) primalUnscaled() {
	C.Clp_scaling(m.c, 0)
	m.primal()
}

func (m *model) presolved() {
	const automatic = 5
	m.initialSolve(func(options unsafe.Pointer) { C.ClpSolve_setSolveType(options, automatic, -1) })
}

func (m *model) barrier() {
	const barrierNoCrossover, presolveOff, barrierOptions, factorKKT = 4, 1, 4, 32
	m.initialSolve(func(options unsafe.Pointer) {
		C.ClpSolve_setSolveType(options, barrierNoCrossover, -1)
		C.ClpSolve_setPresolveType(options, presolveOff, -1)
		C.ClpSolve_setSpecialOption(options, barrierOptions, factorKKT, -1)
	})
}

func (m *model) initialSolve(configure func(options unsafe.Pointer)) {
	const signalHandling, off = 2, 1 // CLP's handler would replace Go's
	options := C.ClpSolve_new()
	defer C.ClpSolve_delete(options)
	C.ClpSolve_setSpecialOption(options, signalHandling, off, -1)
	configure(options)
	C.Clp_initialSolveWithOptions(m.c, options)
}

func (m *model) status() status     { return status(C.Clp_status(m.c)) }
func (m *model) iterations() int    { return int(C.Clp_numberIterations(m.c)) }
func (m *model) objective() float64 { return float64(C.Clp_objectiveValue(m.c)) }
func (m *model) x() []float64       { return copyOut(C.Clp_getColSolution(m.c), m.columns) }

// prices are positive on rows that are at their lower end.
func (m *model) prices() []float64 { return copyOut(C.Clp_getRowPrice(m.c), m.rows) }

// farkas returns the prices of a proof of infeasibility, or nil if CLP has none.
func (m *model) farkas() []float64 {
	ray := C.Clp_infeasibilityRay(m.c)
	if ray == nil {
		return nil
	}
	defer C.Clp_freeRay(m.c, ray)
	prices := copyOut(ray, m.rows)
	for i := range prices {
		prices[i] = -prices[i]
	}
	return prices
}

func (m *model) basis() []byte {
	if C.Clp_statusExists(m.c) == 0 {
		return nil
	}
	return C.GoBytes(unsafe.Pointer(C.Clp_statusArray(m.c)), C.int(m.rows+m.columns))
}

func (m *model) setBasis(basis []byte) { C.Clp_copyinStatus(m.c, (*C.uchar)(unsafe.SliceData(basis))) }

// ends splits intervals into their ends, with CLP's spelling of infinity.
func ends(intervals []bounded.Interval) (lower, upper []float64) {
	lower, upper = make([]float64, len(intervals)), make([]float64, len(intervals))
	for i, v := range intervals {
		lower[i], upper[i] = v.Lower, v.Upper
		if v.Lower <= -bounded.Infinity {
			lower[i] = -math.MaxFloat64
		}
		if v.Upper >= bounded.Infinity {
			upper[i] = math.MaxFloat64
		}
	}
	return lower, upper
}

func ints(v []int32) *C.int         { return (*C.int)(unsafe.SliceData(v)) }
func doubles(v []float64) *C.double { return (*C.double)(unsafe.SliceData(v)) }

func copyOut(v *C.double, n int) []float64 {
	if v == nil {
		return make([]float64, n)
	}
	return slices.Clone(unsafe.Slice((*float64)(v), n))
}
