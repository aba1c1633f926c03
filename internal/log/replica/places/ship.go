package places

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/logside"
)

const (
	// roundPause lets changes gather between rounds, so that a busy log spends little on its copy.
	roundPause = 10 * time.Millisecond
	// locksPause is that pause while only locks change. Readers wait for a copy's groups, but nobody for its locks.
	locksPause = 250 * time.Millisecond
	// A move goes on once a round has been brisk, since the last one is a pause for senders; or else after patientRounds.
	brisk         = 300 * time.Millisecond
	patientRounds = 8
	// askedAtOnce bounds the groups in one question of position.
	askedAtOnce = 1000
)

// ErrBehindCopy means that this log has lost changes which the other has, so its fences and entries could repeat.
var ErrBehindCopy = errors.New("the hubs' copy has later changes than this station's own log, so its data directory is an old one; " +
	"take its names with `baton place --hubs --site-is-gone`, and start a new station")

// shipper sends rounds to another log, over one link.
type shipper struct {
	*Service
	to    string
	pacer pacer
	known map[route]*progress
	// locksDue is when changes to locks alone are next worth a round.
	locksDue time.Time
}

// route is a prefix under one source.
type route struct {
	prefix string
	source uint64
}

// progress is what the other log has said of its copy, on this link.
type progress struct {
	copied  *proto.Copy
	reached map[uint64]uint64 // by a group's id, its newest entry
	rounds  int               // during the stake's present move
}

// Ship keeps another log's copy current over a link, until ctx ends. It fails only with ErrBehindCopy.
func (s *Service) Ship(ctx context.Context, link *wire.Conn, to string) error {
	sh := &shipper{Service: s, to: to, pacer: pacer{link: link}, known: map[route]*progress{}}
	var backoff bell.Backoff
	for ctx.Err() == nil {
		groupsChanged := s.groups.Changed()
		next, err := sh.shipDue(ctx)
		switch {
		case errors.Is(err, ErrBehindCopy):
			return err
		case err != nil:
			s.replica.Logger().Debug("a copy was interrupted", "to", place.Title(to), "cause", err)
			backoff.Sleep(ctx)
		default:
			backoff = bell.Backoff{}
			bell.Wait(ctx, next)
			bell.Sleep(ctx, roundPause)
			sh.gatherLocks(ctx, groupsChanged)
		}
	}
	return nil
}

// gatherLocks waits until changes to locks are due, unless a group changes first.
func (sh *shipper) gatherLocks(ctx context.Context, groupsChanged <-chan struct{}) {
	ctx, cancel := context.WithDeadline(ctx, sh.locksDue)
	defer cancel()
	bell.Wait(ctx, groupsChanged)
}

// shipDue sends a round for each stake that needs one. It returns a channel that is closed when another may be due.
func (sh *shipper) shipDue(ctx context.Context) (next <-chan struct{}, err error) {
	changed, committed := sh.Changed(), sh.NextCommit()
	next = changed
	var due []string
	moving := false
	known := map[route]*progress{}
	err = sh.replica.View(func(r kv.Reader) error {
		for s := range logside.Bound(r, sh.to) {
			next = committed
			moving = moving || s.Move != 0
		}
		for s := range logside.Outbound(r, sh.to) {
			key := route{s.Prefix, logside.Source(r, s)}
			known[key] = sh.known[key]
			// A copy that has not been asked after may have gone back, as in a restore.
			if known[key] == nil || s.Confirmed < place.Version(r, s.Prefix) || (s.Move != 0 && s.Ahead != s.Move) {
				due = append(due, s.Prefix)
			}
		}
		return nil
	})
	sh.known = known
	for _, prefix := range due {
		err = errors.Join(err, sh.shipRound(ctx, prefix))
		sh.locksDue = time.Now().Add(locksPause)
	}
	if moving { // a move waits for its rounds
		sh.locksDue = time.Time{}
	}
	return next, err
}

// shipRound sends the prefix's present state, and then notes that the other log has it.
func (sh *shipper) shipRound(ctx context.Context, prefix string) error {
	var confirmation *proto.Confirmation
	err := sh.replica.View(func(r kv.Reader) (err error) {
		for s := range logside.Outbound(r, sh.to) {
			if s.Prefix == prefix {
				confirmation, err = sh.send(ctx, r, s)
			}
		}
		return err
	})
	if err != nil || confirmation == nil {
		return err
	}
	return sh.Propose(ctx, consensus.Bulk, &proto.PlaceCommand{Body: &proto.PlaceCommand_Confirmation{Confirmation: confirmation}})
}

