package modeling

import (
	"fmt"
	"math"
	"sort"
	"strings"
	"text/tabwriter"

	"github.com/reins/reins/backends/conic"
)

// Longer lists are cut short when printed.
const (
	shownTerms = 8
	shownRows  = 4
	shownLines = 40
)

var relationSigns = [...]string{equal: "=", atMost: "≤", atLeast: "≥"}

// String shows the variables, the objective and the constraints, abridged.
func (m *Model) String() string {
	if m.err != nil {
		return "invalid model: " + m.err.Error()
	}
	var text strings.Builder
	if m.Name != "" {
		fmt.Fprintln(&text, m.Name)
	}
	sense := "minimize"
	if m.maximize {
		sense = "maximize"
	}
	fmt.Fprintf(&text, "%s\n  %s\n", sense, m.showFunction(m.objective.affine.form(), m.objective.curves.get()))
	section(&text, "subject to", len(m.constraints), func(i int) string {
		return m.constraints[i].name + ":\t" + m.showConstraint(m.constraints[i].Constraint)
	})
	section(&text, "over", len(m.variables), func(i int) string {
		return m.variables[i].name + ":\t" + m.variables[i].shape()
	})
	return strings.TrimSuffix(text.String(), "\n")
}

func section(text *strings.Builder, title string, n int, line func(i int) string) {
	if n == 0 {
		return
	}
	fmt.Fprintln(text, title)
	table := tabwriter.NewWriter(text, 0, 0, 1, ' ', 0)
	fmt.Fprintf(table, "  %s\n", abridged(n, shownLines, "\n  ", line))
	_ = table.Flush() // a strings.Builder never fails
}

// abridged joins up to limit of n items.
func abridged(n, limit int, separator string, item func(i int) string) string {
	items := make([]string, min(n, limit))
	for i := range items {
		items[i] = item(i)
	}
	if n > limit {
		items = append(items, fmt.Sprintf("… (%d more)", n-limit))
	}
	return strings.Join(items, separator)
}

func (v variable) shape() string {
	switch v.kind {
	case scalarVariable:
		return "scalar"
	case vectorVariable:
		return fmt.Sprintf("vector of %d", v.rows)
	case liftedVariable:
		return fmt.Sprintf("lifted vector of %d", v.rows)
	}
	kinds := map[variableKind]string{
		matrixVariable: "matrix", symmetricVariable: "symmetric", hollowVariable: "hollow symmetric", psdVariable: "PSD",
	}
	return fmt.Sprintf("%s %d×%d", kinds[v.kind], v.rows, v.cols)
}

func (m *Model) showConstraint(c Constraint) string {
	switch c.kind {
	case lmiKind:
		return fmt.Sprintf("%s %s 0", m.showMatrix(c.matrix), map[relation]string{atMost: "⪯", atLeast: "⪰"}[c.relation])
	case coneKind:
		return m.showCone(c)
	}
	return abridged(len(c.rows), shownRows, "\n  \t", func(i int) string {
		f := c.rows[i]
		return fmt.Sprintf("%s %s %s", m.showFunction(form{terms: f.terms}, c.curves), relationSigns[c.relation], number(-f.constant))
	})
}

