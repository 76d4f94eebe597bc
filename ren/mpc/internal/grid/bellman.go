package grid

import (
	"math"
	"slices"

	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// plane is level + slopes'ξ on a patch, for ξ in the unit box.
type plane struct {
	level  float64
	slopes [maxPoint]float64
}

// under bounds the cost to go on a patch by the greater of a plane and a floor.
type under struct {
	plane
	floor float64
}

// bellman bounds the cost to go on one patch at a time.
type bellman struct {
	grid    *Grid
	nx, ns  int
	half    [maxPoint]float64 // of the widths
	patches []under           // of a cell
	routes  []route           // of a patch, one for each successor
}

// route is the level and the floor that hold for the runs into one successor.
type route struct{ level, floor float64 }

func (g *Grid) newBellmans() []*bellman {
	all := make([]*bellman, g.tube.Team.Size())
	for i := range all {
		all[i] = &bellman{grid: g, nx: g.problem.NX, ns: g.problem.NS()}
		for j, width := range g.width {
			all[i].half[j] = width / 2
		}
	}
	return all
}

// solveCell sets the value of a cell. It takes the slope of the patch that is
// cheapest at the centre, and the greatest level and floor that stay under every patch.
func (b *bellman) solveCell(k int, v *value, next table) {
	cheapest := b.boundPatches(k, v, next)
	v.level, v.floor = math.Inf(1), math.Inf(1)
	if cheapest < 0 {
		return
	}
	for i := range b.nx {
		v.slope[i] = 2 * b.patches[cheapest].slopes[i] / b.grid.width[i]
	}
	for i := range b.patches {
		f := &b.patches[i]
		level, floor := b.spreadsOf(f, v).fit(route{f.level, f.floor})
		v.level, v.floor = min(v.level, level), min(v.floor, floor)
	}
}

// boundPatches sets b.patches for a cell, and returns the cheapest or -1.
func (b *bellman) boundPatches(k int, v *value, next table) (cheapest int) {
	b.patches, cheapest = b.patches[:0], -1
	least := math.Inf(1)
	for at, n := range b.grid.live[k][v.from:v.to] {
		b.patches = append(b.patches, under{})
		f := &b.patches[at]
		b.bound(f, k, n, next)
		level := f.level
		for _, slope := range f.slopes[b.nx:b.ns] {
			level -= math.Abs(slope)
		}
		level = max(level, f.floor)
		if level < least {
			cheapest, least = at, level
		}
	}
	return cheapest
}

// spreads holds how far three planes fall from the centre of a patch to a corner:
// the patch's own, its cell's value, and the difference of the two.
type spreads struct{ patch, cell, difference float64 }

func (b *bellman) spreadsOf(f *under, v *value) (s spreads) {
	for i, slope := range f.slopes[:b.nx] {
		rise := v.slope[i] * b.half[i]
		s.patch, s.cell, s.difference = s.patch+math.Abs(slope), s.cell+math.Abs(rise), s.difference+math.Abs(slope-rise)
	}
	for _, slope := range f.slopes[b.nx:b.ns] {
		s.patch, s.difference = s.patch+math.Abs(slope), s.difference+math.Abs(slope)
	}
	return s
}

// fit returns the greatest level and floor at which the cell's value stays under a route.
func (s spreads) fit(r route) (level, floor float64) {
	return max(r.level-s.difference, r.floor-s.cell), max(r.level-s.patch, r.floor)
}

// bestInput sets u to the middle of the cheapest patch of a cell.
func (b *bellman) bestInput(k int, v *value, next table, u []float64) {
	g := b.grid
	if cheapest := b.boundPatches(k, v, next); cheapest >= 0 {
		at := g.patches.list[g.live[k][int(v.from)+cheapest]].place
		for j := b.nx; j < b.ns; j++ {
			u[j-b.nx] = g.origin[j] + (float64(at[j])+0.5)*g.width[j]
		}
	}
}

// advance lowers the arrivals of a patch's successors, for a run that has paid
// so much. It reports whether the patch can be used within the slack.
func (b *bellman) advance(k int, n int32, v *value, next table, paid, slack float64, arrivals []float64) (used bool) {
	var f under
	b.bound(&f, k, n, next)
	s := b.spreadsOf(&f, v)
	total := func(r route) float64 {
		level, floor := s.fit(r)
		return paid + min(level-v.level, floor-v.floor)
	}
	if !(total(route{f.level, f.floor}) < slack) {
		return false
	}
	for i, r := range b.routes {
		if c, arrival := b.grid.patches.list[n].successors[i], total(r); arrival < arrivals[c] {
			arrivals[c] = arrival
		}
	}
	return true
}

// bound sets f under the cost to go on patch n. It is infinite if no contender
// uses the patch.
func (b *bellman) bound(f *under, k int, n int32, next table) {
	b.routes = b.routes[:0]
	magnitude, ok := b.addCost(&f.plane, k, n)
	f.level -= ball.Error(magnitude)
	f.floor = max(f.level-ball.Spread(f.slopes[:b.ns]), b.grid.tube.Sections[k].Floor)
	if ok && k+1 < len(b.grid.live) {
		ok = b.addNext(f, n, next)
	}
	if !ok {
		*f = under{plane{level: math.Inf(1)}, math.Inf(1)}
	}
}

// addCost adds the tangent of the stage's cost at the centre of the patch. It
// reports whether the patch meets the tube and can meet the hard limits.
func (b *bellman) addCost(f *plane, k int, n int32) (magnitude float64, ok bool) {
	g := b.grid
	stage, within, at := &g.problem.Stages[k], &g.tube.Sections[k].S, &g.patches.list[n].place
	var centre [maxPoint]float64
	for j := range b.ns {
		centre[j] = g.origin[j] + float64(2*at[j]+1)*b.half[j]
		if half := b.half[j] + g.rounding[j]; centre[j]+half < within.Lo[j] || centre[j]-half > within.Hi[j] {
			return 0, false
		}
	}
	for _, penalty := range stage.Penalties {
		// Of a Peak only the farthest row counts.
		var farthest *ocp.Row
		var distance float64
		for j := penalty.From; j < penalty.To; j++ {
			row := &stage.Rows[j]
			t, slop := b.signal(row, n, &centre)
			switch excess := row.Excess(t); {
			case row.Kind == ocp.Linear:
				magnitude += b.addLine(f, row, n, 1, t, slop)
			case excess == 0:
			case row.Kind == ocp.Square:
				magnitude += b.addLine(f, row, n, excess, t, slop)
			case row.Kind == ocp.Sum:
				magnitude += b.addLine(f, row, n, math.Copysign(1, excess), t, slop)
			case row.Kind == ocp.Hard:
				var line plane
				b.addLine(&line, row, n, math.Copysign(1, excess), t, slop)
				if line.level > ball.Spread(line.slopes[:b.ns]) {
					return 0, false
				}
			case math.Abs(excess) > distance:
				farthest, distance = row, math.Abs(excess)
			}
		}
		if farthest != nil {
			t, slop := b.signal(farthest, n, &centre)
			magnitude += b.addLine(f, farthest, n, math.Copysign(1, farthest.Excess(t)), t, slop)
		}
	}
	return magnitude, true
}

// signal returns a row at the centre of a patch, and a bound on the error of its plane.
func (b *bellman) signal(row *ocp.Row, n int32, centre *[maxPoint]float64) (t, slop float64) {
	for j, c := range row.S {
		if c != 0 {
			t, slop = t+c*centre[j], slop+math.Abs(c)*b.grid.rounding[j]
		}
	}
	for i, c := range row.Out {
		out := b.grid.patches.out(n, i)
		t, slop = t+c*out[0], slop+math.Abs(c)*out[1]
	}
	return t, slop
}

// addLine adds the line of the given slope under a row's cost, and returns its magnitude.
func (b *bellman) addLine(f *plane, row *ocp.Row, n int32, slope, t, slop float64) float64 {
	level := row.Minorant(slope, t) - math.Abs(slope)*slop
	f.level += level
	for j, c := range row.S {
		f.slopes[j] += slope * c * b.half[j]
	}
	for i, c := range row.Out {
		for j, by := range b.grid.patches.out(n, i)[2:] {
			f.slopes[j] += slope * c * by
		}
	}
	return math.Abs(level)
}

// addNext adds a plane under the next stage's values on the image of the patch.
// Its slope is that of the first successor that has a value.
func (b *bellman) addNext(f *under, n int32, next table) bool {
	g, ps := b.grid, &b.grid.patches
	var centre, extent [maxStates]float64
	for i := range b.nx {
		out := ps.out(n, i)
		centre[i] = out[0]
		for _, c := range out[1:] {
			extent[i] += math.Abs(c)
		}
	}
	successors := ps.list[n].successors
	first := slices.IndexFunc(successors, func(c int32) bool { return next[c].level < math.Inf(1) })
	if first < 0 {
		return false
	}
	guide := next[successors[first]].slope
	for i := range b.nx {
		out := ps.out(n, i)
		f.level -= math.Abs(guide[i]) * (out[1] + g.rounding[i])
		for j, c := range out[2:] {
			f.slopes[j] += guide[i] * c
		}
	}
	lowest := route{math.Inf(1), math.Inf(1)}
	for _, c := range successors {
		v, middle := &next[c], &g.cells[c].centre
		// Each is a least value over the part of the cell that the image can reach.
		tilted, tiltedFloor, level := v.level, v.floor, v.level
		for i, half := range b.half[:b.nx] {
			offset := middle[i] - centre[i]
			lo, hi := offset-half, offset+half
			if lo < -extent[i] {
				lo = -extent[i]
			}
			if hi > extent[i] {
				hi = extent[i]
			}
			mid, radius := (lo+hi)/2, (hi-lo)/2+g.rounding[i]
			own := v.slope[i] * (mid - offset)
			level += own - math.Abs(v.slope[i])*radius
			tilted += own - guide[i]*mid - math.Abs(v.slope[i]-guide[i])*radius
			tiltedFloor -= guide[i]*mid + math.Abs(guide[i])*radius
		}
		r := route{f.level + greater(tilted, tiltedFloor), f.floor + greater(level, v.floor)}
		b.routes = append(b.routes, r)
		if r.level < lowest.level {
			lowest.level = r.level
		}
		if r.floor < lowest.floor {
			lowest.floor = r.floor
		}
	}
	f.level, f.floor = ball.Down(lowest.level), ball.Down(lowest.floor)
	return true
}

// greater is max without its costly care for NaN and signed zeros.
func greater(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}
