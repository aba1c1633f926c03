// Package names says what may be the name of a lock, group, identity or anything else.
package names

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/internal/base/fault"
)

// MaxBytes is the longest name.
const MaxBytes = 255

// Check returns an error unless name is 1 to 255 bytes of UTF-8 with no control character.
// Kind says what is being named, as in "lock".
func Check(kind, name string) error {
	switch {
	case name == "":
		return fault.Invalid.Errorf("the %s name is empty", kind)
	case len(name) > MaxBytes:
		return fault.TooLarge.Errorf("the %s name has %d bytes; the limit is %d", kind, len(name), MaxBytes)
	case !utf8.ValidString(name):
		return fault.Invalid.Errorf("the %s name %q is not UTF-8", kind, name)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fault.Invalid.Errorf("the %s name %q has a control character", kind, name)
	}
	return nil
}
