package cli

import "github.com/spf13/cobra"

func (a *app) convertCommands() []*cobra.Command {
	return nil
}
