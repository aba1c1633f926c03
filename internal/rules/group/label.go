package group

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
)

const (
	// MaxProperties is the size of a message's largest properties.
	MaxProperties = 64 << 10
	// MaxLife is the longest expiry. It keeps every time within an int64.
	MaxLife = 100 * 365 * 24 * time.Hour
	// MaxRetained topics of a group may have a retained message, and those may hold MaxRetainedBytes.
	MaxRetained      = 100_000
	MaxRetainedBytes = 256 << 20

	// maxLabelBytes bounds the encoded labels of a batch. Any one label fits.
	maxLabelBytes = 128 << 10
)

// ReasonExpired is the reason of a gap that stands for messages which have expired.
const ReasonExpired = "expired"

// LabelSize is what a label adds to its message's size. The label may be nil.
func LabelSize(l *proto.GroupLabel) int { return len(l.GetTopic()) + len(l.GetProperties()) }

// Expired reports whether something that expires at one time has done so at another. An expiry of 0 is never.
func Expired(expires, now int64) bool { return expires != 0 && expires <= now }

// CanExpire reports whether some message of a block has an expiry.
func CanExpire(b *proto.GroupBlock) bool {
	return slices.ContainsFunc(b.Labels, func(l *proto.GroupLabel) bool { return l.GetExpires() != 0 })
}

// PastExpiry returns the error for a message that its sender gives no time.
func PastExpiry(life time.Duration) error {
	return fault.Invalid.Errorf("an expiry of %v is in the past; say for how long the message is worth delivering, such as 30s", life)
}

// CheckLabel returns an error unless a message to that group may have the label, which may be nil.
func CheckLabel(ref Ref, l *proto.GroupLabel) error {
	switch {
	case l.GetRetain() && l.Topic == "":
		return fault.Invalid.Errorf("a message is retained as the latest of its topic, and this one has none; give it a topic")
	case l.GetRetain() && ref.BuiltIn():
		return fault.Invalid.Errorf("%v retains no messages; create a group for them", ref)
	case len(l.GetProperties()) > MaxProperties:
		return fault.TooLarge.Errorf("the message's properties have %d bytes, and the limit is %d", len(l.Properties), MaxProperties)
	case l.GetLife() > int64(MaxLife):
		return fault.TooLarge.Errorf("the expiry is more than 100 years away; leave it out")
	case l.GetTopic() != "":
		return topic.Check(l.Topic)
	}
	return nil
}

// checkLabels returns the encoded size of the labels of a batch of count messages, or an error if they are malformed.
func checkLabels(s *proto.GroupSend, count uint64) (size int, err error) {
	if !fits(s.Labels, count) || !fits(s.Later, count) {
		return 0, fault.Protocol.Errorf("malformed batch: it has %d messages, %d labels and %d times", count, len(s.Labels), len(s.Later))
	}
	const framing = 5 // a label's tag and length
	for _, l := range s.Labels {
		if err := CheckLabel(RefOf(s.Origin), l); err != nil {
			return 0, err
		}
		size += proto.Size(l) + framing
	}
	if size > maxLabelBytes {
		return 0, fault.Protocol.Errorf("malformed batch: its labels have %d bytes", size)
	}
	return size, nil
}

// fits reports whether a list is empty, or has an item for each of count messages.
func fits[T any](list []T, count uint64) bool { return len(list) == 0 || uint64(len(list)) == count }
