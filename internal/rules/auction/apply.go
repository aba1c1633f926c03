package auction

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
)

// Realm is the realm of auctions' groups.
const Realm = identity.Auction

// auctionsPerClock bounds the work of a clock command, except after an outage.
const auctionsPerClock = 64

// Result is what came of a command.
type Result struct {
	// Answers are for the acts, in order.
	Answers []Answer
	// Late, if it is not 0, is the stamp at which the next act could not be decided. Have the clock reach that time,
	// and propose the rest again.
	Late int64
	// Guest is the identity that an enrolment gave, unless it failed with Err. An order fails with Err too.
	Guest *proto.Identity
	Err   error
	// IdentitiesChanged says that stations have something to learn.
	IdentitiesChanged bool
}

// Answer is an act's outcome and, for a bid that is in the record, what its receipt will say.
type Answer struct {
	Outcome *proto.AuctionOutcome
	Mark    *proto.AuctionMark
}

// host is the hubs' side of the referee, during one command.
type host struct {
	tx     kv.Txn
	stamp  int64
	groups *hubside.Writer
	Result
}

// Apply carries out a command of the hubs' log. Any command can be repeated.
func Apply(tx kv.Txn, stamp int64, groups *hubside.Writer, c *proto.AuctionCommand) Result {
	h := &host{tx: tx, stamp: stamp, groups: groups}
	switch body := c.Body.(type) {
	case *proto.AuctionCommand_Acts_:
		h.acts(body.Acts)
	case *proto.AuctionCommand_Enrol:
		h.Guest, h.Err = h.enrol(body.Enrol)
	case *proto.AuctionCommand_Clock_:
		h.clock(body.Clock)
	default: // skipping it would leave this hub with a state of its own
		tx.Fail(fault.Invalid.Errorf("the log has an auction command that this baton does not know; run a newer baton"))
	}
	return h.Result
}

// find returns an auction. An incarnation of 0 matches any.
func find(r kv.Reader, name string, incarnation uint64) (view, error) {
	state := kv.Load[proto.AuctionState](r, states.Text(name))
	switch {
	case state == nil:
		return view{}, fault.NotFound.Errorf("there is no auction named %q; see `baton auction list`", name)
	case incarnation != 0 && incarnation != state.Info.Incarnation:
		return view{}, fault.Conflict.Errorf("the auction %q has been deleted, and another has its name; look at it again", name)
	}
	return view{state, r}, nil
}

func allow(r kv.Reader, who string, key []byte, auction string) error {
	id := identity.Find(r, who)
	if err := identity.Current(id, who, key); err != nil {
		return err
	}
	return identity.Allow(id, identity.Auction, auction)
}

// allowSigner is allow for whoever signed an act with key, which may be one of their bearer keys.
func allowSigner(r kv.Reader, signed *proto.Signed, key []byte, auction string, now int64) error {
	if len(signed.Bearer) == 0 {
		return allow(r, signed.Signer, key, auction)
	}
	id, err := identity.Through(identity.Find(r, signed.Signer), signed.Bearer, now)
	if err != nil {
		return err
	}
	return identity.Allow(id, identity.Auction, auction)
}

// keyOf returns the key that signed an act, given that of its signer's identity.
func keyOf(signed *proto.Signed, own []byte) []byte {
	if len(signed.GetBearer()) > 0 {
		return signed.Bearer
	}
	return own
}

// Vet checks, before they are proposed, that the caller signed some acts and may use their auction. It returns the caller's own key.
func Vet(r kv.Reader, pin []byte, caller string, acts []*proto.Signed) ([]byte, error) {
	if len(acts) == 0 || len(acts) > MaxBatch {
		return nil, fault.Protocol.Errorf("a batch has 1 to %d acts", MaxBatch)
	}
	key := identity.Find(r, caller).GetKey()
	for _, signed := range acts {
		if signed.GetSigner() != caller || !identity.Verify(keyOf(signed, key), signed.Signature, ForAct, pin, []byte(caller), signed.Payload) {
			return nil, fault.Denied.Errorf("the signature is not that of %s, or what was signed has been changed", caller)
		}
		act, err := Decode(signed)
		if err != nil {
			return nil, err
		}
		if err := checkRules(r, act); err != nil {
			return nil, err
		}
		if act.Bearer != (len(signed.Bearer) > 0) { // the record goes by what was signed
			return nil, fault.Denied.Errorf("the act does not say truly whether a bearer key signed it")
		}
		// The log's time decides whether a bearer key has expired.
		if err := allowSigner(r, signed, key, act.Auction, 0); err != nil && (act.Bearer || recall(r, signed, act) == nil) {
			return nil, err
		}
	}
	return key, nil
}

func outcomeKey(signed *proto.Signed, act *proto.AuctionAct) kv.Key {
	return contents.Number(act.Incarnation).Prefix(outcomesPart).Bytes(actID(signed))
}

