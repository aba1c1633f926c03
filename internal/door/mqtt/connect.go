package mqtt

// This file takes a connection from its CONNECT to its CONNACK.

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/role/station"
	"github.com/baton/baton/internal/rules/group"
)

const (
	// greetPatience is for a client to send its CONNECT, and openPatience for the cluster to answer it.
	greetPatience = 10 * time.Second
	openPatience  = 20 * time.Second
	// maxKeepAlive is the longest that an MQTT 5 client is granted, in seconds, so that a dead one's will is not late.
	maxKeepAlive = 60
	// oustGrace lets a connection that is being taken over read a DISCONNECT that has come already.
	oustGrace = 50 * time.Millisecond
)

var errSilentCluster = unavailable.errorf("the group's log did not answer within %v; check it with `baton status`", openPatience)

// admit reads the CONNECT, and finds out who sent it. If it succeeds, the caller must release the link.
func (c *conn) admit(by entrance) (*packets.Connect, error) {
	p, err := c.readConnect()
	if err != nil {
		return nil, err
	}
	if by.exposed {
		return nil, notAuthorized.errorf("MQTT without TLS is served only on loopback, or with --mqtt plain://ADDR=GROUP; use TLS")
	}
	pass, err := c.identify(p, by.mayLend)
	if err != nil {
		return nil, err
	}
	by.vouch()
	c.name.identity = pass.Creds.Name
	c.link, err = c.broker.use(pass)
	return p, err
}

// readConnect reads and checks the first packet, and takes the client's limits from it.
func (c *conn) readConnect() (*packets.Connect, error) {
	header, body, err := c.receive(maxConnect, greetPatience)
	if err != nil {
		return nil, err
	}
	version, err := versionOf(header, body)
	if err != nil {
		return nil, err
	}
	c.version = version
	decoded, err := decode(version, header, body)
	if err != nil {
		return nil, err
	}
	p := decoded.(*packets.Connect)
	has := p.Properties
	c.name.client = p.ClientID
	c.maxPacket = int(min(or(has.MaximumPacketSize, math.MaxInt32), math.MaxInt32))
	c.terse = or(has.RequestProblemInfo, 1) == 0
	c.window = min(int(or(has.ReceiveMaximum, maxFlights)), maxFlights)
	c.maxAliases = min(int(or(has.TopicAliasMaximum, 0)), maxAliases)
	switch {
	case p.WillQOS > 2 || (!p.WillFlag && (p.WillQOS != 0 || p.WillRetain)):
		return nil, malformed.errorf("the CONNECT's flags for its will are malformed")
	case c.maxPacket == 0 || c.window == 0:
		return nil, protocolError.errorf("the client's largest packet, or its receive maximum, is 0")
	case has.AuthMethod != "":
		return nil, unknownAuthMethod.errorf("the only method of authentication is a bearer key as the password")
	case p.ClientID == "" && version < version5 && !p.CleanStart:
		return nil, badClientID.errorf("a session that is to last needs a client id")
	case p.ClientID == "":
		c.name.client = "auto-" + rand.Text()
	}
	if err := names.Check("client", c.name.client); err != nil {
		return nil, refusal{badClientID, err}
	}
	return p, nil
}

// or returns a property, or what it stands for if it is absent.
func or[T any](property *T, absent T) T {
	if property == nil {
		return absent
	}
	return *property
}

func (c *conn) identify(p *packets.Connect, mayLend bool) (*station.Pass, error) {
	ctx, cancel := context.WithTimeoutCause(c.ctx, openPatience, errSilentCluster)
	defer cancel()
	d := c.broker.door
	if len(p.Password) == 0 {
		if d.config.Lent == "" || !mayLend {
			return nil, notAuthorized.errorf("no credentials: give an identity as the user name, and a key from `baton key create` as the password")
		}
		return d.station.Lend(ctx, d.config.Lent)
	}
	pass, err := d.station.PassFor(ctx, string(p.Password))
	switch {
	case errors.Is(err, fault.Unidentified):
		return nil, refusal{badPassword, err}
	case err == nil && p.Username != "" && p.Username != pass.Creds.Name:
		return nil, badPassword.errorf("the key is that of %s; give that as the user name", pass.Creds.Name)
	}
	return pass, err
}

