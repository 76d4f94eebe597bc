package export

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"

	"github.com/reins/reins/backends"
)

// SDPA solves problems with the program sdpa.
type SDPA struct {
	Path string // of the program; the default is sdpa on PATH
}

// Open implements [backends.Backend]. It fails if the program is missing.
func (b SDPA) Open(context.Context) (backends.Session, error) {
	const parameterFile = "param.sdpa"
	return program{
		name:          "sdpa",
		debianPackage: "sdpa",
		arguments:     []string{"-ds", problemName, "-o", solutionName, "-p", parameterFile, "-numThreads", strconv.Itoa(runtime.GOMAXPROCS(0))},
		parameterFile: parameterFile,
		parameters:    sdpaParameters,
		outcome:       sdpaOutcome,
	}.open(b.Path)
}

// sdpaParameters tries starting points of several sizes (lambdaStar). SDPA calls
// a problem unbounded once the objective passes its bounds, which must be wide
// for the iterate to pass as a ray, but not so wide that SDPA breaks down first.
func sdpaParameters(tolerance float64, iterations int) []string {
	const format = `%[1]d maxIteration
%[2]e epsilonStar
%[3]e lambdaStar
1e6 omegaStar
-%[4]e lowerBound
%[4]e upperBound
0.1 betaStar
0.2 betaBar
0.9 gammaStar
%[2]e epsilonDash
%%+.17e xPrint
NOPRINT XPrint
%%+.17e YPrint
%%+.17e infPrint
`
	var attempts []string
	for _, start := range []float64{1e3, 1e6, 1, 1e10} {
		attempts = append(attempts, fmt.Sprintf(format, iterations, tolerance, start, 1e8*start))
	}
	return attempts
}

// sdpaOutcome ignores the exit status, which is 0 even after an error.
func sdpaOutcome(output string, _ int) (outcome, error) {
	phase := lastField(output, "phase.value")
	if phase == "" {
		return outcome{}, errors.New("it ended without a result")
	}
	iterations, _ := strconv.Atoi(lastField(output, "Iteration"))
	return outcome{iterations, "ended in phase " + phase}, nil
}
