package credentials

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
	"github.com/baton/baton/internal/rules/identity"
)

func TestCredentialsReadHoweverTheyWereSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "robot.creds")
	creds := &identity.Creds{Name: "robôt", Pin: identity.Random(32), Seed: identity.NewKey().Seed()}
	if err := Save(creds, path); err != nil {
		t.Fatal(err)
	}
	clean, _ := os.ReadFile(path)
	windows := strings.ReplaceAll(string(clean), "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, text := range []string{string(clean), "\ufeff" + windows, wide} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Load(path); err != nil || got.Name != creds.Name || !got.Key().Equal(creds.Key()) {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}

func FuzzCreds(f *testing.F) {
	path := filepath.Join(f.TempDir(), "creds")
	saved := &identity.Creds{Name: "robot", Role: "user", Addresses: []string{"a:1"}, Pin: bytes.Repeat([]byte{7}, 32), Seed: bytes.Repeat([]byte{9}, 32)}
	if err := Save(saved, path); err != nil {
		f.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	fuzzing.Run(f, 1000, []string{string(text), "\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n")}, func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Load(path)
		if fuzzing.Refused(t, err, fault.Invalid, fault.Damaged, fault.Unidentified) {
			return
		}
		if same := c.Key().Equal(saved.Key()) && c.Name == saved.Name && bytes.Equal(c.Pin, saved.Pin); !same && c.Check == checksum(saved) {
			t.Fatalf("damage passes, as %+v", c)
		}
	})
}
