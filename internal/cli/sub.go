package cli

import (
	"context"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/baton/baton"
)

type subFlags struct {
	from, count      uint64
	noFollow         bool
	hasFrom, counted bool
}

func (a *app) subCommand() *cobra.Command {
	var f subFlags
	cmd := &cobra.Command{
		Use:   "sub NAME [--from SEQ] [--count N] [--no-follow]",
		Short: "Print a group's messages, in the order that every member sees",
		Long: `Print a group's messages, one on each line, in the order that every member sees.

It starts at the next message unless --from is given, and goes on through any outage.
With --json it prints every entry, joins too, with its seq, kind, sender and time.`,
		Example: `  baton sub ops
  baton sub ops --from 1 --no-follow --json`,
		Args: arguments(1, 1),
		PreRun: func(cmd *cobra.Command, _ []string) {
			f.hasFrom, f.counted = cmd.Flags().Changed("from"), cmd.Flags().Changed("count")
		},
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			return a.sub(ctx, c.Group(args[0]), f)
		}),
	}
	flags := cmd.Flags()
	flags.Uint64Var(&f.from, "from", 0, "start at entry `SEQ`; 1 is everything that you may read")
	flags.Uint64Var(&f.count, "count", 0, "exit after `N` messages")
	flags.BoolVar(&f.noFollow, "no-follow", false, "exit after the entries that exist now")
	return cmd
}

func (a *app) sub(ctx context.Context, g *baton.Group, f subFlags) error {
	if f.counted && f.count == 0 {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(groupPatience, func() {
		if f.noFollow {
			cancel(errNoAnswer())
		}
	})
	defer silence.Stop()
	var options []baton.ReadOption
	if f.hasFrom {
		options = append(options, baton.From(f.from))
	}
	if f.noFollow {
		options = append(options, baton.NoFollow())
	}
	file, ok := a.stdout.(*os.File)
	terminal := ok && term.IsTerminal(int(file.Fd()))

	for entry, err := range g.Entries(ctx, options...) {
		silence.Stop() // output that blocks is no outage
		if err == nil {
			err = a.printEntry(entry, terminal)
		}
		if err != nil {
			return err
		}
		if entry.Kind == baton.KindMessage && f.counted {
			if f.count--; f.count == 0 {
				break
			}
		}
		silence.Reset(groupPatience)
	}
	if f.noFollow && !f.hasFrom {
		a.notify("sub starts at the next message, so there was nothing to print; add --from 1 for the history")
	}
	return nil
}

type entryJSON struct {
	Seq    uint64          `json:"seq"`
	Kind   baton.EntryKind `json:"kind"`
	Sender string          `json:"sender"`
	Time   time.Time       `json:"time"`
	Text   *string         `json:"text,omitempty"`
	Base64 []byte          `json:"base64,omitempty"`
}

func (a *app) printEntry(e baton.Entry, terminal bool) error {
	object, text := entryJSON{Seq: e.Seq, Kind: e.Kind, Sender: e.Sender, Time: e.Time.UTC()}, string(e.Data)
	switch {
	case e.Kind != baton.KindMessage:
		if !a.json {
			return nil
		}
	case utf8.Valid(e.Data):
		object.Text = &text
	default:
		object.Base64 = e.Data
	}
	if terminal && !a.json {
		text = harmless(text)
	}
	return a.print(text, object)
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
