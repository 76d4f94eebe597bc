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

// launch returns the plugin, which may still be starting.
func (d *onDemand) launch() (*plugins.Plugin, error) {
	d.once.Do(func() {
		var command plugins.Command
		if command, d.err = d.command(); d.err == nil {
			d.plugin = plugins.Launch(command)
		}
	})
	return d.plugin, d.err
}

// served is a backend of such a plugin.
type served struct {
	*onDemand
	admm bool // see [plugins.Plugin.ADMM]
}

func (s served) Open(ctx context.Context) (backends.Session, error) {
	plugin, err := s.launch()
	switch {
	case err != nil:
		return nil, err
	case s.admm:
		return plugin.ADMM().Open(ctx)
	}
	return plugin.Open(ctx)
}

func (d *onDemand) Close() error {
	d.once.Do(func() { d.err = errors.New("the configuration was closed") })
	if d.plugin == nil {
		return nil
	}
	return d.plugin.Close()
}
