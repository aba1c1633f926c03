package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/group"
	"github.com/baton/baton/internal/names"
)

func (a *app) pubCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pub NAME [TEXT]",
		Short: "Send messages to a group, and print their sequence numbers",
		Long: `Send a message to a group, and print its sequence number once a majority of the hubs has it on disk.

With no TEXT, each line of input is a message, and the numbers come in the order of the lines.
A line over 1 MiB is reported and left out; the others are sent, and the exit code is 65.
If nothing answers for 20 seconds, the exit code is 75.`,
		Example: `  baton pub ops 'lift 3 is out of service'
  tail -f events.log | baton pub ops`,
		Args: arguments(1, 2),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			if err := names.Check("group", args[0]); err != nil {
				return err
			}
			g := c.Group(args[0])
			if len(args) == 1 {
				return a.pubLines(ctx, g)
			}
			pending, err := g.PublishAsync(ctx, []byte(args[1]))
			if err != nil {
				return err
			}
			return a.printSeq(ctx, pending)
		}),
	}
}

// sentLine is a line that is on its way, or the reason why it is not.
type sentLine struct {
	pending *baton.Pending
	err     error
}

func (a *app) pubLines(ctx context.Context, g *baton.Group) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sent := make(chan sentLine, group.Window)
	// Nothing waits for this goroutine: a read of standard input cannot be interrupted, so it may last as long as the process.
	go sendLines(ctx, g, a.stdin, sent)

	var leftOut error
	for number := 1; ; number++ {
		var line sentLine
		select {
		case line = <-sent:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if line.err == nil {
			line.err = a.printSeq(ctx, line.pending)
		}
		switch {
		case line.pending == nil && errors.Is(line.err, io.EOF):
			return leftOut
		case line.pending == nil && errors.Is(line.err, fault.TooLarge):
			a.notify("line %d was left out: %v", number, line.err)
			leftOut = exitCode(exitCodes[fault.TooLarge])
		case line.err != nil:
			return fmt.Errorf("line %d: %w", number, line.err)
		}
	}
}

// sendLines ends with an error other than fault.TooLarge, which is io.EOF if all went well.
func sendLines(ctx context.Context, g *baton.Group, input io.Reader, sent chan<- sentLine) {
	lines := newLineReader(input)
	for {
		var line sentLine
		data, err := lines.next()
		if line.err = err; err == nil {
			line.pending, line.err = g.PublishAsync(ctx, data)
		}
		select {
		case sent <- line:
		case <-ctx.Done():
			return
		}
		if line.err != nil && !errors.Is(line.err, fault.TooLarge) {
			return
		}
	}
}

func (a *app) printSeq(ctx context.Context, pending *baton.Pending) error {
	select {
	case <-pending.Done():
	default:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, groupPatience, fmt.Errorf("the message may still be ordered, but %w", errNoAnswer()))
		defer cancel()
	}
	seq, err := pending.Wait(ctx)
	if err != nil {
		return err
	}
	return a.print(strconv.FormatUint(seq, 10), struct {
		Seq uint64 `json:"seq"`
	}{seq})
}
