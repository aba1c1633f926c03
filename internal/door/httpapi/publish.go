package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/session/outbox"
)

const (
	// maxBatchLabels bounds the topics and properties of a batch. With their framing, they fit in a frame beside its data.
	maxBatchLabels = 96 << 10
	// resendPause keeps the door from spinning against a station that has no room.
	resendPause = 50 * time.Millisecond
)

// content is what a message has, whether it comes alone or in a batch.
type content struct {
	Text       *string        `json:"text"`
	Base64     []byte         `json:"base64"`
	Topic      string         `json:"topic"`
	Retain     bool           `json:"retain"`
	Expires    *shape.Seconds `json:"expires"`
	Properties []byte         `json:"properties"`
	Expect     *uint64        `json:"expect"`
}

func (m *content) data() ([]byte, error) {
	if m.Text == nil && m.Base64 == nil {
		return nil, fault.Invalid.Errorf(`give the message as "text" or "base64"`)
	}
	return either(m.Text, m.Base64, "text", "base64")
}

type message struct {
	content
	Stored bool `json:"stored"`
}

func publish(c *call, in message) (shape.Published, error) {
	data, err := in.data()
	if err != nil {
		return shape.Published{}, err
	}
	key, err := c.idempotencyKey()
	if err != nil {
		return shape.Published{}, err
	}
	seq, err := c.group().Publish(c.ctx, data, in.options(key)...)
	published := shape.PublishedOf(seq)
	if published.Stored {
		c.status = http.StatusAccepted
	}
	return published, err
}

func (m *message) options(key string) (options []baton.PublishOption) {
	if key != "" {
		options = append(options, baton.Key(key))
	}
	if m.Expect != nil {
		options = append(options, baton.Expect(*m.Expect))
	}
	if m.Stored {
		options = append(options, baton.Stored())
	}
	if m.Topic != "" {
		options = append(options, baton.Topic(m.Topic))
	}
	if m.Retain {
		options = append(options, baton.Retain())
	}
	if m.Expires != nil {
		options = append(options, baton.Expires(time.Duration(*m.Expires)))
	}
	if len(m.Properties) > 0 {
		options = append(options, baton.Properties(m.Properties))
	}
	return options
}

// batch is some messages of one stream. Its caller names the stream and counts its messages, as a Go client's outbox does.
// So the hubs know a repeat, at whichever station it comes, and keep nothing for each message.
type batch struct {
	Messages  []batched `json:"messages"`
	Stream    string    `json:"stream"`
	First     uint64    `json:"first"`
	Confirmed *uint64   `json:"confirmed"`
	Stored    bool      `json:"stored"`
	Spool     string    `json:"spool"`
	Report    bool      `json:"report"`
}

type batched struct {
	content
	Key    string        `json:"key"`
	Waited shape.Seconds `json:"waited"`
}

type batchOutcome struct {
	Results []messageResult `json:"results,omitempty"`
	Spool   string          `json:"spool,omitempty"`
	Linked  bool            `json:"linked,omitempty"`
}

type messageResult struct {
	Seq   uint64     `json:"seq,omitempty"`
	Error wire.Cause `json:"error,omitzero"`
}

func publishBatch(c *call, in batch) (batchOutcome, error) {
	if c.r.Header.Get("Idempotency-Key") != "" {
		return batchOutcome{}, fault.Invalid.Errorf(`a batch takes no Idempotency-Key; to make it safe to repeat, give it a "stream"`)
	}
	send, err := in.frame(c.ref())
	if err != nil {
		return batchOutcome{}, err
	}
	// A spool takes its oldest batch of a stream for the first that has no outcome, so the hubs would pass over any before it.
	if send.Store && send.First > send.Confirmed+1 && in.Spool != c.api.station.SpoolName() {
		return batchOutcome{}, fault.Unavailable.Errorf("the messages before these are not in the spool of %s; send again from the first that is not confirmed", c.api.station.Name())
	}
	sent, err := c.deliver(send)
	if err != nil {
		return batchOutcome{}, err
	}
	if sent.Stored {
		c.status = http.StatusAccepted
		return batchOutcome{Spool: c.api.station.SpoolName(), Linked: sent.Linked}, nil
	}
	results := make([]messageResult, 0, len(in.Messages))
	for _, o := range sent.Outcomes {
		for counter := o.First; counter <= o.Last; counter++ {
			if o.Refusal != nil {
				results = append(results, messageResult{Error: wire.ProblemOf(fault.Decode(o.Refusal)).Error})
			} else {
				results = append(results, messageResult{Seq: group.SeqOf(o, counter)})
			}
		}
	}
	if len(results) != len(in.Messages) {
		return batchOutcome{}, fault.Conflict.Errorf("the hubs no longer know what became of some of these messages; read %v before sending again", c.ref())
	}
	return batchOutcome{Results: results}, nil
}

