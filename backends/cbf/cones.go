package cbf

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/scan"
)

// cone is a factor of the domain of a file's variables or rows.
type cone struct {
	kind    string // F, L+, L-, L=, Q, QR, EXP, EXP*, POW or POW*
	size    int
	weights []float64 // of a power cone; they sum to 1
}

// product is the cones that size variables or rows lie in.
type product struct {
	size  int
	cones []cone
}

// readWeights reads the parameters of the power cones, and normalises them.
func (r *reader) readWeights() (all [][]float64) {
	r.line(2)
	count, left := r.integer(0, "the number of cones", 0, scan.MaxBlocks), r.integer(1, "the number of parameters", 0, scan.MaxSize)
	r.each(count, 1, func() {
		var weights []float64
		r.each(r.integer(0, "the number of a cone's parameters", 1, left), 1, func() { weights = append(weights, r.Number(0)) })
		if r.Err != nil {
			return
		}
		floats.Scale(1/math.Abs(floats.Sum(weights)), weights)
		if !(floats.Min(weights) > 0) || len(weights) > 1 && floats.Max(weights) >= 1 {
			r.Failf("the parameters of a power cone must be positive, and none negligible beside the others")
		}
		all, left = append(all, weights), left-len(weights)
	})
	return all
}

func (r *reader) readProduct() (p product) {
	r.line(2)
	p.size = r.integer(0, "the size", 0, scan.MaxSize)
	covered := 0
	r.each(r.integer(1, "the number of cones", 0, scan.MaxSize), 2, func() {
		c := r.readCone()
		covered += c.size
		last := len(p.cones) - 1
		switch {
		case covered > p.size:
			r.Failf("the cones of %s cover more than its size of %d", r.section, p.size)
		case last >= 0 && c.kind == p.cones[last].kind && (c.kind == "F" || strings.HasPrefix(c.kind, "L")):
			p.cones[last].size += c.size
		default:
			p.cones = append(p.cones, c)
		}
	})
	if covered < p.size {
		r.Failf("the cones of %s cover %d of its size of %d", r.section, covered, p.size)
	}
	return p
}

func (r *reader) readCone() cone {
	c := cone{kind: strings.ToUpper(string(r.Word(0)))}
	if label, kind, found := strings.Cut(c.kind, ":"); found {
		k, err := strconv.Atoi(strings.TrimPrefix(label, "@"))
		if err != nil || k < 0 || k >= len(r.weights[kind]) {
			r.Failf("the cone %.40q is not declared in POWCONES or POW*CONES", r.Word(0))
			return c
		}
		c.kind, c.weights = kind, r.weights[kind][k]
	}
	least, most := len(c.weights), scan.MaxSize
	switch c.kind {
	case "F", "L+", "L-", "L=":
	case "Q":
		least = 1
	case "QR":
		least = 2
	case "EXP", "EXP*":
		least, most = 3, 3
	default:
		if c.weights == nil {
			r.Failf("the cone %.40q is not supported: only F, L+, L-, L=, Q, QR, EXP, EXP*, @k:POW and @k:POW* are", r.Word(0))
		}
	}
	c.size = r.integer(1, "the size of a cone", least, most)
	return c
}

// restatement writes a file's cones as canonical ones. Each canonical row is a
// combination of sources: the file's rows, its variables, and added variables,
// numbered in that order.
type restatement struct {
	sources                       int32
	zero, nonneg, soc, exp, power group
	cones                         conic.Cones
}

// group is the rows of one kind of cone, as entries whose Col is a source.
type group struct {
	rows    int32
	entries []conic.Entry
}

// multiple is a source times a coefficient.
type multiple struct {
	source int32
	coef   float64
}

// row appends the row that is the sum of parts.
func (g *group) row(parts ...multiple) {
	for _, part := range parts {
		g.entries = append(g.entries, conic.Entry{Row: g.rows, Col: part.source, Value: part.coef})
	}
	g.rows++
}

// copyRows appends coef times each of the sources from first up to end.
func (g *group) copyRows(first, end int32, coef float64) {
	g.entries = slices.Grow(g.entries, int(end-first))
	for source := first; source < end; source++ {
		g.row(multiple{source, coef})
	}
}

