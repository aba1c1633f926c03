package hub

import (
	"context"
	"encoding/pem"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	// clockInterval is the longest that the leader goes without looking for lots that are due.
	clockInterval = 100 * time.Millisecond
	// urgentAct is the size of the largest act that may overtake bulk data.
	urgentAct = 2 << 10
)

// auctions is the hub's side of that service.
type auctions struct {
	hub *hub
	// parsing is held while a spreadsheet is read, which may take much memory.
	parsing chan struct{}
	// filling is held while some lots of an intake are stored.
	filling chan struct{}

	mu           sync.Mutex
	certificates [][]byte
	certified    time.Time
}

func newAuctions(h *hub) *auctions {
	return &auctions{hub: h, parsing: make(chan struct{}, 1), filling: make(chan struct{}, 1)}
}

// Apply implements replica.Service.
func (x *auctions) Apply(entry *replica.Entry, command *proto.Command) (any, error) {
	body, mine := command.Body.(*proto.Command_Auction)
	if !mine {
		return nil, replica.ErrNotMine
	}
	w := hubside.Begin(entry.Tx, entry.Stamp)
	result := auction.Apply(entry.Tx, entry.Stamp, w, body.Auction)
	x.noteChanges(w, result)
	return result, nil
}

// obey carries out an admin's order, whose signature has been checked.
func (x *auctions) obey(entry *replica.Entry, signed *proto.Signed, order *proto.AuctionOrder) error {
	if !ruleset.Has(entry.Tx, 2) { // an older hub proposed it, and stores this outcome
		return wire.Unexpected()
	}
	w := hubside.Begin(entry.Tx, entry.Stamp)
	result := auction.Obey(entry.Tx, entry.Stamp, w, signed, order)
	x.noteChanges(w, result)
	return result.Err
}

// noteChanges tells the services whose state an auction has changed. It keeps its record in a group, and enrols guests.
func (x *auctions) noteChanges(w *hubside.Writer, result auction.Result) {
	x.hub.groups.Wrote(w)
	if result.IdentitiesChanged {
		x.hub.identitiesTouched = true
	}
}

// Committed has nobody to wake, since those who follow an auction read its group.
func (x *auctions) Committed() {}

// Restored has nobody to wake either.
func (x *auctions) Restored() {}

func (x *auctions) propose(ctx context.Context, class consensus.Class, c *proto.AuctionCommand) (auction.Result, error) {
	value, err := x.hub.replica.Propose(ctx, class, &proto.Command{Body: &proto.Command_Auction{Auction: c}})
	result, _ := value.(auction.Result)
	return result, err
}

// handle answers a station's call, on either of its links.
func (x *auctions) handle(link *stationLink, f *proto.Frame) {
	link.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		call := f.GetAuction()
		switch body := call.Body.(type) {
		case *proto.AuctionFrame_Act:
			outcomes, err := x.act(ctx, call, []*proto.Signed{body.Act})
			if err != nil {
				return nil, err
			}
			return (&proto.AuctionFrame{Body: &proto.AuctionFrame_Outcome{Outcome: outcomes[0]}}).Frame(), fault.Decode(outcomes[0].Error)
		case *proto.AuctionFrame_Batch_:
			outcomes, err := x.act(ctx, call, body.Batch.Acts)
			all := &proto.AuctionFrame_Outcomes{Outcomes: outcomes}
			return (&proto.AuctionFrame{Body: &proto.AuctionFrame_Outcomes_{Outcomes: all}}).Frame(), err
		case *proto.AuctionFrame_Enrol:
			return x.enrol(ctx, body.Enrol)
		case *proto.AuctionFrame_IfVoided:
			return x.forecast(ctx, call)
		default:
			return x.query(ctx, call)
		}
	})
}

// view runs look on this hub's state, and if that fails, again on one that is sure to be current.
func (x *auctions) view(ctx context.Context, look func(kv.Reader) error) error {
	if x.hub.replica.View(look) == nil {
		return nil
	}
	return x.hub.replica.Read(ctx, look)
}

// act has signed acts applied in order, and returns one outcome for each. The rules may stop short of the last, such as
// when the auctions' clock has to tick first. The rest are then proposed again.
func (x *auctions) act(ctx context.Context, call *proto.AuctionFrame, acts []*proto.Signed) (outcomes []*proto.AuctionOutcome, err error) {
	key, survey, err := x.vet(ctx, call, acts)
	if err != nil {
		return nil, err
	}
	class := consensus.Urgent
	if len(acts) > 1 || len(acts[0].Payload) > urgentAct {
		class = consensus.Bulk
	}
	for len(outcomes) < len(acts) {
		command := &proto.AuctionCommand_Acts{Acts: acts[len(outcomes):], Key: key, Term: x.hub.replica.Status().Term, Survey: survey}
		result, err := x.propose(ctx, class, &proto.AuctionCommand{Body: &proto.AuctionCommand_Acts_{Acts: command}})
		if err == nil && result.Late != 0 {
			err = x.tick(ctx, result.Late)
		}
		if err != nil {
			return nil, err
		}
		for _, answer := range result.Answers {
			if answer.Mark != nil {
				if answer.Outcome.Receipt, err = x.prove(answer.Mark); err != nil {
					return nil, fault.Unavailable.Errorf("the hub %s cannot sign a receipt: %w", x.hub.self.Name, err)
				}
			}
			outcomes = append(outcomes, answer.Outcome)
		}
	}
	if survey != nil {
		err = x.fill(ctx, call.Auction)
	}
	return outcomes, err
}

