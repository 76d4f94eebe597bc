package wire

import (
	"slices"
	"strings"

	"github.com/reins/reins/backends/conic"
)

// describeProblem returns everything about p but its arrays.
func describeProblem(p *conic.Problem) *Problem {
	return &Problem{
		Variables:      uint32(len(p.Q)),
		ZeroRows:       uint32(p.Cones.Zero),
		NonnegRows:     uint32(p.Cones.Nonneg),
		SocRows:        convert(p.Cones.SOC, func(rows int) uint32 { return uint32(rows) }),
		ExpCones:       uint32(p.Cones.Exp),
		PowerExponents: p.Cones.Power,
		P:              describeColumns(p.P),
		A:              describeColumns(p.A),
		Lmis:           convert(p.LMIs, describeBlock),
		Psd:            convert(p.PSD, describeBlock),
		Constant:       p.Constant,
		Maximize:       p.Maximize,
		Name:           text(p.Names.Problem),
		VariableNames:  describeSpans(p.Names.Variables),
		RowNames:       describeSpans(p.Names.Rows),
		LmiNames:       convert(p.Names.LMIs, text),
		PsdNames:       convert(p.Names.PSD, text),
	}
}

// Problem sends the arrays of a problem.
func (p Packer) Problem(problem *conic.Problem) error {
	p.columns(problem.P)
	p.floats(problem.Q)
	p.columns(problem.A)
	p.floats(problem.B)
	for _, blocks := range [][]conic.Block{problem.LMIs, problem.PSD} {
		for _, block := range blocks {
			p.columns(block.Atoms)
			p.terms(block.Const)
			p.terms(block.Terms)
		}
	}
	return p.out.Flush()
}

// Problem receives the arrays of the problem that m describes. The sender is
// the host, whose sizes are trusted.
func (u *Unpacker) Problem(m *Problem) (*conic.Problem, error) {
	p := &conic.Problem{
		Constant: m.GetConstant(),
		Maximize: m.GetMaximize(),
		Cones: conic.Cones{
			Zero:   int(m.GetZeroRows()),
			Nonneg: int(m.GetNonnegRows()),
			SOC:    convert(m.GetSocRows(), func(rows uint32) int { return int(rows) }),
			Exp:    int(m.GetExpCones()),
			Power:  m.GetPowerExponents(),
		},
		Names: conic.Names{
			Problem:   m.GetName(),
			Variables: m.GetVariableNames().spans(),
			Rows:      m.GetRowNames().spans(),
			LMIs:      m.GetLmiNames(),
			PSD:       m.GetPsdNames(),
		},
	}
	p.P = u.columns(m.GetP())
	p.Q = u.floats(array[float64](m.GetVariables()))
	p.A = u.columns(m.GetA())
	p.B = u.floats(array[float64](uint32(p.Cones.Rows())))
	p.LMIs = convert(m.GetLmis(), u.block)
	p.PSD = convert(m.GetPsd(), u.block)
	return p, u.finish()
}

// Units sends the arrays of a problem's units.
func (p Packer) Units(units *conic.Units) error {
	for _, values := range slices.Concat([][]float64{units.X, units.Rows}, units.LMIs, units.PSD) {
		p.floats(values)
	}
	return p.out.Flush()
}

// units receives the arrays of the units of p.
func (u *Unpacker) units(m *Solve, p *conic.Problem) (*conic.Units, error) {
	next := func(n int) []float64 { return u.floats(make([]float64, n)) }
	diagonal := func(b conic.Block) []float64 { return next(b.Order) }
	units := &conic.Units{Objective: m.GetObjectiveUnit(), Even: m.GetEvenUnits()}
	units.X = next(len(p.Q))
	units.Rows = next(len(p.B))
	units.LMIs = convert(p.LMIs, diagonal)
	units.PSD = convert(p.PSD, diagonal)
	return units, u.finish()
}

func describeColumns(c conic.Columns) *Columns {
	if c.Rows == 0 && len(c.Start) == 0 {
		return nil
	}
	return &Columns{Rows: uint32(c.Rows), Starts: uint32(len(c.Start)), Entries: uint32(len(c.Value))}
}

func (p Packer) columns(c conic.Columns) {
	p.ints(c.Start)
	p.ints(c.Index)
	p.floats(c.Value)
}

func (u *Unpacker) columns(m *Columns) conic.Columns {
	return conic.Columns{
		Rows:  int(m.GetRows()),
		Start: u.ints(array[int32](m.GetStarts())),
		Index: u.ints(array[int32](m.GetEntries())),
		Value: u.floats(array[float64](m.GetEntries())),
	}
}

func describeBlock(b conic.Block) *Block {
	return &Block{
		Order:         uint32(b.Order),
		Atoms:         describeColumns(b.Atoms),
		ConstantTerms: uint32(len(b.Const)),
		Terms:         uint32(len(b.Terms)),
	}
}

func (u *Unpacker) block(m *Block) conic.Block {
	return conic.Block{
		Order: int(m.GetOrder()),
		Atoms: u.columns(m.GetAtoms()),
		Const: u.terms(array[conic.Term](m.GetConstantTerms())),
		Terms: u.terms(array[conic.Term](m.GetTerms())),
	}
}

func describeSpans(spans []conic.Span) *Spans {
	return &Spans{
		Names:   convert(spans, func(s conic.Span) string { return text(s.Name) }),
		Starts:  convert(spans, func(s conic.Span) uint32 { return uint32(s.Start) }),
		Lengths: convert(spans, func(s conic.Span) uint32 { return uint32(s.Len) }),
	}
}

func (m *Spans) spans() []conic.Span {
	spans := array[conic.Span](uint32(len(m.GetNames())))
	for i := range spans {
		spans[i] = conic.Span{Name: m.Names[i], Start: int(m.Starts[i]), Len: int(m.Lengths[i])}
	}
	return spans
}

// text makes s fit for a protobuf string, which must be UTF-8.
func text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// convert applies f to each value, in order.
func convert[From, To any](values []From, f func(From) To) []To {
	converted := array[To](uint32(len(values)))
	for i, value := range values {
		converted[i] = f(value)
	}
	return converted
}
