package overlay

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Without these calls, faults in the network and in clocks would touch nothing.
func TestTheProductIsMadeToCallSkew(t *testing.T) {
	path, err := Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var index struct{ Replace map[string]string }
	data, err := os.ReadFile(path)
	if err := errors.Join(err, json.Unmarshal(data, &index)); err != nil {
		t.Fatal(err)
	}
	root, err := ModuleRoot()
	if err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{
		"internal/link/wire/socket.go":    "skew.Dialer()",
		"internal/session/lease/lease.go": "skew.Now()",
	} {
		source, err := os.ReadFile(index.Replace[filepath.Join(root, file)])
		if !strings.Contains(string(source), want) {
			t.Errorf("%s was not made to call %s: %v", file, want, err)
		}
	}
}

func TestAnEditThatDoesNotFitIsAnError(t *testing.T) {
	if _, err := Write(t.TempDir(), Edit{File: "client.go", Old: "no such text"}); err == nil {
		t.Error("it was passed over")
	}
}

func TestRewrite(t *testing.T) {
	got, err := rewrite("p.go", `package p
func f() {
	c.SetDeadline(time.Now().Add(time.Until(t))) // time.Now
	now, d, e := time.Now, &tls.Dialer{Config: config}, new(net.Dialer)
}
`)
	want := fmt.Sprintf(`package p; import %q
func f() {
	c.SetDeadline(skew.True(skew.Now().Add(skew.Until(t)))) // time.Now
	now, d, e := skew.Now, &tls.Dialer{NetDialer: skew.Dialer(), Config: config}, skew.Dialer()
}
var _ net.Dialer
var _ time.Time
`, skewPackage)
	if err != nil || got != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}
