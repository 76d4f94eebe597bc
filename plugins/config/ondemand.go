package config

import (
	"context"
	"errors"
	"sync"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/plugins"
)

// onDemand is a plugin that is found and launched when first needed.
type onDemand struct {
	command func() (plugins.Command, error)

	once   sync.Once
	plugin *plugins.Plugin
	err    error
}

func (d *onDemand) launch() {
	d.once.Do(func() {
		var command plugins.Command
		if command, d.err = d.command(); d.err == nil {
			d.plugin = plugins.Launch(command)
		}
	})
}

func (d *onDemand) Open(ctx context.Context) (backends.Session, error) {
	if d.launch(); d.err != nil {
		return nil, d.err
	}
	return d.plugin.Open(ctx)
}

// onDemandADMM is the first-order solver in the process of a built-in backend.
type onDemandADMM struct{ *onDemand }

func (d onDemandADMM) Open(ctx context.Context) (backends.Session, error) {
	if d.launch(); d.err != nil {
		return nil, d.err
	}
	return d.plugin.ADMM().Open(ctx)
}

func (d *onDemand) Close() error {
	d.once.Do(func() { d.err = errors.New("the configuration was closed") })
	if d.plugin == nil {
		return nil
	}
	return d.plugin.Close()
}
