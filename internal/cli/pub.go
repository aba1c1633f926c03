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

// publisher is one run of pub or send.
type publisher struct {
	*app
	stored bool
	expect uint64
	key    string
	given  func(flag string) bool

	to *baton.Group
	// unanswered is what to say of a message that has no answer in time.
	unanswered error
}

func (a *app) pubCommand() *cobra.Command {
	p := &publisher{app: a}
	cmd := p.command((*baton.Client).Group, "group", &cobra.Command{
		Use:   "pub NAME [TEXT] [--stored] [--expect SEQ] [--key K]",
		Short: "Send messages to a group, and print their sequence numbers",
		Long: `Send a message to a group, and print its sequence number once a majority of the hubs has it on disk.

With no TEXT, each line of input is a message, and the numbers come in the order of the lines.
A line that is over 1 MiB, or finds the spool full, is reported and left out; the others are sent.
If nothing answers for 20 seconds, the exit code is 75. What has no answer is kept beside the
credentials, and the next pub or send delivers it, once.`,
		Example: `  baton pub ops 'lift 3 is out of service'
  tail -f events.log | baton pub ops --stored
  baton pub ops --key order-1187 'order 1187 is packed'`,
		Args: arguments(1, 2),
	})
	cmd.Flags().Uint64Var(&p.expect, "expect", 0, "send only if `SEQ` is the group's newest entry; each further line expects the one before")
	return cmd
}

func (a *app) sendCommand() *cobra.Command {
	return (&publisher{app: a}).command((*baton.Client).Inbox, "identity", &cobra.Command{
		Use:     "send WHO TEXT [--stored] [--key K]",
		Short:   "Send a direct message to an identity's inbox",
		Example: "  baton send robot-7 'come back to the depot'",
		Args:    arguments(2, 2),
	})
}

// command completes a command whose first argument names where to send.
func (p *publisher) command(target func(*baton.Client, string) *baton.Group, kind string, cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.BoolVar(&p.stored, "stored", false, "be done once the station has it on disk, even with the hubs out of reach")
	flags.StringVar(&p.key, "key", "", "send only once in 24 hours under the key `K`; lines of input get K#1, K#2 ...")
	p.given = flags.Changed
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		p.client.StateIfPossible = true
		if p.stored && p.given("expect") && len(args) == 1 {
			return fault.Usage.Errorf("a stored line has no number for the next to expect; give one TEXT, or leave out --stored or --expect")
		}
		if err := names.Check("key", p.key); err != nil && p.given("key") {
			return err
		}
		return names.Check(kind, args[0])
	}
	cmd.RunE = p.connected(func(ctx context.Context, c *baton.Client, args []string) error {
		p.to, p.unanswered = target(c, args[0]), fmt.Errorf("the message may still be ordered, but %w", errNoAnswer())
		if c.KeepsState() {
			p.unanswered = fmt.Errorf("the message is kept, and the next pub or send will deliver it, so do not send it again: %w", errNoAnswer())
		}
		if len(args) == 1 {
			return p.pubLines(ctx)
		}
		pending, err := p.publish(ctx, []byte(args[1]), p.key)
		if err != nil {
			return err
		}
		return p.printSeq(ctx, pending)
	})
	return cmd
}

var errNotQueued = fmt.Errorf("the message was not sent, since earlier ones fill the outbox: %w", errNoAnswer())

func (p *publisher) publish(ctx context.Context, data []byte, key string) (*baton.Pending, error) {
	var options []baton.PublishOption
	if p.stored {
		options = append(options, baton.Stored())
	}
	if p.given("expect") {
		options = append(options, baton.Expect(p.expect))
	}
	if p.key != "" {
		options = append(options, baton.Key(key))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, groupPatience, errNotQueued)
	defer cancel()
	return p.to.PublishAsync(ctx, data, options...)
}

// sentLine is a line that is on its way, or the reason why it is not.
type sentLine struct {
	pending *baton.Pending
	err     error
}

// leftOut reports whether err concerns one line alone.
func leftOut(err error) bool {
	return fault.CodeOf(err) == fault.TooLarge || fault.CodeOf(err) == fault.Full
}

func (p *publisher) pubLines(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sent := make(chan sentLine, group.Window)
	// Nothing waits for this goroutine: a read of standard input cannot be interrupted, so it may last as long as the process.
	go p.sendLines(ctx, sent)

	var exit error
	for number := 1; ; number++ {
		var line sentLine
		select {
		case line = <-sent:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if line.err == nil {
			line.err = p.printSeq(ctx, line.pending)
		}
		switch {
		case line.pending == nil && errors.Is(line.err, io.EOF):
			return exit
		case leftOut(line.err) && !p.given("expect"):
			exit = exitCode(p.report(fmt.Errorf("line %d was left out: %w", number, line.err)))
		case line.err != nil:
			return fmt.Errorf("line %d: %w", number, line.err)
		}
	}
}

// sendLines goes on to the first error that stops pubLines too, which is io.EOF if all went well.
func (p *publisher) sendLines(ctx context.Context, sent chan<- sentLine) {
	lines := newLineReader(p.stdin)
	for number := 1; ; number++ {
		var line sentLine
		data, err := lines.next()
		if line.err = err; err == nil {
			line.pending, line.err = p.publish(ctx, data, p.key+"#"+strconv.Itoa(number))
		}
		select {
		case sent <- line:
		case <-ctx.Done():
			return
		}
		if line.err == nil && p.given("expect") {
			p.expect, line.err = line.pending.Wait(ctx)
		}
		if line.err != nil && (!leftOut(line.err) || p.given("expect")) {
			return
		}
	}
}

func (p *publisher) printSeq(ctx context.Context, pending *baton.Pending) error {
	select {
	case <-pending.Done():
	default:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, groupPatience, p.unanswered)
		defer cancel()
	}
	seq, err := pending.Wait(ctx)
	if err != nil {
		return err
	}
	text := "stored"
	if seq != 0 {
		text = strconv.FormatUint(seq, 10)
	}
	return p.print(text, struct {
		Seq    uint64 `json:"seq,omitempty"`
		Stored bool   `json:"stored,omitempty"`
	}{seq, seq == 0})
}
