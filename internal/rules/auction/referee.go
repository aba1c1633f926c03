package auction

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// move is a step of the record, decoded.
type move struct {
	*proto.AuctionStep
	act *proto.AuctionAct
	// lots are those that the act adds, whether it carries them or names a catalogue.
	lots []*proto.AuctionLot
	// survey, unless it is nil, stands for the lots.
	survey *proto.AuctionSurvey
}

// effects are what a step has to tell the world.
type effects struct {
	events             []*proto.AuctionEvent
	notices            []notice
	admitted, departed []string
	// For a bid: the verdict in words, and its lot.
	message  string
	standing *proto.AuctionStanding
}

type notice struct{ to, text string }

// sale is an auction during one step.
type sale struct {
	view
	tx   kv.Txn
	now  int64
	step uint64
	// rules is the version of the referee that the step needs, or 0 for the first.
	rules uint32
	effects
}

// judge takes the next step of an auction, whose state is empty before the first. It fills in the step's verdict and,
// unless the auction was closed already, its number and hash. The caller keeps the state, if there is no error.
func judge(tx kv.Txn, state *proto.AuctionState, m move) (effects, error) {
	s := &sale{view: view{state, tx}, tx: tx, now: m.Time, step: state.Steps + 1, rules: m.Rules}
	wasClosed := state.Steps > 0 && s.closed()
	isFirst := state.Steps == 0
	creates := m.act.GetCreate() != nil
	if m.Rules < 2 {
		dropNewFields(m)
	}
	var err error
	switch {
	case m.Rules > Rules || (creates && m.Rules == 0):
		err = fault.Invalid.Errorf("the auction has version %d of the rules, and this baton knows up to %d; use a newer baton", m.Rules, Rules)
	case isFirst != creates:
		err = fault.Conflict.Errorf("an auction is created once, by its first step")
	case creates:
		err = s.create(m)
	case m.act != nil:
		err = s.obey(m)
	case m.Guest != nil:
		err = s.welcome(m.Guest)
	case m.Owner != "":
		err = s.changeOwner(m.Act.Signer, m.Owner)
	case m.Restored:
		err = s.interrupt()
	case m.Tick != nil && s.ending():
		s.finish()
	case m.Tick != nil && s.Info.State == proto.AuctionInfo_RUNNING:
		s.tick(m.Tick)
	default:
		err = fault.Conflict.Errorf("time does not pass in an auction that is not running")
	}
	if err == nil && !wasClosed {
		record(state, m, s.step)
	}
	return s.effects, err
}

// record numbers a step, and chains it to those before it.
func record(state *proto.AuctionState, m move, number uint64) {
	m.Number = number
	m.Hash = chain(state.Hash, m.AuctionStep)
	state.Steps = m.Number
	state.Time = m.Time
	state.Hash = m.Hash
	needsNewFormat := m.Owner != "" || m.Rules >= 2 || newDeed(m.act) != ""
	if needsNewFormat {
		state.Info.RecordFormat = recordFormat
	}
}

// chain returns a step's hash, which covers the hash of the step before.
// It hashes fields and not an encoding, which another release might write differently.
func chain(before []byte, s *proto.AuctionStep) []byte {
	v := s.Verdict
	numbers := fmt.Sprintln(s.Number, s.Time, s.Rules, s.Incarnation, s.Guest.GetStaff(), s.Tick.GetUntil(), s.Tick.GetOutage(), v.GetPrice(), v.GetPaddle())
	if s.Restored {
		numbers += restoredLine
	}
	if s.Owner != "" {
		numbers += ownerLine + " " + s.Owner
	}
	return digest(before, []byte(numbers), s.Key, []byte(s.Act.GetSigner()), s.Act.GetPayload(), s.Act.GetSignature(),
		[]byte(s.Guest.GetName()), []byte(v.GetOutcome()), []byte(v.GetReason()))
}

// digest hashes parts with their lengths, so that no two lists give the same bytes.
func digest(parts ...[]byte) []byte {
	h := sha256.New()
	for _, part := range parts {
		h.Write(binary.BigEndian.AppendUint32(nil, uint32(len(part))))
		h.Write(part)
	}
	return h.Sum(nil)
}

// actID is the same for an act and its repeats.
func actID(act *proto.Signed) []byte { return digest([]byte(act.Signer), act.Payload) }

