package shape

import (
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// Seconds is a duration that is written as a number of seconds, and also read from a string such as "2m".
type Seconds time.Duration

// RoundedDown returns d to a whole millisecond. It rounds down, so that a hold is never said to last longer than it does.
func RoundedDown(d time.Duration) Seconds { return Seconds(d.Truncate(time.Millisecond)) }

// ParseSeconds reads a number of seconds or a duration, and reports whether text is one. A negative one is not.
func ParseSeconds(text string) (Seconds, bool) {
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		nanoseconds := n * float64(time.Second)
		return Seconds(nanoseconds), nanoseconds >= 0 && nanoseconds < math.MaxInt64
	}
	d, err := time.ParseDuration(text)
	return Seconds(d), err == nil && d >= 0
}

// UnmarshalJSON takes a number or a string. As with other types, null changes nothing.
func (s *Seconds) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	d, ok := ParseSeconds(strings.Trim(string(text), `"`))
	if !ok {
		return &json.UnmarshalTypeError{Type: reflect.TypeFor[Seconds]()}
	}
	*s = d
	return nil
}

// MarshalJSON writes a number, with no exponent.
func (s Seconds) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(s)/float64(time.Second), 'f', -1, 64), nil
}