// showMatrix gives the order of an LMI and the variables in it.
func (m *Model) showMatrix(f factored) string {
	var names []string
	seen := make(map[string]bool)
	note := func(name string) {
		if !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	for _, p := range f.parts {
		if p.core.block != nil {
			note(p.core.block.name)
		}
		for _, cell := range p.core.cells {
			if block := cell.key.block(); block >= 0 {
				note(m.blocks[block].name)
			} else {
				note(m.owner(cell.key).name)
			}
		}
	}
	if len(names) == 0 {
		return fmt.Sprintf("[%d×%d constant]", f.rows, f.cols)
	}
	return fmt.Sprintf("[%d×%d in %s]", f.rows, f.cols, abridged(len(names), shownTerms, ", ", func(i int) string { return names[i] }))
}

func (m *Model) showForms(rows forms) string {
	return abridged(len(rows), shownRows, ", ", func(i int) string { return m.showFunction(rows[i], nil) })
}

func (m *Model) showFunction(f form, all curves) string {
	text := abridged(len(all)+len(f.terms), shownTerms, " ", func(i int) string {
		if i < len(all) {
			return multiple(all[i].weight, m.showCurve(all[i]))
		}
		t := f.terms[i-len(all)]
		return multiple(t.coef, m.showKey(t.key))
	})
	if text == "" {
		return number(f.constant)
	}
	if f.constant != 0 {
		text += " " + multiple(math.Copysign(1, f.constant), number(math.Abs(f.constant)))
	}
	if rest, negative := strings.CutPrefix(text, "- "); negative {
		return "-" + rest
	}
	return strings.TrimPrefix(text, "+ ")
}

// multiple shows coef·name with its sign in front.
func multiple(coef float64, name string) string {
	if math.Abs(coef) != 1 {
		name = number(math.Abs(coef)) + " " + name
	}
	if coef < 0 {
		return "- " + name
	}
	return "+ " + name
}

func number(x float64) string { return fmt.Sprintf("%.6g", x+0) }

func (m *Model) showCone(c Constraint) string {
	switch c.section {
	case expCone:
		return fmt.Sprintf("(%s) ∈ expcone", m.showForms(c.rows))
	case powerCone:
		return fmt.Sprintf("(%s) ∈ powercone(%s)", m.showForms(c.rows), number(c.alpha))
	}
	return fmt.Sprintf("norm2(%s) ≤ %s", m.showForms(c.rows[1:]), m.showFunction(c.rows[0], nil))
}

func (m *Model) showCurve(c curve) string {
	name := curveNames[c.kind]
	switch {
	case c.kind == dotProduct:
		return fmt.Sprintf("(%s)·(%s)", m.showForms(c.a), m.showForms(c.right()))
	case c.kind == relativeEntropy:
		return fmt.Sprintf("%s(%s, %s)", name, m.showForms(c.a), m.showForms(c.b))
	case c.matrix != nil:
		return name + m.showMatrix(c.matrix.get())
	case c.parameter != 0:
		return fmt.Sprintf("%s(%s; %s)", name, m.showForms(c.a), number(c.parameter))
	}
	return fmt.Sprintf("%s(%s)", name, m.showForms(c.a))
}

// owner returns the declaration of a free variable.
func (m *Model) owner(k key) variable {
	return m.variables[sort.Search(len(m.variables), func(i int) bool {
		return m.variables[i].start+m.variables[i].len > int(k)
	})]
}

func (m *Model) showKey(k key) string {
	if k.block() >= 0 {
		return m.blocks[k.block()].showProduct(k.atoms())
	}
	v := m.owner(k)
	at := int(k) - v.start
	switch v.kind {
	case scalarVariable:
		return v.name
	case vectorVariable:
		return fmt.Sprintf("%s[%d]", v.name, at)
	case matrixVariable:
		return fmt.Sprintf("%s[%d,%d]", v.name, at/v.cols, at%v.cols)
	}
	i, j := 0, at
	if v.kind == hollowVariable {
		j++
	}
	for j >= v.rows {
		i++
		j += i - v.rows
		if v.kind == hollowVariable {
			j++
		}
	}
	return fmt.Sprintf("%s[%d,%d]", v.name, i, j)
}

// showProduct numbers the entries of a lifted vector from 0, and calls the extra
// atoms a0, a1 and so on.
func (x *block) showProduct(a, b int32) string {
	atom := func(atom int32) string {
		switch {
		case int(atom) >= x.order:
			return fmt.Sprintf("a%d", int(atom)-x.order)
		case x.lifted:
			atom--
		}
		return fmt.Sprint(atom)
	}
	if x.lifted && a == 0 {
		return fmt.Sprintf("%s[%s]", x.name, atom(b))
	}
	return fmt.Sprintf("%s[%s,%s]", x.name, atom(a), atom(b))
}

// show prints a vector whose origin is o.
func (o origin) show(text func(*Model) string) string {
	if o.err != nil {
		return "invalid expression: " + o.err.Error()
	}
	return text(o.model)
}

// String shows the expression, abridged.
func (s Scalar) String() string { return s.function().String() }

// String shows the expression, abridged.
func (f Nonlinear) String() string {
	return f.affine.vec.show(func(m *Model) string { return m.showFunction(f.affine.form(), f.curves.get()) })
}

// String shows the expression, abridged.
func (v Vec) String() string {
	return v.show(func(m *Model) string { return "(" + m.showForms(v.forms()) + ")" })
}

// String shows the expression, abridged.
func (f NonlinearVec) String() string {
	return f.show(func(m *Model) string {
		return "(" + abridged(f.Len(), shownRows, ", ", func(i int) string { return m.showCurve(f.entries[i]) }) + ")"
	})
}

// String shows the shape and the variables.
func (x Mat) String() string {
	return x.show(func(m *Model) string { return m.showMatrix(x.factored()) })
}

// String shows the shape and the variables.
func (s Sym) String() string { return s.mat.String() }

// String summarises the status, the objective, the errors and the work done.
func (s *Solution) String() string {
	var text strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-11s"+format+"\n", append([]any{label}, args...)...)
	}
	r, p := s.Result, s.Problem
	line("status", "%s", s.Status)
	if r.Reason != "" {
		line("reason", "%s", r.Reason)
	}
	switch {
	case s.Status == conic.Infeasible || s.Status == conic.Unbounded:
		line("errors", "certificate %.1e", r.CertificateError)
	case !math.IsNaN(s.Objective):
		line("objective", "%.9g (dual %.9g)", s.Objective, s.DualObjective)
		line("errors", "primal %.1e, dual %.1e, gap %.1e", r.PrimalError, r.DualError, r.Gap)
	}
	line("problem", "%s: %d variables, %d rows, %d LMIs, %d PSD variables",
		strings.ToUpper(string(p.Class())), len(p.Q), len(p.B), len(p.LMIs), len(p.PSD))
	line("solver", "%s after %d iterations, %.3g s", strings.TrimSpace(r.Backend+" "+string(r.Stop)), r.Iterations, r.Seconds)
	if len(r.Files) > 0 {
		line("files", "%s", strings.Join(r.Files, ", "))
	}
	return strings.TrimSuffix(text.String(), "\n")
}
