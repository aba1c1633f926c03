package mqtt

import (
	"errors"
	"fmt"

	"github.com/baton/baton/internal/base/fault"
)

// reason is one of MQTT 5's reason codes.
type reason byte

const (
	success           reason = 0x00
	noSubscription    reason = 0x11
	unspecified       reason = 0x80
	malformed         reason = 0x81
	protocolError     reason = 0x82
	unknownVersion    reason = 0x84
	badClientID       reason = 0x85
	badPassword       reason = 0x86
	notAuthorized     reason = 0x87
	unavailable       reason = 0x88
	shuttingDown      reason = 0x8B
	unknownAuthMethod reason = 0x8C
	keepAliveTimeout  reason = 0x8D
	takenOver         reason = 0x8E
	badFilter         reason = 0x8F
	badTopic          reason = 0x90
	unknownPacket     reason = 0x92
	tooManyInFlight   reason = 0x93
	badAlias          reason = 0x94
	tooLarge          reason = 0x95
	overQuota         reason = 0x97
)

// refusal is an error that has a reason code of its own.
type refusal struct {
	reason reason
	error
}

func (r reason) errorf(format string, args ...any) error {
	return refusal{r, fmt.Errorf(format, args...)}
}

var (
	errTakenOver = takenOver.errorf("another connection has taken over this client id")
	errStopping  = shuttingDown.errorf("the station is stopping; connect to another")
	// errGone and errLeft end a connection that has nobody left to tell.
	errGone = errors.New("the connection was lost")
	errLeft = errors.New("the client disconnected")
)

// reasonOf returns the code by which a client is told of an error.
func reasonOf(err error) reason {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.reason
	}
	switch fault.CodeOf(err) {
	case fault.Unidentified, fault.Denied:
		return notAuthorized
	case fault.Full:
		return overQuota
	case fault.TooLarge:
		return tooLarge
	default:
		return unspecified
	}
}

// returnCode is a reason as MQTT 3.1.1 gives it in a CONNACK.
func (r reason) returnCode() byte {
	switch r {
	case success:
		return 0
	case unknownVersion:
		return 1
	case badClientID:
		return 2
	case badPassword:
		return 4
	case notAuthorized:
		return 5
	default:
		return 3
	}
}
