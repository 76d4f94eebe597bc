package cli

import "github.com/spf13/cobra"

func (a *app) controlCommands() []*cobra.Command {
	return nil
}