// turnAway answers a CONNECT that has failed, and closes the connection.
func (c *conn) turnAway(err error) {
	defer c.socket.Close()
	if errors.Is(err, errGone) {
		return
	}
	c.broker.door.complain("refused an MQTT client", "from", c.socket.RemoteAddr(), "client", c.name.client, "cause", err)
	why := reasonOf(err)
	switch {
	case why == keepAliveTimeout, c.version < version5 && (why == malformed || why == protocolError || why == tooLarge):
		return // a CONNACK has no code for these
	case why == shuttingDown, why == takenOver, errors.Is(err, fault.Unavailable):
		why = unavailable
	}
	_ = c.write(c.connack(false, why, c.explain(err, 0))) // the connection is about to be closed
}

// connect opens the client's session, and accepts it. Whether or not it succeeds, the caller must have the connection leave its broker.
func (c *conn) connect(p *packets.Connect) error {
	ctx, cancel := context.WithTimeoutCause(c.ctx, openPatience, errSilentCluster)
	defer cancel()
	open, err := c.openRequest(p)
	if err != nil {
		return err
	}
	// An earlier connection here ends first, so that its session is resumed from just where it stopped.
	if previous := c.broker.enter(c); previous != nil {
		oust := time.AfterFunc(oustGrace, func() { previous.end(errTakenOver) })
		<-previous.done // even if this one is taken over meanwhile, since the next waits only for this one
		oust.Stop()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	q := &proto.MQTTRequest{Connection: c.number, Partings: c.broker.partingsOf(c.name), Body: &proto.MQTTRequest_Open_{Open: open}}
	reply, err := c.link.open(ctx, q)
	if err != nil {
		return err
	}
	state := new(proto.MQTTState)
	if err := proto.Unmarshal(reply.State, state); err != nil {
		return fault.Damaged.Errorf("the session's state is damaged (%w); connect with a clean start", err)
	}
	rights, err := c.link.pass.Rights()
	if err != nil {
		return err
	}
	c.session = reply.Session
	c.lasting = open.Expiry > 0
	c.durable = c.lasting || reply.Present
	c.lease.Store(reply.Lease)
	_ = c.write(c.connack(reply.Present, success, c.terms(p))) // if it fails, so does the next read
	c.resume(state, reply, rights)
	return nil
}

func (c *conn) openRequest(p *packets.Connect) (*proto.MQTTRequest_Open, error) {
	open := &proto.MQTTRequest_Open{Client: c.name.client, Clean: p.CleanStart, Expiry: or(p.Properties.SessionExpiryInterval, 0)}
	if c.version < version5 && !p.CleanStart {
		open.Expiry = math.MaxUint32
	}
	if !p.WillFlag {
		return open, nil
	}
	if err := topic.Check(p.WillTopic); err != nil {
		return nil, refusal{badTopic, err}
	}
	properties, err := forwarded(p.WillProperties)
	open.Will = &proto.MQTTWill{
		Topic: p.WillTopic, Data: p.WillMessage, Qos: uint32(p.WillQOS), Retain: p.WillRetain,
		Life: lifeOf(p.WillProperties), Properties: properties, Delay: or(p.WillProperties.WillDelayInterval, 0),
	}
	return open, err
}

// lifeOf returns a message's expiry in nanoseconds, or 0 if it has none. The shortest is a second.
func lifeOf(p *packets.Properties) int64 {
	if p.MessageExpiry == nil {
		return 0
	}
	return int64(min(time.Duration(max(*p.MessageExpiry, 1))*time.Second, group.MaxLife))
}

// terms sets the connection's keep-alive, and returns the properties of a CONNACK that accepts it.
func (c *conn) terms(p *packets.Connect) []byte {
	terms := packets.Properties{
		ReceiveMaximum:    new(uint16(maxReceiving)),
		TopicAliasMaximum: new(uint16(maxAliases)),
		MaximumPacketSize: new(uint32(maxPacket)),
	}
	if p.ClientID == "" {
		terms.AssignedClientID = c.name.client
	}
	seconds := p.KeepAlive
	if c.version == version5 && seconds > maxKeepAlive {
		seconds = maxKeepAlive
		terms.ServerKeepAlive = &seconds
	}
	c.keepAlive = time.Duration(seconds) * time.Second
	properties, _ := terms.Pack(packets.CONNACK) // only a subscription identifier can fail
	return properties
}
