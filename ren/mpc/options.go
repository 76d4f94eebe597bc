package mpc

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/ren/qc"
)

// Method is a way to bound the cost of the best plan. Every method takes its plan
// from local solves, which also start from the inputs that its bound suggests.
type Method string

// The methods.
const (
	Certified Method = "certified" // raises the bound by every means, until the gap or the time limit
	Local     Method = "local"     // no bound
	Linear    Method = "linear"    // linear inequalities on each neuron
	SDP       Method = "sdp"       // for ReLU, those and z(z - v) = 0 on second moments; otherwise Sector
	Sector    Method = "sector"    // each neuron's sectors, on second moments
	Moment    Method = "moment"    // second moments that enter the cost and the dynamics too
)

// Methods lists the methods.
func Methods() []Method { return []Method{Certified, Local, Linear, SDP, Sector, Moment} }

// The defaults of [Options].
const (
	DefaultGap       = 1e-3
	DefaultTimeLimit = 10 * time.Second
	DefaultSectors   = 4
)

// maxCuts limits the sectors and the samples of a relaxation.
const maxCuts = 1000

// Options are the settings of a plan. A zero field asks for the default.
type Options struct {
	Method Method // the default is Certified

	// A plan counts as optimal when its cost is above the bound by at most the
	// fraction Gap of the cost, or by at most AbsoluteGap. Near its reference a
	// Controller's cost tends to zero, so there AbsoluteGap defaults to the cost of
	// moving one step's inputs by 0.1% of the most that they have been.
	Gap, AbsoluteGap float64
	// TimeLimit ends a plan, or a step of a Controller, with the best found so
	// far. Only Certified has one by default.
	TimeLimit time.Duration

	// Sectors are those of Sector, and must hold for the model's activation. The
	// default is the first DefaultSectors of [qc.Sectors].
	Sectors []qc.Sector
	// Samples is the number of trajectories that add cuts to SDP, Sector and
	// Moment. The first is the run of the linear relaxation's inputs.
	Samples int
	Seed    uint64
	// Threads limits the goroutines that work at once. The default is GOMAXPROCS.
	Threads int

	// Session solves the conic problems. The default is the built-in solver. If
	// its backend is [backends.Demanded], Certified always gives it the moment
	// relaxation, and Local, which has no such problem, refuses any but "native".
	Session backends.Session
	// Export is given the method's conic problem before it is solved. For
	// Certified that is the moment relaxation.
	Export func(*conic.Problem) error
	// Progress is called whenever the cost or the bound improves.
	Progress func(Progress)
	// Log receives the backend's iteration tables.
	Log io.Writer
}

// Progress is the state of a plan that is being made.
type Progress struct {
	Elapsed               time.Duration
	Cost, LowerBound, Gap float64 // Cost is +Inf until a plan meets the hard limits
	Source                string  // the part of the method that made the improvement
}

// resolve checks the options against a problem and fills in the defaults.
func (o *Options) resolve(p *program) error {
	// maxEnclosed limits horizon × neurons², to which the memory of a bound is proportional.
	const maxEnclosed = 20_000_000
	const maxNeurons = 1000 // with more, one step of an enclosure could not be stopped within a second
	o.Method, o.Gap = cmp.Or(o.Method, Certified), cmp.Or(o.Gap, DefaultGap)
	if o.Method == Certified {
		o.TimeLimit = cmp.Or(o.TimeLimit, DefaultTimeLimit)
	}
	act, demanded := p.Model.Activation, backends.Demanded(o.Session)
	sectored := o.Method == Sector || o.Method == SDP && !act.PiecewiseLinear()
	switch {
	case !slices.Contains(Methods(), o.Method):
		return fmt.Errorf("unknown method %q: use one of %v", o.Method, Methods())
	case !(o.Gap > 0 && o.Gap < 1) || !(o.AbsoluteGap >= 0):
		return errors.New("the gap must be a fraction between 0 and 1, and the absolute gap must not be negative")
	case o.TimeLimit < 0 || o.Threads < 0:
		return errors.New("the time limit and the number of threads must not be negative")
	case o.Samples < 0 || o.Samples > maxCuts || len(o.Sectors) > maxCuts:
		return fmt.Errorf("the numbers of samples and of sectors must be from 0 to %d", maxCuts)
	case o.Samples > 0 && o.Method != SDP && o.Method != Sector && o.Method != Moment:
		return fmt.Errorf("method %s takes no samples: use sdp, sector or moment", o.Method)
	case o.Samples > 0 && o.Method == Moment && act.PiecewiseLinear():
		return fmt.Errorf("samples add nothing to the moment relaxation of a %s model, whose rows imply their cuts", act)
	case len(o.Sectors) > 0 && !sectored:
		return fmt.Errorf("method %s takes no sectors for a %s model: use sector", o.Method, act)
	case o.Method == Local && o.Export != nil:
		return errors.New("method local has no conic problem to export")
	case o.Method == Local && demanded != "" && demanded != "native":
		return fmt.Errorf("method local has no conic problem to give to backend %s: choose another method, or no backend", demanded)
	case o.Method != Local && (len(p.Stages)*p.NZ*p.NZ > maxEnclosed || p.NZ > maxNeurons):
		return fmt.Errorf("a horizon of %d with %d neurons is too large to bound (there may be %d neurons, and horizon × neurons² may be %d): use method local",
			len(p.Stages), p.NZ, maxNeurons, maxEnclosed)
	}
	for i, sector := range o.Sectors {
		if !sector.Holds(act) {
			return fmt.Errorf("sector %d does not hold for %s: the graph leaves it, so its bound would be false", i+1, act)
		}
	}
	if sectored && len(o.Sectors) == 0 {
		o.Sectors = qc.Sectors(act, DefaultSectors)
	}
	return nil
}