// addProduct requires that the sources from first on lie in p.
func (s *restatement) addProduct(p product, first int32) {
	for _, c := range p.cones {
		s.addCone(c, first)
		first += int32(c.size)
	}
}

func (s *restatement) addCone(c cone, first int32) {
	end := first + int32(c.size)
	switch c.kind {
	case "L=":
		s.zero.copyRows(first, end, -1) // so that the row reads Ax = -b
	case "L+":
		s.nonneg.copyRows(first, end, 1)
	case "L-":
		s.nonneg.copyRows(first, end, -1)
	case "Q":
		s.addNorm(multiple{first, 1}, first+1, end)
	case "QR": // 2uv ≥ |w|² is ((u+v)/√2, (u-v)/√2, w) in the second-order cone
		const c45 = math.Sqrt2 / 2
		s.soc.row(multiple{first, c45}, multiple{first + 1, c45})
		s.soc.row(multiple{first, c45}, multiple{first + 1, -c45})
		s.soc.copyRows(first+2, end, 1)
		s.cones.SOC = append(s.cones.SOC, c.size)
	case "EXP": // the file has the rows in reverse
		s.exp.row(multiple{first + 2, 1})
		s.exp.row(multiple{first + 1, 1})
		s.exp.row(multiple{first, 1})
	case "EXP*": // (u, v, w) is in the dual cone when (u-v, -u, w) is in the cone
		s.exp.row(multiple{first + 2, 1}, multiple{first + 1, -1})
		s.exp.row(multiple{first + 2, -1})
		s.exp.row(multiple{first, 1})
	case "POW", "POW*":
		s.addPower(c, first, end)
	}
}

// addNorm requires that bound is at least the norm of the sources from first up to end.
func (s *restatement) addNorm(bound multiple, first, end int32) {
	s.soc.row(bound)
	s.soc.copyRows(first, end, 1)
	s.cones.SOC = append(s.cones.SOC, 1+int(end-first))
}

// addPower requires that the weighted geometric mean of the cone's first
// sources is at least the norm of the rest. The dual cone divides each of the
// first by its weight.
func (s *restatement) addPower(c cone, first, end int32) {
	base := func(k int) multiple {
		if c.kind == "POW*" {
			return multiple{first + int32(k), 1 / c.weights[k]}
		}
		return multiple{first + int32(k), 1}
	}
	tail := first + int32(len(c.weights))
	bounded := multiple{tail, 1}
	switch {
	case tail == end:
		s.nonneg.copyRows(first, end, 1)
		return
	case len(c.weights) == 1:
		s.addNorm(base(0), tail, end)
		return
	case end-tail > 1:
		bounded = s.newVariable()
		s.addNorm(bounded, tail, end)
	}
	// Each cone takes one more base into the mean of those before it.
	mean, weight := base(0), c.weights[0]
	for k := 1; k < len(c.weights); k++ {
		next := bounded
		if k+1 < len(c.weights) {
			next = s.newVariable()
		}
		s.power.row(mean)
		s.power.row(base(k))
		s.power.row(next)
		s.cones.Power = append(s.cones.Power, weight/(weight+c.weights[k]))
		mean, weight = next, weight+c.weights[k]
	}
}

func (s *restatement) newVariable() multiple {
	s.sources++
	return multiple{s.sources - 1, 1}
}

// finish returns the canonical cones, and the matrix that maps the sources to their rows.
func (s *restatement) finish() (conic.Cones, conic.Columns) {
	var all group
	for _, g := range []group{s.zero, s.nonneg, s.soc, s.exp, s.power} {
		for k := range g.entries {
			g.entries[k].Row += all.rows
		}
		all = group{all.rows + g.rows, append(all.entries, g.entries...)}
	}
	s.cones.Zero, s.cones.Nonneg, s.cones.Exp = int(s.zero.rows), int(s.nonneg.rows), int(s.exp.rows/3)
	return s.cones, conic.NewColumns(int(all.rows), int(s.sources), all.entries)
}
