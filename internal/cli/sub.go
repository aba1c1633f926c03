package cli

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
)

type subFlags struct {
	from, count     uint64
	cursor          string
	noFollow, reset bool
	filters         []string
	retained        bool
	showTopic       bool
	// inbox starts at the first entry, and says who sent each.
	inbox bool
	given func(flag string) bool
}

func (f *subFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Uint64Var(&f.from, "from", 0, "start at entry `SEQ`; 1 is everything that you may read")
	flags.StringVar(&f.cursor, "cursor", "", "resume where the last read under this `NAME` stopped; --from only says where a new one starts")
	flags.BoolVar(&f.reset, "reset", false, "drop the cursor first")
	flags.Uint64Var(&f.count, "count", 0, "exit after `N` messages")
	flags.BoolVar(&f.noFollow, "no-follow", false, "exit after the entries that exist now")
	f.given = flags.Changed
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if f.reset && !f.given("cursor") {
			return fault.Usage.Errorf("--reset drops a cursor; say which with --cursor NAME")
		}
		return nil
	}
}

func (f *subFlags) options() (options []baton.ReadOption) {
	if f.given("from") || f.inbox {
		options = append(options, baton.From(f.from))
	}
	if f.given("cursor") {
		options = append(options, baton.Cursor(f.cursor))
	}
	if f.given("count") {
		options = append(options, baton.Count(f.count))
	}
	if f.noFollow {
		options = append(options, baton.NoFollow())
	}
	if f.retained {
		options = append(options, baton.Retained())
	}
	return append(options, baton.Topics(f.filters...))
}

func (a *app) subCommand() *cobra.Command {
	var f subFlags
	cmd := &cobra.Command{
		Use:   "sub NAME [--topic FILTER]... [--retained] [--from SEQ] [--cursor NAME] [--count N] [--no-follow]",
		Short: "Print a group's messages, in the order that every member sees",
		Long: `Print a group's messages, one on each line, in the order that every member sees.

It starts at the next message unless --from or --cursor says otherwise, and goes on through any outage.
With --json it prints every entry, joins, departures and gaps too, with its seq, kind, sender and time.

In a filter, + stands for any one level of a topic, and a last # for any number of levels.
With --retained it first prints the latest retained message of each topic; with --no-follow too, only those.`,
		Example: `  baton sub ops
  baton sub ops --from 1 --no-follow --json
  baton sub ops --cursor printer --from 1
  baton sub fleet --topic 'robots/+/state' --retained --show-topic`,
		Args: arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			err := a.sub(ctx, c.Group(args[0]), &f)
			if err == nil && f.noFollow && !f.retained && !f.given("from") && !f.given("cursor") {
				a.notify("sub starts at the next message, so there was nothing to print; add --from 1 for the history")
			}
			return err
		}),
	}
	f.add(cmd)
	cmd.Flags().StringArrayVar(&f.filters, "topic", nil, "print only messages whose topic fits `FILTER`; repeat it for several")
	cmd.Flags().BoolVar(&f.retained, "retained", false, "start with each topic's retained message")
	cmd.Flags().BoolVar(&f.showTopic, "show-topic", false, "print each message behind its topic and a tab")
	return cmd
}

func (a *app) inboxCommand() *cobra.Command {
	f := subFlags{inbox: true}
	cmd := &cobra.Command{
		Use:   "inbox [--no-follow] [--cursor NAME]",
		Short: "Print your direct messages and invitations",
		Long: `Print your direct messages and invitations, and any stored messages of yours that were refused.

It starts at the first, unless --from or --cursor says otherwise, and waits for more.`,
		Example: `  baton inbox --no-follow
  baton inbox --cursor unread --no-follow`,
		Args: arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error { return a.sub(ctx, c.Inbox(c.Name()), &f) }),
	}
	f.add(cmd)
	return cmd
}

func (a *app) sub(ctx context.Context, g *baton.Group, f *subFlags) error {
	if f.reset {
		patience, cancel := context.WithTimeoutCause(ctx, groupPatience, errNoAnswerFor(g))
		defer cancel()
		if err := g.ResetCursor(patience, f.cursor); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// A read that follows waits out any outage. One that is to end by itself gives up after a silence.
	silence := time.AfterFunc(groupPatience, func() {
		if f.noFollow {
			cancel(errNoAnswerFor(g))
		}
	})
	defer silence.Stop()
	terminal := isTerminal(a.stdout)

	for entry, err := range g.Entries(ctx, f.options()...) {
		silence.Stop() // output that blocks is no outage
		if err == nil {
			err = a.printEntry(entry, f, terminal)
		}
		if err != nil { // leaving the loop keeps a cursor before this entry
			return err
		}
		silence.Reset(groupPatience)
	}
	return nil
}

func (a *app) printEntry(e baton.Entry, f *subFlags, terminal bool) error {
	if a.json {
		return a.print("", shape.EntryOf(e))
	}
	if e.Kind == baton.KindGap && e.Reason != baton.ReasonExpired { // its sender meant an expired one to be missed
		a.notify("entries %d to %d are no longer kept", e.Seq, e.Last)
	}
	if !e.Kind.HasData() {
		return nil
	}
	text := string(e.Data)
	switch {
	case e.Kind == baton.KindRefused:
		text = fmt.Sprintf("refused by the %s %q (%s): %s", e.AboutKind, e.About, e.Reason, text)
	case f.inbox:
		text = e.Sender + ": " + text
	case f.showTopic:
		text = e.Topic + "\t" + text
	}
	if f.inbox || f.showTopic { // so that a line cannot pass for another sender's, or another topic's
		text = strings.ReplaceAll(text, "\n", "\n\t")
	}
	if terminal {
		text = harmless(text)
	}
	return a.print(text, nil)
}

// harmless keeps another member's message from giving orders to a terminal.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return utf8.RuneError
		}
		return r
	}, text)
}
