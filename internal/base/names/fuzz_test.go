package names

import (
	"bytes"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
	"github.com/baton/baton/internal/base/proto"
)

// Keys end each name with a zero byte, and links and tables carry names as text on one line.
func FuzzName(f *testing.F) {
	fuzzing.Run(f, 2000, []string{"lift/3", "Zoë \u0085", strings.Repeat("é", MaxBytes/2)}, func(t *testing.T, name []byte) {
		err := Check("lock", string(name))
		if fuzzing.Refused(t, err, fault.Invalid, fault.TooLarge) {
			if !utf8.ValidString(err.Error()) || strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Fatalf("the error %q is not one line of text", err)
			}
			return
		}
		if _, err := proto.Marshal(&proto.Identity{Name: string(name)}); err != nil || len(name) == 0 || len(name) > MaxBytes || bytes.ContainsAny(name, "\x00\n\r\t\x1b") {
			t.Fatalf("%q passes (%v)", name, err)
		}
	})
}