// vet does what comes before acts are proposed. It returns the caller's key, and a survey if they need one.
func (x *auctions) vet(ctx context.Context, call *proto.AuctionFrame, acts []*proto.Signed) (key []byte, survey *proto.AuctionSurvey, err error) {
	if err := x.fill(ctx, call.Auction); err != nil { // or the log would store the rest at one go
		return nil, nil, err
	}
	err = x.view(ctx, func(r kv.Reader) (err error) {
		if key, err = auction.Vet(r, x.hub.self.Pin, call.Caller, acts); err != nil {
			return err
		}
		if len(acts) == 1 {
			survey = auction.Survey(r, acts[0])
		}
		return x.roomForActs(r, acts)
	})
	return key, survey, err
}

// roomForActs returns fault.Full if acts would add to an auction that is too large to grow on the hubs' disks.
func (x *auctions) roomForActs(r kv.Reader, acts []*proto.Signed) error {
	if x.hub.replica.Allowance() == store.Plenty {
		return nil
	}
	for name := range auction.Growing(r, acts) {
		if err := x.hub.replica.RoomFor(auction.Size(r, name)); err != nil {
			return err
		}
	}
	return nil
}

func (x *auctions) enrol(ctx context.Context, e *proto.AuctionEnrol) (*proto.Frame, error) {
	if err := x.view(ctx, func(r kv.Reader) error { return auction.VetEnrol(r, x.hub.self.Pin, e) }); err != nil {
		return nil, err
	}
	result, err := x.propose(ctx, consensus.Bulk, &proto.AuctionCommand{Body: &proto.AuctionCommand_Enrol{Enrol: e}})
	if err != nil {
		return nil, err
	}
	return (&proto.IdentityFrame{Body: &proto.IdentityFrame_Identity{Identity: result.Guest}}).Frame(), result.Err
}

// forecast says what a void would do. Until the hubs can hold a void to that, it answers as an older hub does.
func (x *auctions) forecast(ctx context.Context, call *proto.AuctionFrame) (*proto.Frame, error) {
	var forecast *proto.AuctionForecast
	err := x.read(ctx, call, func(r kv.Reader, v auction.Viewer) (err error) {
		if err := ruleset.Require(r, 2, "foretelling a void"); err != nil {
			return fault.Protocol.Errorf("%s", err.Error())
		}
		forecast, err = v.IfVoided(call.GetIfVoided(), x.hub.replica.Now(r))
		return err
	})
	return (&proto.AuctionFrame{Body: &proto.AuctionFrame_Forecast{Forecast: forecast}}).Frame(), err
}

// prove signs a mark that has been committed.
func (x *auctions) prove(mark *proto.AuctionMark) (*proto.AuctionProof, error) {
	signed, err := x.hub.self.Seal(auction.ForProof, mark)
	if err != nil {
		return nil, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	now := time.Now().Round(0) // by the wall clock alone, as certificates are
	if now.Sub(x.certified).Abs() > time.Hour {
		chain, err := x.hub.certify(x.hub.self.Name, nil)
		if err != nil {
			return nil, err
		}
		x.certificates = decodeChain(chain)
		x.certified = now
	}
	return &proto.AuctionProof{Mark: signed, Certificates: x.certificates}, nil
}

// decodeChain returns the certificates in a PEM file.
func decodeChain(chain []byte) (certificates [][]byte) {
	for {
		block, rest := pem.Decode(chain)
		if block == nil {
			return certificates
		}
		certificates = append(certificates, block.Bytes)
		chain = rest
	}
}

// tick has the clock reach a time that has passed. The read shows that a majority was at work after it, and in which term.
func (x *auctions) tick(ctx context.Context, until int64) error {
	if err := x.hub.replica.CatchUp(ctx); err != nil {
		return err
	}
	clock := &proto.AuctionCommand_Clock{Term: x.hub.replica.Status().Term, Until: until}
	_, err := x.propose(ctx, consensus.Urgent, &proto.AuctionCommand{Body: &proto.AuctionCommand_Clock_{Clock: clock}})
	return err
}

// Chores implements replica.Service.
func (x *auctions) Chores() []replica.Chore {
	return []replica.Chore{{Every: clockInterval, When: replica.WhileLeading, Do: x.tickIfDue}}
}

// tickIfDue proposes a tick when most hubs' clocks say that a lot is due. The log's time decides what closes.
// While any lot has a deadline, a new leader ticks at once, so that the rules learn of its term.
func (x *auctions) tickIfDue(ctx context.Context, round replica.Round) (time.Duration, error) {
	var next auction.Schedule
	err := x.hub.replica.View(func(r kv.Reader) error {
		next = auction.Next(r)
		return nil
	})
	if err != nil || next.Due == 0 {
		return clockInterval, err
	}
	now := x.hub.replica.Time()
	termIsKnown := next.Term >= round.Term
	if next.Due > now && termIsKnown {
		return min(clockInterval, time.Duration(next.Due-now)), nil
	}
	if x.tick(ctx, now) == nil {
		return clockInterval / 20, nil // there may be more, or the log's time may be a little behind
	}
	return clockInterval, nil
}
