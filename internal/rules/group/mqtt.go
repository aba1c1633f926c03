package group

import (
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
)

const (
	// A group keeps up to MaxSessions of MQTT's sessions, in MaxSessionBytes.
	MaxSessions     = 100_000
	MaxSessionBytes = 256 << 20
	// It has up to MaxShares shared subscriptions, with MaxSharers between them.
	MaxShares  = 64
	MaxSharers = 1024
	// maxMQTTRequest bounds an encoded request.
	maxMQTTRequest = 512 << 10

	// DoorRenewal is how often a door renews its lease on its connections.
	DoorRenewal = 2 * time.Second
)

const sharePrefix = "$share/"

// SplitShare returns the filter of a subscription, and whether that is a shared one: $share/NAME/FILTER.
func SplitShare(subscription string) (filter string, shared bool) {
	rest, shared := strings.CutPrefix(subscription, sharePrefix)
	if !shared {
		return subscription, false
	}
	_, filter, _ = strings.Cut(rest, "/")
	return filter, true
}

// CheckSubscription returns an error unless an MQTT client may subscribe to this.
func CheckSubscription(subscription string) error {
	if err := topic.CheckFilter(subscription); err != nil {
		return err
	}
	rest, shared := strings.CutPrefix(subscription, sharePrefix)
	name, filter, _ := strings.Cut(rest, "/")
	if shared && (name == "" || name == "+" || filter == "") {
		return fault.Invalid.Errorf("the shared subscription %q is malformed; write $share/NAME/FILTER", subscription)
	}
	return nil
}

// WillLabel returns the label under which a will is published.
func WillLabel(will *proto.MQTTWill) *proto.GroupLabel {
	return &proto.GroupLabel{Topic: will.Topic, Retain: will.Retain, Life: will.Life, Properties: will.Properties, Quality: will.Qos + 1}
}

// CheckMQTT returns an error if q is malformed, whatever the state.
func CheckMQTT(q *proto.MQTTRequest) error {
	ref := Ref{Name: q.GetGroup()}
	if err := ref.Check(); err != nil {
		return err
	}
	switch {
	case ref.BuiltIn():
		return fault.Invalid.Errorf("%v cannot be an MQTT broker; name another", ref)
	case proto.Size(q) > maxMQTTRequest:
		return fault.TooLarge.Errorf("the MQTT session has %d bytes, and the limit is %d KiB", proto.Size(q), maxMQTTRequest>>10)
	case q.Body == nil || (q.Connection == 0 && q.GetRenew() == nil):
		return fault.Protocol.Errorf("this request for an MQTT session is not understood here; the station may be a newer baton")
	}
	for _, share := range q.GetSave().GetShares() {
		if err := CheckSubscription(share.Subscription); err != nil {
			return err
		}
	}
	if open := q.GetOpen(); open != nil {
		return checkOpen(ref, open)
	}
	return nil
}

func checkOpen(ref Ref, open *proto.MQTTRequest_Open) error {
	if err := names.Check("client", open.Client); err != nil || open.Will == nil {
		return err
	}
	if err := topic.Check(open.Will.Topic); err != nil {
		return err
	}
	return CheckLabel(ref, WillLabel(open.Will))
}