func (sh *shipper) send(ctx context.Context, r kv.Reader, s *proto.Stake) (*proto.Confirmation, error) {
	began := time.Now()
	key := route{s.Prefix, logside.Source(r, s)}
	p := sh.known[key]
	delete(sh.known, key) // after a failure, the other log is asked afresh
	if p == nil {
		var err error
		if p, err = sh.meet(ctx, r, s); err != nil {
			return nil, err
		}
	}
	round := logside.Plan(r, s, p.copied, identity.RandomNumber()|1)
	if !p.copied.GetWhole() { // it keeps no entries
		clear(p.reached)
	}
	if err := sh.askReaches(ctx, key, round.Reaches, p); err != nil {
		return nil, err
	}
	var err error
	for ship := range round.Shipments(partBytes, func(id uint64) uint64 { return p.reached[id] }) {
		if err = sh.pacer.send(ctx, ship); err != nil {
			break
		}
	}
	if err := errors.Join(err, sh.pacer.drain(ctx)); err != nil {
		return nil, err
	}
	if p.copied, err = sh.unpack(ctx, key, sh.pacer.copied); err != nil {
		return nil, err
	}

	c := round.Confirmation()
	if p.copied.GetSource() != c.Source || p.copied.Version < c.Version {
		return nil, fault.Conflict.Errorf("the round for %s was not taken", s.Prefix)
	}
	for _, reach := range c.Reaches {
		p.reached[reach.Id] = reach.Last
	}
	p.rounds++
	if s.Move == 0 {
		p.rounds = 0
	} else if time.Since(began) < brisk+2*sh.pacer.quickest || p.rounds >= patientRounds {
		c.Ahead = s.Move
	}
	sh.known[key] = p
	return c, nil
}

// meet asks the other log how far its copy goes.
func (sh *shipper) meet(ctx context.Context, r kv.Reader, s *proto.Stake) (*progress, error) {
	key := route{s.Prefix, logside.Source(r, s)}
	position, err := sh.ask(ctx, &proto.Position{Prefix: key.prefix, Source: key.source})
	if err != nil {
		return nil, err
	}
	copied, err := sh.unpack(ctx, key, position.Copy)
	// A hub may only be behind another that sent earlier.
	if place.Self(r) != place.Hubs && copied.GetSource() == key.source && copied.Version > place.Version(r, s.Prefix) {
		return nil, sh.explainBehind(ctx, s.Prefix, copied.Version)
	}
	return &progress{copied: copied, reached: map[uint64]uint64{}}, err
}

// explainBehind is for a copy that is ahead of the state which was read. Another station of the site may have led meanwhile.
func (sh *shipper) explainBehind(ctx context.Context, prefix string, copied uint64) error {
	return sh.replica.Read(ctx, func(r kv.Reader) error {
		if place.StakeIn(r, prefix) != nil && copied > place.Version(r, prefix) {
			return ErrBehindCopy
		}
		return fault.Conflict.Errorf("this member was behind its log")
	})
}

// unpack has the other log finish with a round that it has all of, and returns its copy then.
func (sh *shipper) unpack(ctx context.Context, key route, copied *proto.Copy) (*proto.Copy, error) {
	for copied.GetUnpacking() {
		err := sh.pacer.send(ctx, &proto.Shipment{Prefix: key.prefix, Source: key.source})
		if err := errors.Join(err, sh.pacer.drain(ctx)); err != nil {
			return nil, err
		}
		copied = sh.pacer.copied
	}
	return copied, nil
}

// askReaches learns how far the copy has those of some groups that it has not been asked about.
func (sh *shipper) askReaches(ctx context.Context, key route, reaches []*proto.Reach, p *progress) error {
	var unknown []*proto.Reach
	for _, reach := range reaches {
		if _, known := p.reached[reach.Id]; !known {
			unknown = append(unknown, reach)
		}
	}
	for some := range slices.Chunk(unknown, askedAtOnce) {
		position, err := sh.ask(ctx, &proto.Position{Prefix: key.prefix, Source: key.source, Reaches: some})
		if err != nil {
			return err
		}
		for _, reach := range position.Reaches {
			p.reached[reach.Id] = reach.Last
		}
	}
	return nil
}

func (sh *shipper) ask(ctx context.Context, question *proto.Position) (*proto.Position, error) {
	reply, err := sh.pacer.link.Call(ctx, (&proto.PlaceFrame{Body: &proto.PlaceFrame_Position{Position: question}}).Frame())
	if err == nil && reply.GetPlace().GetPosition() == nil {
		err = wire.Unexpected()
	}
	return reply.GetPlace().GetPosition(), err
}
