package modeling

import (
	"context"
	"fmt"
	"strconv"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/stoppable"
)

// objectiveName labels the variables and rows that the objective needs.
const objectiveName = "objective"

// Compiled is a model in canonical form, with the map back to its variables and
// constraints. Later changes to the model do not affect it.
type Compiled struct {
	// Problem is what backends solve or export. Its variables begin with the
	// model's free ones, and its PSD variables are the model's, both in the
	// order of declaration; see [Model.PSD] for the one exception.
	Problem *conic.Problem

	model       *Model
	declared    int // how many of the variables are the model's own
	homes       []home
	constraints []placed
	rowStart    [cones]int
}

// home says where a PSD variable of the model is found in the problem.
type home struct {
	*block
	place int  // in Problem.PSD, or in Problem.LMIs if free
	free  bool // its triangle is made of free variables
	first int  // the first of those
}

// placed is a constraint with the place of its multipliers.
type placed struct {
	*named
	cone   cone
	start  int     // in its cone, or among the LMIs
	weight float64 // a nonlinear constraint's dual over the multiplier of that row
}

// compiler holds a problem under construction.
type compiler struct {
	*Compiled
	source    *Model
	name      string // of the constraint at hand
	variables int
	rows      [cones][]row
	spans     [cones][]conic.Span
	standIns  map[key]int // free variables that equal products of PSD variables
	cost      builder
	quadratic []conic.Entry
	lmi       lmiBuilder
}

// Compile turns the model into a canonical problem, or returns its first mistake.
func (m *Model) Compile() (*Compiled, error) { return m.CompileContext(context.Background()) }

// CompileContext is [Model.Compile] that gives up within half a second of ctx's
// end, with its error.
func (m *Model) CompileContext(ctx context.Context) (*Compiled, error) {
	source := *m // the work may outlast the call
	return stoppable.Soon(ctx, func(ctx context.Context) (*Compiled, error) { return source.compile(ctx, m) })
}

// compile compiles m, which is a copy of owner.
func (m *Model) compile(ctx context.Context, owner *Model) (*Compiled, error) {
	if m.err != nil {
		return nil, m.err
	}
	c := &compiler{variables: m.free, source: m, Compiled: &Compiled{
		Problem:     &conic.Problem{Maximize: m.maximize, Names: conic.Names{Problem: m.Name}},
		model:       owner,
		declared:    m.free,
		constraints: make([]placed, 0, len(m.constraints)),
	}}
	c.reserveRows()
	if err := c.addVariables(); err != nil {
		return nil, err
	}
	for i := range m.constraints {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := c.addConstraint(&m.constraints[i]); err != nil {
			return nil, constraintError(c.name, err)
		}
	}
	c.name = objectiveName
	if err := c.addObjective(); err != nil {
		return nil, objectiveError(err)
	}
	c.emit()
	distinguish(&c.Problem.Names)
	return c.Compiled, nil
}

func (c *compiler) addVariables() error {
	m, names := c.source, &c.Problem.Names
	for _, v := range m.variables {
		if v.len > 0 {
			names.Variables = append(names.Variables, conic.Span{Name: v.name, Start: v.start, Len: v.len})
		}
	}
	c.homes = make([]home, len(m.blocks))
	for i := range m.constraints {
		matrix := &m.constraints[i].matrix
		for _, p := range matrix.parts {
			if x := p.core.block; x != nil && !x.lifted && x.order <= matrix.rows {
				c.homes[x.index].free = true
			}
		}
	}
	for i, x := range m.blocks {
		if x.order+len(x.knownAtoms().extra) > maxAtoms {
			return fmt.Errorf("variable %q is multiplied by more than %d different vectors", x.name, maxAtoms)
		}
		h := &c.homes[i]
		h.block, c.name = x, x.name
		switch {
		case x.order == 0:
		case h.free:
			h.place, h.first = len(c.Problem.LMIs), c.newVariables(triangle(x.order))
			if err := c.addLMI(1, x.whole.mat.factored()); err != nil {
				return err
			}
		default:
			h.place, names.PSD = len(names.PSD), append(names.PSD, x.name)
			if x.lifted {
				c.addRow(zeroCone, -1, keyForm(productKey(i, 0, 0)).shift(-1))
			}
		}
	}
	return nil
}

// newVariables adds n free variables and returns the index of the first.
func (c *compiler) newVariables(n int) int {
	if n == 0 {
		return c.variables
	}
	names := &c.Problem.Names
	if last := len(names.Variables) - 1; c.variables > c.declared && names.Variables[last].Name == c.name {
		names.Variables[last].Len += n
	} else {
		names.Variables = append(names.Variables, conic.Span{Name: c.name, Start: c.variables, Len: n})
	}
	c.variables += n
	return c.variables - n
}

// standIn returns a new free variable that equals f.
func (c *compiler) standIn(f form) int {
	index := c.newVariables(1)
	c.addRow(zeroCone, 1, combine(1, f, -1, variableForm(index)))
	return index
}

// asFree calls visit with free variables and coefficients whose sum equals t.
func (c *compiler) asFree(t term, visit func(index int, coef float64)) {
	switch block := t.key.block(); {
	case block < 0:
		visit(int(t.key), t.coef)
	case c.homes[block].free:
		h := c.homes[block]
		a, b := t.key.atoms()
		h.knownAtoms().eachPair(a, b, func(i, j int, value float64) {
			visit(h.first+packed(h.order, i, j), t.coef*value)
		})
	default:
		index, known := c.standIns[t.key]
		if !known {
			if c.standIns == nil {
				c.standIns = make(map[key]int)
			}
			index = c.standIn(keyForm(t.key))
			c.standIns[t.key] = index
		}
		visit(index, t.coef)
	}
}

func (c *compiler) addConstraint(n *named) (err error) {
	c.name = n.name
	at := placed{named: n, cone: n.cone(), start: len(c.rows[n.cone()])}
	switch n.kind {
	case linearKind:
		err = c.addLinear(at.cone, n.relation, n.rows)
	case coneKind:
		err = c.addConeConstraint(&n.Constraint)
	case lmiKind:
		at.start = len(c.Problem.LMIs)
		err = c.addLMI(n.relation.sign(), n.matrix)
	case nonlinearKind:
		err = c.addNonlinear(&at)
	}
	c.constraints = append(c.constraints, at)
	return err
}

// distinguish appends #2, #3 and so on to the repeats of a name.
func distinguish(names *conic.Names) {
	seen := make(map[string]int)
	rename := func(name *string) {
		base := *name
		for seen[base]++; seen[base] > 1; seen[base]++ {
			*name = base + "#" + strconv.Itoa(seen[base])
			if seen[*name] == 0 {
				seen[*name] = 1
				return
			}
		}
	}
	for _, spans := range [][]conic.Span{names.Variables, names.Rows} {
		for i := range spans {
			rename(&spans[i].Name)
		}
		clear(seen)
	}
	for _, blocks := range [][]string{names.LMIs, names.PSD} {
		for i := range blocks {
			rename(&blocks[i])
		}
	}
}