// recall returns the answer that an act has had, or nil.
func recall(r kv.Reader, signed *proto.Signed, act *proto.AuctionAct) *proto.AuctionOutcome {
	outcome := kv.Load[proto.AuctionOutcome](r, outcomeKey(signed, act))
	if outcome == nil && (act.GetCreate() != nil || act.GetDelete() != nil) {
		return kv.Load[proto.AuctionOutcome](r, lasting.Bytes(actID(signed)))
	}
	return outcome
}

func (h *host) acts(c *proto.AuctionCommand_Acts) {
	// A change of leader while no lot had a time was no outage.
	if c.Term > kv.Number(h.tx, lastTerm) && Next(h.tx).Due == 0 {
		kv.SetNumber(h.tx, lastTerm, c.Term)
	}
	for _, signed := range c.Acts {
		answer, err := h.answer(signed, c.Key)
		if errors.Is(err, errUndecided) {
			h.Late = h.stamp
			return
		}
		if err != nil {
			answer.Outcome = &proto.AuctionOutcome{Error: fault.Encode(err)}
		}
		h.Answers = append(h.Answers, answer)
	}
}

// answer takes an act once. It remembers refusals too, so that a repeat cannot succeed after its sender was told no.
// The errors that it returns need no memory: a repeat would get them again.
func (h *host) answer(signed *proto.Signed, key []byte) (Answer, error) {
	act, err := Decode(signed)
	if err != nil {
		return Answer{}, err
	}
	if err := checkRules(h.tx, act); err != nil { // an older hub would not understand it, and would store nothing
		return Answer{}, err
	}
	var v view
	outcome := recall(h.tx, signed, act)
	if act.GetCreate() == nil {
		if v, err = find(h.tx, act.Auction, act.Incarnation); err != nil && outcome == nil {
			return Answer{}, err
		}
	}
	if outcome != nil {
		outcome.Duplicate = true
	} else {
		outcome = &proto.AuctionOutcome{Incarnation: act.Incarnation}
		err := h.take(v, move{AuctionStep: &proto.AuctionStep{Time: h.stamp, Act: signed, Key: keyOf(signed, key)}, act: act}, outcome)
		if errors.Is(err, errUndecided) {
			return Answer{}, err
		}
		where := outcomeKey(signed, act)
		if act.GetCreate() != nil || (act.GetDelete() != nil && err == nil) {
			where = lasting.Bytes(actID(signed))
		}
		outcome.Error = fault.Encode(err)
		kv.Save(h.tx, where, outcome)
	}
	answer := Answer{Outcome: outcome}
	if outcome.Verdict != nil && outcome.Step != 0 {
		step := kv.Load[proto.AuctionStep](h.tx, v.part(stepsPart).Number(outcome.Step))
		answer.Mark = &proto.AuctionMark{Auction: act.Auction, Incarnation: act.Incarnation, Step: outcome.Step, Time: step.GetTime(), Hash: step.GetHash()}
	}
	return answer, nil
}

func (h *host) take(v view, m move, outcome *proto.AuctionOutcome) (err error) {
	who, act := m.Act.Signer, m.act
	if err := allowSigner(h.tx, m.Act, m.Key, act.Auction, h.stamp); err != nil {
		return err
	}
	switch body := act.Body.(type) {
	case *proto.AuctionAct_Delete:
		if err := v.owner(who, "delete it"); err != nil {
			return err
		}
		h.delete(v)
		return nil
	case *proto.AuctionAct_Link_:
		return h.link(v, who, body.Link)
	case *proto.AuctionAct_Unlink_:
		return h.unlink(v, who, body.Unlink.Key)
	case *proto.AuctionAct_Add_, *proto.AuctionAct_Edit_, *proto.AuctionAct_Invite_:
		if _, err := v.staff(who); err != nil { // before the hubs read a catalogue, or say who exists
			return err
		}
	}
	if err := h.checkUsers(slices.Concat(act.GetInvite().GetNames(), act.GetCreate().GetClerks(), act.GetCreate().GetInvited())); err != nil {
		return err
	}
	var blobs []*proto.AuctionPicture
	if m.lots, blobs, err = h.gather(act); err != nil {
		return err
	}
	var told effects
	if act.GetCreate() != nil {
		v, told, err = h.create(m)
	} else {
		told, err = h.advance(v, m)
	}
	if err != nil {
		return err
	}
	h.keep(v, blobs)
	if void := deedOf(act).GetVoid(); void != nil {
		h.keepReason(v, void)
	}
	outcome.Incarnation, outcome.Step = v.Info.Incarnation, m.Number
	outcome.Verdict, outcome.Message, outcome.Standing = m.Verdict, told.message, told.standing
	return nil
}

func (h *host) checkUsers(who []string) error {
	for _, name := range who {
		if id := identity.Find(h.tx, name); id == nil || id.Revoked || identity.IsNode(id.Role) {
			return fault.NotFound.Errorf("there is no user named %q, so nothing was done; check the name, and that they have logged in", name)
		}
	}
	return nil
}

func ref(name string) group.Ref { return group.Ref{Realm: Realm, Name: name} }

