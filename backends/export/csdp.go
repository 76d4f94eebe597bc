package export

import (
	"context"
	"fmt"
	"strconv"

	"github.com/reins/reins/backends"
)

// CSDP solves problems with the program csdp.
type CSDP struct {
	Path string // of the program; the default is csdp on PATH
}

// Open implements [backends.Backend]. It fails if the program is missing.
func (b CSDP) Open(context.Context) (backends.Session, error) {
	return program{
		name:          "csdp",
		debianPackage: "coinor-csdp",
		arguments:     []string{problemName, solutionName},
		parameterFile: "param.csdp",
		parameters:    csdpParameters,
		outcome:       csdpOutcome,
	}.open(b.Path)
}

// csdpParameters first leaves the objective alone: CSDP's default perturbation
// can move the optimum far. It does help where the optimal set is unbounded.
func csdpParameters(tolerance float64, iterations int) []string {
	const format = "axtol=%[1]e\natytol=%[1]e\nobjtol=%[1]e\npinftol=1e9\ndinftol=1e9\nmaxiter=%[2]d\nperturbobj=%[3]d\n"
	return []string{
		fmt.Sprintf(format, tolerance, iterations, 0),
		fmt.Sprintf(format, tolerance, iterations, 1),
	}
}

func csdpOutcome(output string, status int) (outcome, error) {
	remarks := []string{
		"solved", "found the problem in Y infeasible", "found the problem in x infeasible",
		"solved with reduced accuracy", "reached its iteration limit",
		"stuck at the edge of feasibility in Y", "stuck at the edge of feasibility in x",
		"made no progress", "met a singular matrix", "met NaN or infinity",
	}
	if status >= len(remarks) {
		return outcome{}, fmt.Errorf("exit status %d", status)
	}
	iterations, _ := strconv.Atoi(lastField(output, "Iter:"))
	return outcome{iterations, remarks[status]}, nil
}
