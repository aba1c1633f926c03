package hubside

// This file keeps MQTT's sessions, so that a client can resume its own at any station.
//
// A session belongs to an identity and a client id. At most one connection has it, and only that one can change it or
// publish with an acknowledgement. Each connection is under the lease of its station's door (mqtt_timers.go).

import (
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

var (
	sessions      = kv.Table("group/qs") // id, number → MQTTSession
	sessionStates = kv.Table("group/qt") // id, number → what the door has saved
	sessionNames  = kv.Table("group/qn") // id, identity, client id → number
	unreleased    = kv.Table("group/qu") // id, number, the id of a QoS 2 packet → its entry
	attached      = kv.Table("group/qa") // id, lease, connection → number
)

// rememberedConnections is how many of a session's earlier connections it knows, so as to refuse a late copy of their opens.
const rememberedConnections = 4

var (
	errOusted = fault.Conflict.Errorf("another connection has taken over this MQTT session, or it has ended")
	// errRepeat is the outcome of a QoS 2 message that the group has already.
	errRepeat = fault.Exists.Errorf("this packet has been published already")
)

// MQTT carries out a door's request. It is safe to repeat.
func (w *Writer) MQTT(q *proto.MQTTRequest) (*proto.MQTTReply, error) {
	if err := group.CheckMQTT(q); err != nil {
		return nil, err
	}
	ref := group.Ref{Name: q.Group}
	if err := w.enter(ref, traffic); err != nil {
		return nil, err
	}
	g, err := findListed(w.tx, q.Sender, ref)
	if err == nil {
		err = g.checkMember(w.tx, q.Sender)
	}
	if err != nil {
		return nil, err
	}
	w.takePartings(g, q.Door, q.Partings)
	reply := new(proto.MQTTReply)
	switch body := q.Body.(type) {
	case *proto.MQTTRequest_Open_:
		reply, err = w.openSession(g, q, body.Open)
	case *proto.MQTTRequest_Save_:
		reply.Estate, err = w.saveProgress(g, q, body.Save)
	case *proto.MQTTRequest_Renew_:
		reply = w.renewDoor(g, q.Door, body.Renew)
	}
	w.scheduleBy(g, g.SessionsDue)
	kv.Save(w.tx, recordKey(g.ref), g.GroupRecord)
	return reply, err
}

// session returns the one with that number, or nil.
func (g storedGroup) session(r kv.Reader, number uint64) *proto.MQTTSession {
	return kv.Load[proto.MQTTSession](r, sessions.Number(g.Id).Number(number))
}

// sessionOf returns a session if that connection, of that identity, has it.
func (g storedGroup) sessionOf(r kv.Reader, who string, number, connection uint64) (*proto.MQTTSession, error) {
	s := g.session(r, number)
	if s == nil || s.Identity != who || s.Connection != connection {
		return nil, errOusted
	}
	return s, nil
}

func (g storedGroup) nameKey(who, client string) kv.Key {
	return sessionNames.Number(g.Id).Text(who).Text(client)
}

func (g storedGroup) attachedKey(lease, connection uint64) kv.Key {
	return attached.Number(g.Id).Number(lease).Number(connection)
}

func (g storedGroup) packetKey(session uint64, packet uint32) kv.Key {
	return unreleased.Number(g.Id).Number(session).Number(uint64(packet))
}

// serial returns a number for a session or a lease, which is never 0. The caller saves g.
func (g storedGroup) serial() uint64 {
	g.SessionSerial++
	return g.SessionSerial
}

func (w *Writer) openSession(g storedGroup, q *proto.MQTTRequest, open *proto.MQTTRequest_Open) (*proto.MQTTReply, error) {
	s := g.session(w.tx, kv.Number(w.tx, g.nameKey(q.Sender, open.Client)))
	if s.GetConnection() == q.Connection {
		return w.opened(g, s), nil
	}
	earlier := s.GetEarlier()
	grows := uint64(proto.Size(open)) > s.GetBytes()
	switch {
	case slices.Contains(earlier, q.Connection):
		return nil, errOusted
	case (s == nil && g.Sessions >= group.MaxSessions) || (grows && g.SessionBytes >= group.MaxSessionBytes):
		return nil, g.sessionsFull()
	}
	if s.GetConnection() != 0 {
		w.oust(g, s, q.Door)
		w.detach(g, s, nil)
		earlier = s.Earlier
	}
	// What has become due comes first: the old connection's will, and perhaps the session's end.
	if s != nil && (!w.tendSession(g, s) || open.Clean) {
		w.endSession(g, s)
		s = nil
	}
	if s == nil {
		s = &proto.MQTTSession{Number: g.serial(), Identity: q.Sender, Client: open.Client, Earlier: earlier}
		kv.SetNumber(w.tx, g.nameKey(s.Identity, s.Client), s.Number)
		g.Sessions++
	} else {
		s.Present = true
	}
	s.Connection = q.Connection
	s.Bearer = q.Bearer
	s.Door = q.Door
	s.Lease = w.leaseOf(g, q.Door)
	s.Step = 0
	s.Expiry = open.Expiry
	s.Will = open.Will
	s.WillAt = 0
	s.EndsAt = 0
	kv.SetNumber(w.tx, g.attachedKey(s.Lease, s.Connection), s.Number)
	w.markSharer(g, s)
	w.saveSession(g, s)
	return w.opened(g, s), nil
}

func (g storedGroup) sessionsFull() error {
	return fault.Full.Errorf("%v keeps %d MQTT sessions in %d MiB, and the limits are %d and %d MiB; end some, by connecting with a clean start",
		g.ref, g.Sessions, g.SessionBytes>>20, group.MaxSessions, group.MaxSessionBytes>>20)
}

func (w *Writer) opened(g storedGroup, s *proto.MQTTSession) *proto.MQTTReply {
	state := w.tx.Get(sessionStates.Number(g.Id).Number(s.Number))
	return &proto.MQTTReply{
		Lease: s.Lease, Session: s.Number, Present: s.Present, State: slices.Clone(state), Next: g.Last + 1, Narrowed: w.narrowed(g, s),
	}
}

// saveProgress returns the estate that the session has yet to hear of, or nil.
func (w *Writer) saveProgress(g storedGroup, q *proto.MQTTRequest, save *proto.MQTTRequest_Save) (*proto.MQTTEstate, error) {
	s, err := g.sessionOf(w.tx, q.Sender, save.Session, q.Connection)
	if err != nil || save.Step <= s.Step {
		return unheardEstate(s), err
	}
	if uint64(len(save.State)) > s.StateBytes && g.SessionBytes >= group.MaxSessionBytes {
		return nil, g.sessionsFull()
	}
	if err := w.setShares(g, s, save.Shares); err != nil {
		return nil, err
	}
	s.Step = save.Step
	if save.State != nil {
		w.tx.Set(sessionStates.Number(g.Id).Number(s.Number), save.State)
		s.StateBytes = uint64(len(save.State))
	}
	for _, packet := range save.Released {
		w.tx.Delete(g.packetKey(s.Number, packet))
	}
	if save.Parting != nil {
		w.part(g, s, save.Parting)
		return nil, nil
	}
	w.inherit(g, s)
	w.saveSession(g, s)
	return unheardEstate(s), nil
}

// saveSession stores a session, with its timer. The caller saves g.
func (w *Writer) saveSession(g storedGroup, s *proto.MQTTSession) {
	g.SessionBytes -= s.Bytes
	s.Bytes = s.StateBytes + uint64(len(s.Identity)+len(s.Client)+proto.Size(s.Will))
	for _, share := range s.Shares {
		s.Bytes += uint64(proto.Size(share))
	}
	g.SessionBytes += s.Bytes
	s.Due = w.setTimer(g, timer{s.Due, sessionTimer, s.Number}, sooner(s.WillAt, s.EndsAt))
	kv.Save(w.tx, sessions.Number(g.Id).Number(s.Number), s)
}

// part ends a session's connection, and stores or ends the session. Parting is nil if the connection was lost.
func (w *Writer) part(g storedGroup, s *proto.MQTTSession, parting *proto.MQTTParting) {
	w.detach(g, s, parting)
	w.settleSession(g, s)
}

// detach takes a session from its connection, and starts its clocks. The caller stores or ends it.
func (w *Writer) detach(g storedGroup, s *proto.MQTTSession, parting *proto.MQTTParting) {
	w.tx.Delete(g.attachedKey(s.Lease, s.Connection))
	s.Earlier = append(s.Earlier[max(0, len(s.Earlier)+1-rememberedConnections):], s.Connection)
	s.Connection = 0
	if parting != nil && parting.Expiry != nil {
		s.Expiry = *parting.Expiry
	}
	if parting.GetOrderly() {
		s.Will = nil
	}
	s.EndsAt = w.inSeconds(s.Expiry)
	if s.Will != nil {
		s.WillAt = w.inSeconds(s.Will.Delay)
	}
	w.markSharer(g, s)
}

// tendSession publishes a session's will if that is due, and reports whether the session lasts.
func (w *Writer) tendSession(g storedGroup, s *proto.MQTTSession) (lasts bool) {
	if group.Expired(s.WillAt, w.stamp) {
		w.publishWill(g, s)
	}
	return !group.Expired(s.EndsAt, w.stamp)
}

// settleSession does what is due to a session that has no connection, and stores what is left.
func (w *Writer) settleSession(g storedGroup, s *proto.MQTTSession) {
	if w.tendSession(g, s) {
		w.saveSession(g, s)
	} else {
		w.endSession(g, s)
	}
}

// endSession forgets a session that has no connection. A will that is still waiting is published. The caller saves g.
func (w *Writer) endSession(g storedGroup, s *proto.MQTTSession) {
	_ = w.setShares(g, s, nil) // only more can be too many
	w.publishWill(g, s)
	w.setTimer(g, timer{s.Due, sessionTimer, s.Number}, 0)
	packets := unreleased.Number(g.Id).Number(s.Number)
	for key := range w.tx.Scan(packets, packets.End()) {
		w.tx.Delete(key)
	}
	w.tx.Delete(sessions.Number(g.Id).Number(s.Number))
	w.tx.Delete(sessionStates.Number(g.Id).Number(s.Number))
	w.tx.Delete(g.nameKey(s.Identity, s.Client))
	g.Sessions--
	g.SessionBytes -= s.Bytes
}

// publishWill sends a session's will, if it has one, as its identity could now. One that is refused is dropped.
func (w *Writer) publishWill(g storedGroup, s *proto.MQTTSession) {
	will := s.Will
	s.Will = nil
	s.WillAt = 0
	if will == nil {
		return
	}
	to := destination{storedGroup: g}
	_ = allow(w.tx, s.Identity, g.ref, func(id *proto.Identity, ref group.Ref) error { // a revoked one may send nothing
		to.sendable = group.Sendable(id, ref)
		return nil
	})
	send := &proto.GroupSend{
		Origin: &proto.GroupOrigin{Group: g.ref.Name, Sender: s.Identity},
		Packed: group.Pack(nil, will.Data),
		Labels: []*proto.GroupLabel{group.WillLabel(will)},
	}
	r, _ := w.nextRun(to, send, group.InSend(send), 1)
	_, _ = w.publish(g, send, r)
}

// checkPacket returns why a message from an MQTT connection cannot be taken, or nil.
// One from a connection that has lost its session could be a repeat, or come after what its client has sent since.
func (g storedGroup) checkPacket(r kv.Reader, sender string, label *proto.GroupLabel) error {
	if label.GetConnection() == 0 {
		return nil
	}
	if _, err := g.sessionOf(r, sender, label.Session, label.Connection); err != nil {
		return err
	}
	if label.Packet != 0 && r.Get(g.packetKey(label.Session, label.Packet)) != nil {
		return errRepeat
	}
	return nil
}

// notePackets follows an append from entry seq onwards. It remembers QoS 2 packets until their client releases them.
func (w *Writer) notePackets(g storedGroup, labels []*proto.GroupLabel, seq uint64) {
	for i, label := range labels {
		if label.GetConnection() != 0 && label.Packet != 0 {
			kv.SetNumber(w.tx, g.packetKey(label.Session, label.Packet), seq+uint64(i))
		}
	}
}
