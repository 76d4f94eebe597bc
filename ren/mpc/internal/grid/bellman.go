package grid

import (
	"math"

	"github.com/reins/reins/internal/parallel"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// plane is level + slopes'ξ on a patch, for ξ in the unit box.
type plane struct {
	level  float64
	slopes [maxPoint]float64
}

// least returns the plane's value at its lowest corner.
func (f *plane) least() float64 {
	level := f.level
	for _, slope := range f.slopes {
		level -= math.Abs(slope)
	}
	return level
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
	patches []under // of a cell
	routes  []route // of a patch, one for each successor
}

// route is the level and the floor that hold for the runs into one successor.
type route struct{ level, floor float64 }

func (g *Grid) newBellmans() []*bellman {
	all := make([]*bellman, parallel.Workers())
	for i := range all {
		all[i] = &bellman{grid: g, nx: g.problem.NX, ns: g.problem.NS()}
	}
	return all
}

// solveCell sets the value of a cell. It takes the slope of the patch that is
// cheapest at the centre, and the greatest level and floor that stay under every patch.
func (b *bellman) solveCell(k int, v *value, next table) {
	cheapest := b.boundPatches(k, v, next)
	if v.level, v.floor = math.Inf(1), math.Inf(1); cheapest < 0 {
		return
	}
	for i := range b.nx {
		v.slope[i] = 2 * b.patches[cheapest].slopes[i] / b.grid.width[i]
	}
	for i := range b.patches {
		level, floor := b.fit(&b.patches[i], v)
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
		if level = max(level, f.floor); level < least {
			cheapest, least = at, level
		}
	}
	return cheapest
}

// fit returns the greatest level and floor at which a value stays under a patch's bound.
func (b *bellman) fit(f *under, v *value) (level, floor float64) {
	tilted, spread := f.plane, 0.0
	for i := range b.nx {
		rise := v.slope[i] * b.grid.width[i] / 2
		tilted.slopes[i] -= rise
		spread += math.Abs(rise)
	}
	return max(tilted.least(), f.floor-spread), max(f.least(), f.floor)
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
	total := func() float64 {
		level, floor := b.fit(&f, v)
		return paid + min(level-v.level, floor-v.floor)
	}
	if len(b.routes) == 0 {
		return total() < slack
	}
	ps := &b.grid.patches
	for i, r := range b.routes {
		f.level, f.floor = r.level, r.floor
		if c, arrival := ps.successors[int(ps.list[n].from)+i], total(); arrival < slack {
			arrivals[c], used = min(arrivals[c], arrival), true
		}
	}
	return used
}

// bound sets f under the cost to go on patch n. It is infinite if no contender
// uses the patch.
func (b *bellman) bound(f *under, k int, n int32, next table) {
	b.routes = b.routes[:0]
	magnitude, ok := b.addCost(&f.plane, k, n)
	f.level -= ocp.Rounding * magnitude
	f.floor = max(f.least(), 0)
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
	stage, within := &g.problem.Stages[k], g.tube.Sections[k].S
	var centre [maxPoint]float64
	for j := range b.ns {
		centre[j] = g.origin[j] + (float64(g.patches.list[n].place[j])+0.5)*g.width[j]
		if reach := 0.501 * g.width[j]; centre[j]+reach < within.Lo[j] || centre[j]-reach > within.Hi[j] {
			return 0, false
		}
	}
	for _, penalty := range stage.Penalties {
		var peak plane
		for j := penalty.From; j < penalty.To; j++ {
			row := &stage.Rows[j]
			t, slop := b.signal(row, n, &centre)
			slope := row.Excess(t.level)
			if row.Kind == ocp.Hard {
				for _, c := range t.slopes {
					slop += math.Abs(c)
				}
				if math.Abs(slope) > slop*(1+ocp.Rounding) {
					return 0, false
				}
			}
			if row.Kind == ocp.Hard || slope == 0 {
				continue
			}
			if row.Kind != ocp.Square {
				slope = math.Copysign(1, slope)
			}
			line := row.Minorant(slope, t.level) - math.Abs(slope)*slop
			magnitude += math.Abs(line)
			if row.Kind != ocp.Peak {
				f.add(line, slope, &t)
			} else if line > peak.level {
				peak = plane{}
				peak.add(line, slope, &t)
			}
		}
		if penalty.Kind == ocp.Peak {
			f.add(peak.level, 1, &peak)
		}
	}
	return magnitude, true
}

func (f *plane) add(level, weight float64, other *plane) {
	f.level += level
	for j := range f.slopes {
		f.slopes[j] += weight * other.slopes[j]
	}
}

// signal returns a row on a patch, with a bound on its error.
func (b *bellman) signal(row *ocp.Row, n int32, centre *[maxPoint]float64) (t plane, slop float64) {
	g := b.grid
	for j, c := range row.S {
		if c != 0 {
			t.level, t.slopes[j] = t.level+c*centre[j], c*g.width[j]/2
			slop += ocp.Rounding * math.Abs(c) * (math.Abs(centre[j]) + math.Abs(g.origin[j]))
		}
	}
	for i, c := range row.Out {
		out := g.patches.out(n, i)
		t.level, slop = t.level+c*out[0], slop+math.Abs(c)*out[1]
		for j, slope := range out[2:] {
			t.slopes[j] += c * slope
		}
	}
	return t, slop
}

// addNext adds a plane under the next stage's values on the image of the patch.
// Its slope is that of the successor nearest to the image's centre.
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
	successors := ps.successors[ps.list[n].from:ps.list[n].to]
	var guide *value
	nearest := math.Inf(1)
	for _, c := range successors {
		distance := 0.0
		for i := range b.nx {
			distance += math.Abs(g.cells[c].centre[i]-centre[i]) / g.width[i]
		}
		if distance < nearest && next[c].level < math.Inf(1) {
			guide, nearest = &next[c], distance
		}
	}
	if guide == nil {
		return false
	}
	for i := range b.nx {
		out, slope := ps.out(n, i), guide.slope[i]
		f.level -= math.Abs(slope) * (out[1] + ocp.Rounding*(math.Abs(g.origin[i])+extent[i]))
		for j, c := range out[2:] {
			f.slopes[j] += slope * c
		}
	}
	lowest := route{math.Inf(1), math.Inf(1)}
	for _, c := range successors {
		v := &next[c]
		// Each is a least value over the part of the cell that the image can reach.
		tilted, tiltedFloor, level := v.level, v.floor, v.level
		for i := range b.nx {
			offset := g.cells[c].centre[i] - centre[i]
			lo, hi := offset-g.width[i]/2, offset+g.width[i]/2
			if lo < -extent[i] {
				lo = -extent[i]
			}
			if hi > extent[i] {
				hi = extent[i]
			}
			tilted += leastOn(v.slope[i]-guide.slope[i], lo, hi) - v.slope[i]*offset
			level += leastOn(v.slope[i], lo, hi) - v.slope[i]*offset
			tiltedFloor += leastOn(-guide.slope[i], lo, hi)
		}
		r := route{f.level + max(tilted, tiltedFloor), f.floor + max(level, v.floor)}
		r.level, r.floor = r.level*(1-math.Copysign(ocp.Rounding, r.level)), r.floor*(1-ocp.Rounding)
		b.routes = append(b.routes, r)
		lowest = route{min(lowest.level, r.level), min(lowest.floor, r.floor)}
	}
	f.level, f.floor = lowest.level, lowest.floor
	return true
}

// leastOn returns the least of slope·d over lo ≤ d ≤ hi.
func leastOn(slope, lo, hi float64) float64 {
	if slope < 0 {
		return slope * hi
	}
	return slope * lo
}
