package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/problemfile"
	"github.com/reins/reins/plugins/config"
)

func (a *app) backendsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backends [FILE]",
		Short: "List the backends and routes, and say where a problem would go",
		Long: `List every backend with its features, or with what to install, and the routes in
force. Given a problem file, say which backend it would go to and why.`,
		Example: `  reins backends
  reins backends afiro.mps --config routes.yaml`,
		Args: arguments("[FILE]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			configured, err := a.configuration()
			if err != nil {
				return err
			}
			report := &backendsReport{Config: configured.File}
			if len(args) == 0 {
				for _, route := range configured.Routes {
					report.Routes = append(report.Routes, routeReport{Condition: route.Condition(), Backend: route.To.Name})
				}
			} else {
				p, err := problemfile.ReadContext(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				report.explain(p, configured.Explain(cmd.Context(), p))
			}
			report.Backends = surveyBackends(cmd.Context(), configured)
			return a.print(report)
		},
	}
	a.addBackendFlags(cmd)
	return cmd
}

type backendsReport struct {
	Config   string          `json:"config,omitzero"`
	Backends []backendReport `json:"backends"`
	Routes   []routeReport   `json:"routes"`
	Problem  *problemReport  `json:"problem,omitzero"`
	Backend  string          `json:"backend,omitzero"` // where the problem would go
}

type backendReport struct {
	Name      string   `json:"name"`
	Available bool     `json:"available"`
	Features  []string `json:"features"`
	Reason    string   `json:"reason,omitzero"` // why it is not available

	named  backends.Named
	solves bool
}

type routeReport struct {
	Condition string   `json:"condition"`
	Backend   string   `json:"backend"`
	Decision  string   `json:"decision,omitzero"`
	Steps     []string `json:"steps,omitzero"` // how the problem would be rewritten
	Seconds   float64  `json:"estimated_seconds,omitzero"`
}

type problemReport struct {
	Class conic.Class `json:"class"`
	backends.Size
}

// surveyBackends starts every backend, all at once, to learn what it can do.
func surveyBackends(ctx context.Context, configured *config.Config) []backendReport {
	names := configured.Names()
	reports := make([]backendReport, len(names))
	var probes sync.WaitGroup
	for i, name := range names {
		probes.Go(func() {
			reports[i].Name = name
			if err := reports[i].probe(ctx, configured); err != nil {
				reports[i].Reason = err.Error()
			}
		})
	}
	probes.Wait()
	return reports
}

func (r *backendReport) probe(ctx context.Context, configured *config.Config) (err error) {
	if r.named, err = configured.Named(r.Name); err != nil {
		return err
	}
	f, err := backends.Probe(ctx, r.named.Backend)
	if err != nil {
		return err
	}
	r.Available, r.solves = true, f.Solves
	for _, feature := range []struct {
		name    string
		present bool
	}{
		{"linear", true}, {"quadratic", f.Quadratic}, {"soc", f.SOC}, {"exp", f.Exp}, {"power", f.Power},
		{"lmi", f.LMI}, {"psd_variable", f.PSDVariable}, {"factored", f.Factored}, {"warm_start", f.WarmStart}, {"solves", f.Solves},
	} {
		if feature.present {
			r.Features = append(r.Features, feature.name)
		}
	}
	return nil
}

func (r *backendsReport) explain(p *conic.Problem, decisions []backends.Decision) {
	r.Problem = &problemReport{p.Class(), backends.SizeOf(p)}
	var takers []string
	for _, d := range decisions {
		route := routeReport{Condition: d.Route.Condition(), Backend: d.Route.To.Name, Steps: d.Steps, Seconds: d.Seconds}
		switch {
		case d.Obstacle != "":
			route.Decision = "no: " + d.Obstacle
		case slices.Contains(takers, route.Backend):
			route.Decision = "no: already tried"
		case takers == nil:
			route.Decision, r.Backend, takers = "chosen", route.Backend, append(takers, route.Backend)
		default:
			route.Decision, takers = "fall-back", append(takers, route.Backend)
		}
		r.Routes = append(r.Routes, route)
	}
}

func (r *backendsReport) summarize(w io.Writer) {
	fmt.Fprintln(w, "Backends")
	for _, b := range r.Backends {
		if b.Available {
			fmt.Fprintf(w, "  %s\t%s\n", b.Name, strings.Join(b.Features, ", "))
		} else {
			fmt.Fprintf(w, "  %s\tunavailable: %s\n", b.Name, oneLine(b.Reason))
		}
	}
	fmt.Fprintf(w, "\nRoutes (%s)\n", cmp.Or(r.Config, "no configuration file"))
	for _, route := range r.Routes {
		fmt.Fprintln(w, strings.TrimSuffix(fmt.Sprintf("  %s\t-> %s\t%s", route.Condition, route.Backend, oneLine(route.Decision)), "\t"))
	}
	if r.Problem != nil {
		r.summarizeChoice(w)
	}
}

func (r *backendsReport) summarizeChoice(w io.Writer) {
	const noticeable = 0.01 // seconds
	p := r.Problem
	fmt.Fprintf(w, "\nThis %s (variables %d, rows %d, block %d, nonzeros %d, degree %d) goes to %s.\n",
		p.Class, p.Variables, p.Rows, p.Block, p.Nonzeros, p.Degree, cmp.Or(r.Backend, "no backend"))
	for _, route := range r.Routes {
		if route.Steps != nil {
			fmt.Fprintf(w, "For %s it is rewritten: %s.\n", route.Backend, strings.Join(route.Steps, "; "))
		}
		if route.Seconds >= noticeable {
			fmt.Fprintf(w, "By counts of operations, %s would take about %s on one core.\n", route.Backend, roughTime(route.Seconds))
		}
	}
	if p.Advantage > 0 {
		fmt.Fprintf(w, "Its advantage is %d: an interior-point solve costs as much as that many first-order iterations.\n", p.Advantage)
	}
}

// roughTime gives an estimate to about two digits.
func roughTime(seconds float64) string {
	switch {
	case seconds < 10:
		return fmt.Sprintf("%.2g s", seconds)
	case seconds < 100:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds < 6000:
		return fmt.Sprintf("%.0f min", seconds/60)
	}
	return fmt.Sprintf("%.0f h", seconds/3600)
}
