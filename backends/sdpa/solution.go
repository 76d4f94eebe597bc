package sdpa

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/scan"
)

// maxSolutionValues is the most numbers in the blocks of a Y that is read.
const maxSolutionValues = 1_000_000_000

// point is a solution in the file's terms.
type point struct {
	x      []float64
	sizes  []int
	blocks [][]float64 // Y by rows, of which the upper triangle counts; a diagonal block is a vector
	remark string
}

func (pt *point) at(block, row, col int32) *float64 {
	return &pt.blocks[block][int(row)*max(pt.sizes[block], 0)+int(col)]
}

// dot returns <entries, Y>.
func (pt *point) dot(entries []entry) (total float64) {
	for _, e := range entries {
		if e.row != e.col {
			e.value *= 2
		}
		total += e.value * *pt.at(e.block, e.row, e.col)
	}
	return total
}

// ReadSolution reads the solution file of CSDP or the output file of SDPA for
// the file that f writes, and returns it in terms of the canonical problem.
// A CSDP file does not say what it holds, so the claim is whichever of an
// optimum and the two certificates passes [conic.Check] at the given tolerance.
func (f *Form) ReadSolution(r io.Reader, tolerance float64) (*conic.Solution, error) {
	if values := denseValues(1, f.sizes); values > maxSolutionValues {
		return nil, fmt.Errorf("the matrices of a solution would hold %.0f numbers, and the limit is %d", values, maxSolutionValues)
	}
	pt := &point{x: make([]float64, len(f.written)), sizes: f.sizes}
	for _, size := range f.sizes {
		pt.blocks = append(pt.blocks, make([]float64, blockValues(size)))
	}
	t := newTokens(r)
	if !t.more() {
		t.failf("empty file: it holds no solution")
	} else if _, number := scan.Float(t.peek()); number {
		pt.readCSDP(t)
	} else {
		pt.readSDPA(t)
	}
	if t.err != nil {
		return nil, t.err
	}
	for _, claim := range []conic.Status{conic.Optimal, conic.Infeasible, conic.Unbounded} {
		s := f.solution(pt, claim)
		if r := conic.Check(f.problem, s, tolerance); r.Status.Answered() || r.Ray != nil {
			return s, nil
		}
	}
	s := f.solution(pt, conic.Unknown)
	s.Stop, s.Detail = conic.StopStalled, pt.remark
	return s, nil
}

// readCSDP reads x from the first line, then entries of the slack (matrix 1)
// and of Y (matrix 2).
func (pt *point) readCSDP(t *tokens) {
	pt.readX(t)
	r := reader{tokens: t, sizes: pt.sizes}
	for t.more() {
		block, c := r.entry(2)
		if t.err == nil && c.Matrix == 2 && c.Value != 0 {
			*pt.at(int32(block), c.Row, c.Col) = c.Value
		}
	}
}

func (pt *point) readX(t *tokens) {
	count := 0
	for t.more(); t.onLine(); count++ {
		if v := t.float("a value of x"); count < len(pt.x) {
			pt.x[count] = v
		}
	}
	if count != len(pt.x) {
		t.failf("x has %d values but the problem has m = %d: this is not its solution", count, len(pt.x))
	}
}

func (pt *point) readSDPA(t *tokens) {
	find := func(label string) {
		for ; t.more(); t.rest = nil {
			if string(t.peek()) == label {
				t.rest = nil
				return
			}
		}
		t.failf("there is no %s: expected a solution file of CSDP, HiGHS or CLP, or an output file of SDPA that prints x and Y", label)
	}
	find("xVec")
	if t.more() && bytes.IndexByte(t.peek(), 'e') < len("+1.23456789") {
		pt.remark = "SDPA printed too few digits to check; set xPrint and YPrint to %+.17e in its parameter file"
	}
	pt.readX(t)
	find("yMat")
	for _, block := range pt.blocks {
		for k := 0; k < len(block) && t.err == nil; k++ {
			block[k] = t.float("an entry of yMat")
		}
	}
}

// solution carries a point back to the canonical problem, or a ray if the
// claim is a certificate.
func (f *Form) solution(pt *point, claim conic.Status) *conic.Solution {
	p, s := f.problem, f.system
	ray := claim == conic.Infeasible || claim == conic.Unbounded
	values, multipliers := s.values(pt, ray), s.multipliers(pt.x, f.written, ray)

	direct := make([]*mat.SymDense, len(p.LMIs)+len(p.PSD)-len(s.triangles))
	for k := range direct {
		direct[k] = mat.NewSymDense(s.orders[k], pt.blocks[k])
	}
	entrywise := make([]*mat.SymDense, len(s.triangles))
	for k, next := range s.triangles {
		entrywise[k] = mat.NewSymDense(s.orders[len(direct)+k], nil)
		for col := range entrywise[k].SymmetricDim() {
			for row := range col + 1 {
				entrywise[k].SetSym(row, col, multipliers[next])
				next++
			}
		}
	}
	solution := &conic.Solution{Stop: conic.StopConverged, Claim: claim, X: values, Y: multipliers[1:], PSD: direct, Z: entrywise}
	if f.orientation == InX {
		solution.X, solution.Y, solution.PSD, solution.Z = solution.Y, solution.X, solution.Z, solution.PSD
	}
	solution.X, solution.Y = solution.X[:len(p.Q)], solution.Y[:len(p.B)]
	switch claim {
	case conic.Infeasible:
		solution.X, solution.PSD = nil, nil
	case conic.Unbounded:
		solution.Y, solution.Z = nil, nil
	}
	return solution
}

// values returns the unknowns, undoing the elimination from its last step.
func (s *system) values(pt *point, ray bool) []float64 {
	free := make([]float64, len(s.columns))
	for _, st := range slices.Backward(s.steps) {
		if st.equation < 0 {
			free[st.free] = pt.dot(st.replaced.cone)
			continue
		}
		e := &s.equations[st.equation]
		rest := pt.dot(e.cone)
		for _, u := range slices.Sorted(maps.Keys(e.free)) {
			rest += e.free[u] * free[u] // the pivot's own is still zero
		}
		if !ray {
			rest -= e.rhs
		}
		free[st.free] = 0 - rest/e.free[st.free]
	}
	values := make([]float64, len(s.unknowns))
	for k, u := range s.unknowns {
		values[k] = pt.dot(u.cone)
		if u.free >= 0 {
			values[k] = free[u.free]
		}
	}
	return values
}

// multipliers returns one multiplier per equation, given those of the written
// ones. The objective's is 1, or 0 along a ray.
func (s *system) multipliers(x []float64, written []int32, ray bool) []float64 {
	multipliers := make([]float64, len(s.equations))
	if !ray {
		multipliers[0] = 1
	}
	for k, i := range written {
		multipliers[i] = x[k]
	}
	for _, i := range slices.Backward(s.order()) {
		for _, u := range s.equations[i].updates {
			multipliers[u.pivot] -= u.factor * multipliers[i]
		}
	}
	return multipliers
}
