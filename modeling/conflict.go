package modeling

import (
	"cmp"
	"context"
	"slices"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
)

// Conflict returns the names of constraints that cannot hold together, or nil
// if the model is not found infeasible. Without any one of them, the others are
// no longer found infeasible. Naming k out of n takes about 2k·log₂(n/k) solves.
func (m *Model) Conflict(ctx context.Context, session backends.Session) ([]string, error) {
	var names []string
	seen := make(map[string]bool)
	for _, c := range m.constraints {
		if !seen[c.name] {
			seen[c.name], names = true, append(names, c.name)
		}
	}
	if conflict, err := m.infeasibleWith(ctx, session, names); !conflict {
		return nil, err
	}
	for size := len(names); size > 1; {
		size = (size + 1) / 2
		for from := 0; from < len(names); {
			others := slices.Concat(names[:from], names[min(from+size, len(names)):])
			switch conflict, err := m.infeasibleWith(ctx, session, others); {
			case err != nil:
				return nil, err
			case conflict:
				names = others
			default:
				from += size
			}
		}
	}
	return names, nil
}

// infeasibleWith reports whether the constraints with these names are found infeasible.
func (m *Model) infeasibleWith(ctx context.Context, session backends.Session, names []string) (bool, error) {
	kept := make(map[string]bool, len(names))
	for _, name := range names {
		kept[name] = true
	}
	trial := *m
	trial.objective = Nonlinear{}
	trial.constraints = slices.DeleteFunc(slices.Clone(m.constraints), func(c named) bool { return !kept[c.name] })
	sol, err := trial.Solve(ctx, session)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return false, err
	}
	return sol.Status == conic.Infeasible, nil
}
