// Package cli is the baton command line, with one file for each command.
// Results go to standard output, and all else to standard error.
//
// It is the top layer, and may use any other. A client's command calls the public package, and a server's starts a role
// and mounts the doors on it. It holds no service's rules. JSON that the HTTP API also has is in package shape.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/version"
	"github.com/baton/baton/internal/run/guard"
)

// app is what every command shares.
type app struct {
	stdin          *os.File
	stdout, stderr io.Writer
	// client holds --station and --creds. A command may set its other fields before it dials.
	client     baton.Config
	json       bool
	interrupts *interrupts
}

// Main runs a command line and returns its exit code, unless it ends the process by a signal.
func Main(args []string) int {
	if len(args) == 1 && args[0] == guard.Command { // it has its own ways with signals
		guard.Serve(os.Stdin)
		return 0
	}
	ctx, interrupts, stop := watchInterrupts()
	defer stop()
	a := &app{
		stdin: os.Stdin, stdout: newOutput(os.Stdout, interrupts.came), stderr: newOutput(os.Stderr, interrupts.came),
		interrupts: interrupts,
	}
	root := a.root()
	root.SetArgs(args)
	started := false
	markStart(root, &started)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started && fault.CodeOf(err) == fault.Internal { // cobra's own errors have no code
		err = fault.Usage.Errorf("%s; see `%s --help`", strings.Join(strings.Fields(err.Error()), " "), cmd.CommandPath())
	}
	if cause := context.Cause(ctx); cause != nil && (errors.Is(err, context.Canceled) || errors.Is(err, cause)) {
		a.reportInterrupted(err, cause)
		err = cause
	}
	code := a.report(err)
	if exit, ok := errors.AsType[signalExit](err); ok {
		return exit.die()
	}
	if signal := interrupts.fatal(); signal != 0 {
		return signalExit{signal: signal}.die()
	}
	return code
}

// reportInterrupted prints the error of a command that a signal has cut short, unless it says no more than that.
// What a command adds, such as that a bid may stand, is what the user needs before running it again.
func (a *app) reportInterrupted(err, cause error) {
	text := strings.ReplaceAll(err.Error(), context.Canceled.Error(), cause.Error())
	if text != cause.Error() && err.Error() != errUnread.Error() {
		a.notify("%s", hideSecrets(text))
	}
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:               "baton",
		Short:             "Locks, ordered groups and queued work, for clients that move between sites",
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyConfig(cmd) },
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.StringSliceVar(&a.client.Stations, "station", nil, "stations to connect to, as `ADDR[,ADDR...]` (or BATON_STATION)")
	flags.StringVar(&a.client.Creds, "creds", "", "credentials `FILE` (or BATON_CREDS)")
	flags.BoolVar(&a.json, "json", false, "print one JSON object per line")
	flags.String(configFlag, "", "TOML `FILE` of flags that the command line does not set")

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Trying it:", a.demoCommands()},
		{"Locks:", []*cobra.Command{a.lockCommand(), a.unlockCommand(), a.locksCommand(), a.limitCommand(), a.fleetlockCommand()}},
		{"Groups:", a.groupCommands()},
		{"Auctions:", []*cobra.Command{a.auctionCommand()}},
		{"Agents:", a.agentCommands()},
		{"Sites:", []*cobra.Command{a.placeCommand(), a.placesCommand(), a.salvageCommand()}},
		{"Servers:", a.untilStopped(a.serverCommands()...)},
		{"Cluster:", []*cobra.Command{
			a.tokenCommand(), a.loginCommand(), a.identityCommand(), a.keyCommand(), a.caCommand(), a.statusCommand(),
			a.benchCommand(), a.backupCommand(), a.restoreCommand(), a.consoleCommand(), a.versionCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	refuseEmptyFlags(root)
	return root
}

// parent returns a command that only holds others.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fault.Usage.Errorf("%s has no command %q; see `%[1]s --help`", cmd.CommandPath(), args[0])
		}
		return fault.Usage.Errorf("%s needs a command; see `%[1]s --help`", cmd.CommandPath())
	}}
	cmd.AddCommand(children...)
	return cmd
}

// arguments accepts from least to most arguments; most may be -1.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || (most >= 0 && len(args) > most) {
			return fault.Usage.Errorf("usage: %s; see `%s --help`", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}

// markStart has every command set started when it begins to run. An error from before then is a mistake of usage.
func markStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		markStart(child, started)
	}
}

// connected returns a command's RunE that has a client for as long as it runs.
func (a *app) connected(run func(ctx context.Context, c *baton.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := baton.Dial(cmd.Context(), a.client)
		if err != nil {
			return err
		}
		err = run(cmd.Context(), c, args)
		closeErr := c.Close()
		return cmp.Or(err, closeErr)
	}
}

// print writes one result: object with --json, and otherwise text.
func (a *app) print(text string, object any) error {
	if a.json {
		encoder := json.NewEncoder(a.stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(object)
	}
	_, err := fmt.Fprintln(a.stdout, text)
	return err
}

// notify tells the user something that is not a result.
func (a *app) notify(format string, args ...any) {
	fmt.Fprintf(a.stderr, "baton: "+format+"\n", args...)
}
