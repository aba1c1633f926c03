package cli

import "github.com/spf13/cobra"

func (a *app) groupCommands() []*cobra.Command { return nil }
