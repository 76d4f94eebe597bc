package config_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/plugins"
	"github.com/reins/reins/plugins/config"
)

func Example() {
	plugins.ServeIfChild() // first in main

	configured, err := config.Load(config.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer configured.Close()

	ctx := context.Background()
	session, err := configured.Open(ctx) // one for each goroutine
	if err != nil {
		log.Panic(err)
	}
	defer session.Close()

	p := backendtest.Feasible(1, backendtest.Shape{Variables: 5, LMIs: []int{4}}).Problem
	result, err := backends.Solve(ctx, session, p, backends.Options{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Status, "by", result.Backend)
	// Output: optimal by native
}