func (s *sale) create(m move) error {
	c := m.act.GetCreate()
	terms := proto.Clone(c.Terms)
	if len(terms.Increments) == 0 {
		terms.Increments = defaultIncrements(terms.Decimals)
	}
	s.Info = &proto.AuctionInfo{Name: m.act.Auction, Incarnation: m.Incarnation, Owner: m.Act.Signer, Terms: terms}
	s.Rules = m.Rules
	s.NextPaddle = firstPaddle
	s.Origin = terms.Closes.GetAt()
	s.Settled = -hammer
	s.Wake = hammer
	if err := s.checkAhead(terms.Closes); err != nil {
		return err
	}
	if c.Checkout != nil {
		if err := s.setCheckout(c.Checkout); err != nil {
			return err
		}
	}
	if err := s.add(m, c.Add); err != nil {
		return err
	}
	s.events = nil // there is nobody to tell yet
	for _, name := range append([]string{s.Info.Owner}, c.Clerks...) {
		s.appoint(name)
	}
	return s.invite(s.Info.Owner, &proto.AuctionAct_Invite{Names: c.Invited})
}

// obey carries out an act. The acts come in three groups, and each has to pass more checks than the one before:
// those of any bidder, those of staff, and those of staff in an auction that is not over.
func (s *sale) obey(m move) (err error) {
	who := m.Act.Signer
	switch body := m.act.Body.(type) {
	case *proto.AuctionAct_Bid_:
		if m.act.Bearer && s.terms().SignedOnly {
			return fault.Denied.Errorf("the auction %q takes only bids that their bidders have signed, and none by a bearer key; use `baton auction bid`", s.Info.Name)
		}
		m.Verdict, err = s.bid(who, body.Bid)
		return err
	case *proto.AuctionAct_Join:
		return s.join(who)
	case *proto.AuctionAct_Leave:
		return s.leave(who)
	}
	if _, err := s.staff(who); err != nil {
		return err
	}
	if confirmed := m.act.GetConfirmed(); confirmed != nil {
		if err := s.confirm(confirmed); err != nil {
			return err
		}
		m.act = deedOf(m.act)
	}
	switch body := m.act.Body.(type) {
	case *proto.AuctionAct_Invite_:
		return s.invite(who, body.Invite)
	case *proto.AuctionAct_Remove:
		return s.remove(who, body.Remove)
	case *proto.AuctionAct_Close_:
		return s.close(body.Close.Lot)
	case *proto.AuctionAct_Merge_:
		return s.merge(body.Merge)
	case *proto.AuctionAct_Checkout:
		return s.setCheckout(body.Checkout)
	}
	if s.closed() || s.ending() {
		return s.errClosed()
	}
	switch body := m.act.Body.(type) {
	case *proto.AuctionAct_Start_:
		return s.start(body.Start.Closes)
	case *proto.AuctionAct_Pause:
		return s.pause()
	case *proto.AuctionAct_Resume:
		return s.resume()
	case *proto.AuctionAct_Add_:
		return s.add(m, body.Add)
	case *proto.AuctionAct_Edit_:
		return s.edit(body.Edit)
	case *proto.AuctionAct_Withdraw:
		return s.withdraw(body.Withdraw)
	case *proto.AuctionAct_Extend_:
		return s.extend(body.Extend)
	case *proto.AuctionAct_Void_:
		return s.void(body.Void)
	case *proto.AuctionAct_Reopen:
		return s.reopen(body.Reopen)
	default:
		return fault.Protocol.Errorf("that act has no place in an auction's record")
	}
}

// become changes the auction's state, and announces it.
func (s *sale) become(state proto.AuctionInfo_State, kind proto.AuctionEvent_Kind) {
	s.Info.State = state
	s.events = append(s.events, &proto.AuctionEvent{Kind: kind, Info: proto.Clone(s.Info)})
}

// save stores a lot as changed by this step.
func (s *sale) save(l *lot) {
	l.Version = s.step
	kv.Save(s.tx, s.part(lotsPart).Number(l.Number), l)
}

// announce saves a lot, and returns the event that says what became of it.
func (s *sale) announce(kind proto.AuctionEvent_Kind, l *lot) *proto.AuctionEvent {
	s.save(l)
	event := &proto.AuctionEvent{Kind: kind, Standing: s.view.standing(l)}
	s.events = append(s.events, event)
	return event
}

// tell sends a private notice to a bidder who has an inbox.
func (s *sale) tell(paddle uint64, format string, args ...any) {
	if seat := s.seatAt(paddle); present(seat) {
		s.notify(seat.Name, format, args...)
	}
}

func (s *sale) notify(name, format string, args ...any) {
	s.notices = append(s.notices, notice{name, fmt.Sprintf("auction %q: ", s.Info.Name) + fmt.Sprintf(format, args...)})
}
