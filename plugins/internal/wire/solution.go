package wire

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
)

// DescribeSolution returns everything about s but its arrays.
func DescribeSolution(s *conic.Solution) *Solution {
	return &Solution{
		Stop:       text(string(s.Stop)),
		Claim:      text(string(s.Claim)),
		XLength:    uint32(len(s.X)),
		YLength:    uint32(len(s.Y)),
		PsdOrders:  convert(s.PSD, order),
		ZOrders:    convert(s.Z, order),
		Iterations: uint32(max(s.Iterations, 0)),
		Seconds:    s.Seconds,
		Files:      convert(s.Files, text),
		Detail:     text(s.Detail),
	}
}

func order(m *mat.SymDense) uint32 {
	if m == nil {
		return 0
	}
	return uint32(m.SymmetricDim())
}

// eachRow calls f on the upper triangle of m, row by row.
func eachRow(m *mat.SymDense, f func([]float64)) {
	for i := range int(order(m)) {
		raw := m.RawSymmetric()
		f(raw.Data[i*raw.Stride+i : i*raw.Stride+raw.N])
	}
}

// Solution sends the arrays of a solution.
func (p Packer) Solution(s *conic.Solution) error {
	p.floats(s.X)
	p.floats(s.Y)
	for _, m := range slices.Concat(s.PSD, s.Z) {
		eachRow(m, p.floats)
	}
	return p.out.Flush()
}

// Solution receives the arrays of the solution that m describes. Any m is safe:
// no size is used until it is found to be that of p.
func (u *Unpacker) Solution(m *Solution, p *conic.Problem) (*conic.Solution, error) {
	s := &conic.Solution{
		Stop:       conic.Stop(m.GetStop()),
		Claim:      cmp.Or(conic.Status(m.GetClaim()), conic.Unknown),
		Iterations: int(m.GetIterations()),
		Seconds:    m.GetSeconds(),
		Files:      m.GetFiles(),
		Detail:     m.GetDetail(),
	}
	err := cmp.Or(
		checkWords(s),
		checkSize("the length of x", m.GetXLength(), len(p.Q)),
		checkSize("the length of y", m.GetYLength(), len(p.B)),
		checkOrders("PSD variables", m.GetPsdOrders(), p.PSD),
		checkOrders("LMI multipliers", m.GetZOrders(), p.LMIs))
	if err != nil {
		return nil, err
	}
	s.X = u.floats(array[float64](m.GetXLength()))
	s.Y = u.floats(array[float64](m.GetYLength()))
	s.PSD = convert(m.GetPsdOrders(), u.matrix)
	s.Z = convert(m.GetZOrders(), u.matrix)
	return s, u.finish()
}

func (u *Unpacker) matrix(order uint32) *mat.SymDense {
	if order == 0 {
		return nil
	}
	m := mat.NewSymDense(int(order), nil)
	eachRow(m, func(row []float64) { u.floats(row) })
	return m
}

func checkWords(s *conic.Solution) error {
	switch s.Stop {
	case "", conic.StopConverged, conic.StopLimit, conic.StopCancelled, conic.StopStalled, conic.StopExported:
	default:
		return fmt.Errorf("%.40q is no reason to stop", s.Stop)
	}
	if !s.Claim.Answered() && s.Claim != conic.Unknown && s.Claim != conic.Exported {
		return fmt.Errorf("%.40q is no status", s.Claim)
	}
	return nil
}

func checkSize(name string, got uint32, want int) error {
	if got != 0 && int(got) != want {
		return fmt.Errorf("%s is %d, not %d", name, got, want)
	}
	return nil
}

func checkOrders(name string, orders []uint32, blocks []conic.Block) error {
	if err := checkSize("the number of "+name, uint32(len(orders)), len(blocks)); err != nil {
		return err
	}
	orderName := "the order of one of the " + name
	for i, order := range orders {
		if err := checkSize(orderName, order, blocks[i].Order); err != nil {
			return err
		}
	}
	return nil
}