func (h *host) create(m move) (view, effects, error) {
	name, owner := m.act.Auction, m.Act.Signer
	if h.tx.Get(states.Text(name)) != nil {
		return view{}, effects{}, fault.Exists.Errorf("an auction named %q exists already; choose another name, or delete it", name)
	}
	var err error
	if m.Incarnation, err = h.groups.Create(ref(name), owner, &proto.GroupChange_Create{History: true}); err != nil {
		return view{}, effects{}, err
	}
	m.Rules = Rules
	v := view{new(proto.AuctionState), h.tx}
	told, err := h.advance(v, m)
	if err != nil {
		h.must(h.groups.Delete(ref(name)))
	} else if !v.terms().InvitedOnly {
		h.groups.Announce(ref(name), owner, fmt.Appendf(nil, "auction %q: %s invites everyone to bid; accept with `baton auction join`", name, owner))
	}
	return v, told, err
}

// must is for calls on an auction's group, which fail only if the state is damaged.
func (h *host) must(err error) {
	if err != nil {
		h.tx.Fail(fault.Damaged.Errorf("an auction's group is damaged: %w", err))
	}
}

// advance has the referee take a step, stores the outcome, and tells the members.
func (h *host) advance(v view, m move) (effects, error) {
	before := v.wakeKey()
	told, err := judge(h.tx, v.AuctionState, m)
	if err != nil {
		return told, err
	}
	name := v.Info.Name
	if m.Number != 0 {
		kv.Save(h.tx, v.part(stepsPart).Number(m.Number), m.AuctionStep)
		v.grow(uint64(proto.Size(m.AuctionStep)))
	}
	kv.Save(h.tx, states.Text(name), v.AuctionState)
	if after := v.wakeKey(); !bytes.Equal(before, after) {
		if before != nil {
			h.tx.Delete(before)
		}
		if after != nil {
			h.tx.Set(after, []byte(name))
		}
	}
	for _, who := range told.admitted {
		h.must(h.groups.Admit(ref(name), who))
	}
	for _, who := range told.departed {
		h.must(h.groups.Remove(ref(name), who))
	}
	for _, event := range told.events {
		data, err := proto.Marshal(event)
		if err == nil {
			_, err = h.groups.Append(ref(name), v.Info.Owner, data)
		}
		h.must(err)
	}
	for _, n := range told.notices {
		h.groups.Notify(n.to, ref(name), v.Info.Owner, []byte(n.text))
	}
	return told, nil
}

func (h *host) delete(v view) {
	h.dropLinks(v)
	for seat := range v.seats(0) {
		if id := identity.Find(h.tx, seat.Name); seat.Kind == proto.AuctionSeat_GUEST && id != nil && !id.Revoked {
			id.Revoked = true // or its right would serve for the next auction of this name
			h.change(id)
		}
	}
	for p := range kv.Records[proto.AuctionPicture](h.tx, v.part(blobsPart), v.part(blobsPart).End()) {
		blob.Unpin(h.tx, p.Blob, h.stamp)
	}
	if key := v.wakeKey(); key != nil {
		h.tx.Delete(key)
	}
	all := contents.Number(v.Info.Incarnation)
	h.tx.DeleteRange(all, all.End())
	h.tx.Delete(states.Text(v.Info.Name))
	h.must(h.groups.Delete(ref(v.Info.Name)))
}

// wakeKey returns the auction's place among those that wait for a time, or nil.
func (v view) wakeKey() kv.Key {
	if v.ending() && !v.closed() {
		return wakes.Number(1).Number(v.Info.Incarnation) // long ago
	}
	if v.Info.GetState() != proto.AuctionInfo_RUNNING || v.Wake == hammer {
		return nil
	}
	return wakes.Number(uint64(v.Origin + v.Wake)).Number(v.Info.Incarnation)
}

// Schedule is what the hubs' leader needs to keep time.
type Schedule struct {
	// Due is the earliest time at which some lot may close, or 0.
	Due int64
	// Term is the last in which the clock was kept. While lots wait, a new leader proposes a clock command at once.
	Term uint64
}

// Next returns the schedule.
func Next(r kv.Reader) Schedule {
	next := Schedule{Term: kv.Number(r, lastTerm)}
	for key := range r.Scan(wakes, wakes.End()) {
		next.Due = int64(binary.BigEndian.Uint64(key[len(wakes):]))
		break
	}
	return next
}

// clock closes lots up to a time at which the hubs are known to have been working. The first of each term instead
// extends whatever has come due, since there was no leader for some of that time.
func (h *host) clock(c *proto.AuctionCommand_Clock) {
	tick := &proto.AuctionStep_Tick{Until: min(c.Until, h.stamp), Outage: c.Term > kv.Number(h.tx, lastTerm)}
	reach := tick.Until
	if tick.Outage {
		kv.SetNumber(h.tx, lastTerm, c.Term)
		reach = h.stamp
	}
	count := 0
	for _, name := range h.tx.Scan(wakes, wakes.Number(uint64(reach)+1)) {
		v, err := find(h.tx, string(name), 0)
		if err == nil {
			_, err = h.advance(v, move{AuctionStep: &proto.AuctionStep{Time: h.stamp, Tick: tick}})
		}
		h.must(err)
		if count++; count == auctionsPerClock && !tick.Outage {
			return
		}
	}
}