// frame checks a batch, and returns it as the station takes it.
func (b *batch) frame(ref group.Ref) (*proto.GroupSend, error) {
	send := &proto.GroupSend{Ticket: 1, Origin: outbox.NewOrigin(ref), First: max(b.First, 1), Store: b.Stored, Report: b.Report}
	send.Confirmed = *cmp.Or(b.Confirmed, new(send.First-1))
	if err := cmp.Or(ref.Check(), b.name(send.Origin), b.checkCounts(send)); err != nil {
		return nil, err
	}
	oldest := slices.MaxFunc(b.Messages, func(x, y batched) int { return cmp.Compare(x.Waited, y.Waited) }).Waited
	send.Waited = int64(oldest)
	labelled := false
	labelBytes := 0
	for i := range b.Messages {
		m := &b.Messages[i]
		data, label, err := m.parts(ref)
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		}
		if (m.Expect != nil || m.Key != "") && len(b.Messages) > 1 {
			return nil, fault.Invalid.Errorf(`message %d has "expect" or "key", so it must be alone in its batch`, i+1)
		}
		send.Expect = m.Expect
		send.Key = m.Key
		send.Packed = group.Pack(send.Packed, data)
		send.Labels = append(send.Labels, cmp.Or(label, noLabel))
		if oldest != 0 {
			send.Later = append(send.Later, uint64(time.Duration(oldest-m.Waited).Milliseconds()))
		}
		labelled = labelled || label != nil
		labelBytes += group.LabelSize(label)
	}
	if !labelled {
		send.Labels = nil
	}
	tooMuchData := len(b.Messages) > 1 && len(send.Packed) > baton.MaxMessage-smallBody
	if tooMuchData || labelBytes > maxBatchLabels {
		return nil, fault.TooLarge.Errorf("a batch can have %d KiB of data, and %d KiB of topics and properties; send it in parts",
			(baton.MaxMessage-smallBody)>>10, maxBatchLabels>>10)
	}
	return send, nil
}

// noLabel stands for a message that has none, in a batch with others that do.
var noLabel = new(proto.GroupLabel)

// name makes origin the batch's stream, which is written SECONDS-RANDOM. If it has none, origin stays a new one.
func (b *batch) name(origin *proto.GroupOrigin) error {
	if b.Stream == "" && b.First <= 1 {
		return nil
	}
	before, after, _ := strings.Cut(b.Stream, "-")
	seconds, badBirth := strconv.ParseUint(before, 10, 33)
	nonce, badNonce := strconv.ParseUint(after, 16, 64)
	if badBirth != nil || badNonce != nil {
		return fault.Invalid.Errorf(`a "stream" is the Unix time at which it began, a dash, and up to 16 random hex digits, as in 1767225600-9f3c01d2a7b4e865`)
	}
	origin.Birth = int64(seconds) * int64(time.Second)
	origin.Nonce = nonce
	return nil
}

func (b *batch) checkCounts(send *proto.GroupSend) error {
	count := uint64(len(b.Messages))
	switch {
	case count == 0:
		return fault.Invalid.Errorf(`give at least one message in "messages"`)
	case count > group.MaxBatchCount:
		return fault.TooLarge.Errorf("the batch has %d messages, and the limit is %d; send it in parts", count, group.MaxBatchCount)
	case send.Confirmed >= send.First || send.First >= 1<<63:
		return fault.Invalid.Errorf(`"confirmed" must be below "first", and that below 2^63`)
	case send.First+count-1-send.Confirmed > group.MaxUnconfirmed:
		return fault.Full.Errorf("a stream can have %d messages that are not confirmed; have the earlier ones ordered first", group.MaxUnconfirmed)
	}
	return nil
}

// parts returns a message's data, and its label or nil.
func (m *content) parts(ref group.Ref) (data []byte, label *proto.GroupLabel, err error) {
	data, err = m.data()
	if err != nil {
		return nil, nil, err
	}
	if m.Topic != "" || m.Retain || m.Expires != nil || len(m.Properties) > 0 {
		label = &proto.GroupLabel{Topic: m.Topic, Retain: m.Retain, Properties: m.Properties}
	}
	if m.Expires != nil {
		label.Life = int64(*m.Expires)
		if label.Life == 0 {
			return nil, nil, group.PastExpiry(0)
		}
	}
	return data, label, cmp.Or(group.CheckSize(len(data)), group.CheckLabel(ref, label))
}

// deliver sends a batch on a link of its own, until it has been stored or has outcomes.
func (c *call) deliver(send *proto.GroupSend) (*proto.GroupSent, error) {
	link, err := c.api.openLink(c.key.Creds, "")
	if err != nil {
		return nil, err
	}
	defer link.Close()
	defer context.AfterFunc(c.ctx, func() { link.Fail(errNoAnswer) })()
	arrived, waited := time.Now(), send.Waited
	link.Send(send.Frame())
	for {
		f, err := link.Receive()
		if err != nil {
			return nil, err
		}
		sent := f.GetGroup().GetSent()
		switch {
		case sent.GetTicket() != send.Ticket:
		case sent.Error != nil || sent.Unstored != nil:
			return nil, fault.Decode(cmp.Or(sent.Error, sent.Unstored))
		case !sent.Resend:
			return sent, nil
		case bell.Sleep(c.ctx, resendPause):
			send.Ticket++
			send.Waited = waited + int64(time.Since(arrived))
			link.Send(send.Frame())
		}
	}
}
