package plugins_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/plugins"
)

// The program has called ServeIfChild, so it can be its own plugin.
func ExampleLaunch() {
	command, err := plugins.Builtin{Name: "native"}.Command()
	if err != nil {
		log.Fatal(err)
	}
	plugin := plugins.Launch(command)
	defer plugin.Close()

	ctx := context.Background()
	session, err := plugin.Open(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer session.Close()

	p := backendtest.Feasible(1, backendtest.Shape{Variables: 5, LMIs: []int{4}}).Problem
	result, err := backends.Solve(ctx, session, p, backends.Options{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Status)
	// Output: optimal
}
