package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
)

// publisher is one run of pub or send.
type publisher struct {
	*app
	stored bool
	expect uint64
	key    string
	topic  string
	retain bool
	life   expiry
	given  func(flag string) bool
}

func (a *app) pubCommand() *cobra.Command {
	p := &publisher{app: a}
	cmd := p.command((*baton.Client).Group, "group", &cobra.Command{
		Use:   "pub NAME [TEXT] [--topic T] [--retain] [--expires D] [--stored] [--expect SEQ] [--key K]",
		Short: "Send messages to a group, and print their sequence numbers",
		Long: `Send a message to a group, and print its sequence number once a majority of the hubs has it on disk.

With no TEXT, each line of input is a message, and the numbers come in the order of the lines.
A line that is over 1 MiB, expires, or finds no room, is reported and left out; the others are sent.

Exit code 75 means that all of the input is kept beside the credentials, since no station or no hubs
answered. Do not send it again: the next pub or send delivers it, once. If some cannot be kept, the
exit code is 74, and the error names the first such line.`,
		Example: `  baton pub ops 'lift 3 is out of service'
  tail -f events.log | baton pub ops --stored
  baton pub ops --key order-1187 'order 1187 is packed'
  baton pub fleet --topic robots/r7/state --retain charging
  baton pub fleet --topic robots/r7/order --expires 5s stop`,
		Args: arguments(1, 2),
	})
	cmd.Flags().Uint64Var(&p.expect, "expect", 0,
		"send only if `SEQ` is the group's newest entry, or with --retain the topic's (0 for none); each further line expects the one before")
	cmd.Flags().StringVar(&p.topic, "topic", "", "give the messages the topic `T`, such as robots/r7/state")
	cmd.Flags().BoolVar(&p.retain, "retain", false, "have the group keep the message as its topic's latest; an empty one clears the topic")
	return cmd
}

func (a *app) sendCommand() *cobra.Command {
	return (&publisher{app: a}).command((*baton.Client).Inbox, "identity", &cobra.Command{
		Use:     "send WHO TEXT [--expires D] [--stored] [--key K]",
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
	flags.Var(&p.life, "expires", "neither order nor deliver a message once this long has passed since it was sent")
	p.given = flags.Changed
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		p.client.StateIfPossible = true
		p.client.Offline = true
		if p.stored && p.given("expect") && len(args) == 1 {
			return fault.Usage.Errorf("a stored line has no number for the next to expect; give one TEXT, or leave out --stored or --expect")
		}
		if err := names.Check("key", p.key); err != nil && p.given("key") {
			return err
		}
		return cmp.Or(p.checkLabel(), names.Check(kind, args[0]))
	}
	cmd.RunE = p.connected(func(ctx context.Context, c *baton.Client, args []string) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		input := make(chan inputLine, readAhead)
		if len(args) == 1 {
			// Nothing waits for this goroutine: a read of standard input cannot be interrupted, so it may last as long as the process.
			go readLinesInto(ctx, p.stdin, input)
		} else {
			input <- inputLine{data: []byte(args[1])}
			close(input)
		}
		d := &dispatch{publisher: p, client: c, to: target(c, args[0])}
		return d.finish(d.run(ctx, input))
	})
	return cmd
}

// checkLabel refuses what every line would be refused for, before any is read.
func (p *publisher) checkLabel() error {
	switch {
	case p.retain && !p.given("topic"):
		return fault.Usage.Errorf("--retain keeps the latest message of a topic; say which with --topic T")
	case p.given("expires") && p.life.duration <= 0:
		return group.PastExpiry(time.Duration(p.life.duration))
	case p.given("topic"):
		return topic.Check(p.topic)
	}
	return nil
}

// expiry is a duration that may be written as negative, so that the error can say what is wrong with that.
type expiry struct{ duration }

func (e *expiry) Set(text string) error {
	text, past := strings.CutPrefix(strings.TrimSpace(text), "-")
	err := e.duration.Set(text)
	if past {
		e.duration = -e.duration
	}
	return err
}

// mayBeSole lets the first messages do without the outbox's file, if they are soon ordered. Nothing is promised of them
// until the command has ended, and by then each is on disk unless it has its answer.
func mayBeSole(m *clientside.Message) error {
	m.Sole = true
	return nil
}

func (p *publisher) options(line inputLine) []baton.PublishOption {
	options := []baton.PublishOption{baton.AtOnce(), mayBeSole} // a dispatch keeps to a window of its own
	if p.stored {
		options = append(options, baton.StoredOnly())
	}
	if p.given("expect") {
		options = append(options, baton.Expect(p.expect))
	}
	if p.topic != "" {
		options = append(options, baton.Topic(p.topic))
	}
	if p.retain {
		options = append(options, baton.Retain())
	}
	if p.given("expires") {
		options = append(options, baton.Expires(time.Duration(p.life.duration)))
	}
	switch {
	case p.key != "" && line.number == 0:
		options = append(options, baton.Key(p.key))
	case p.key != "":
		options = append(options, baton.Key(p.key+"#"+strconv.Itoa(line.number)))
	}
	return options
}

func (p *publisher) printSeq(seq uint64) error {
	text := "stored"
	if seq != 0 {
		text = strconv.FormatUint(seq, 10)
	}
	return p.print(text, shape.PublishedOf(seq))
}
