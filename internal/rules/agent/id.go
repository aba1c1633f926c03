package agent

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
)

// IDBytes is how many random bytes an id has.
const IDBytes = 8

// NewID returns the id of an agent whose home is the named dock.
func NewID(random []byte, home string) string { return hex.EncodeToString(random) + "@" + home }

// CloneID returns the id of the clone that runs a step of an agent, as in 5f…c2.1@lab.
func CloneID(id string, step uint32) string {
	return strings.Replace(id, "@", fmt.Sprintf(".%d@", step+1), 1)
}

// Root returns the id of the agent that a leg belongs to.
func Root(id string) string {
	local, home, _ := strings.Cut(id, "@")
	if digits, _, cloned := strings.Cut(local, "."); cloned {
		return digits + "@" + home
	}
	return id
}

// Home returns the name of the dock that the id of an agent or a clone names.
func Home(id string) (string, error) {
	digits, home, _ := strings.Cut(Root(id), "@")
	random, err := hex.DecodeString(digits)
	if err != nil || len(random) != IDBytes {
		return "", badID(id)
	}
	// What comes before the home may have a clone's number in it. It goes into keys, so it must pass for a name too.
	local := id[:len(id)-len(home)]
	if names.Check("site", local) != nil || names.Check("site", home) != nil {
		return "", badID(id)
	}
	return home, nil
}

func badID(id string) error {
	return fault.Invalid.Errorf("%.300q is not an agent's id; copy one whole from `baton agent list`", id)
}

// HomeOf is Home for an id that has been checked.
func HomeOf(id string) string {
	_, home, _ := strings.Cut(id, "@")
	return home
}
