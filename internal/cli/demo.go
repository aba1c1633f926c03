package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/cli/demo"
)

func (a *app) demoCommands() []*cobra.Command {
	node := &cobra.Command{
		Use: demo.NodeCommand, Hidden: true, DisableFlagParsing: true,
		PersistentPreRun: func(*cobra.Command, []string) {}, // the flags are those of the command inside
		RunE: func(cmd *cobra.Command, args []string) error {
			inside := a.root()
			inside.SetArgs(args)
			return demo.Tethered(cmd.Context(), a.stdin, inside.ExecuteContext)
		},
	}
	step := &cobra.Command{
		Use: demo.StepCommand, Hidden: true, Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return demo.Step(cmd.Context(), a.stdin, a.stdout, a.stderr)
		},
	}
	return append(a.untilStopped(a.demoCommand(), node), step)
}

func (a *app) demoCommand() *cobra.Command {
	var (
		config demo.Config
		port   uint16
	)
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a cluster of three sites on this machine, to watch and to break",
		Long: `Run 3 hubs and 3 sites on loopback, with a wide-area delay between them. One of the sites has three stations.
Robots roam and share a lift, others pick orders with names that are placed at their sites, bidders compete, and an
agent tours the sites. It prints a link to the console, where you can kill a hub or one of those stations, or cut a
site off. It leaves nothing behind.

With --for it does all three by itself, and prints what happened. It exits with 1 if one of its checks fails.`,
		Example: `  baton demo
  baton demo --for 20s`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cmd.Flags().Changed("for") && config.For == 0 {
				return fault.Usage.Errorf("--for must be more than 0; leave it out to run until Ctrl-C")
			}
			if config.Program, err = os.Executable(); err != nil {
				return fault.CannotRun.Errorf("the demo cannot find its own program: %w", err)
			}
			// Neither a closed terminal nor a closed pipe may keep it from removing its directory.
			signal.Ignore(syscall.SIGPIPE)
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
			defer stop()
			ctx, giveUp := context.WithCancel(ctx)
			defer giveUp()
			var unprinted error
			config.Port = int(port)
			config.Notify = func(text string) { a.notify("%s", text) }
			config.Report = func(line demo.Line) {
				if err := a.print(demoText(line), line); err != nil {
					unprinted = err
					giveUp()
				}
			}
			err = demo.Run(ctx, config)
			return cmp.Or(unprinted, err)
		},
	}
	durationVar(cmd.Flags(), &config.For, "for", "", 0, "run unattended for about this long, killing servers and cutting a site off")
	cmd.Flags().Uint16Var(&port, "port", 0, "the console's `PORT` on 127.0.0.1; by default a free one")
	return cmd
}

func demoText(line demo.Line) string {
	switch {
	case line.Kind == "console":
		return "console " + line.Text
	case line.Failed:
		return "FAILED  " + line.Text
	case line.Kind == "check":
		return "ok      " + line.Text
	default:
		return fmt.Sprintf("%5.1f s %s", line.Seconds, line.Text)
	}
}
