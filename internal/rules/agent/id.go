package agent

// An id is random digits, then any parts, and then "@" and the name of a home. The owner signs the id with no parts.
// The home adds one for a schedule's run, a batch's member and a clone, in that order: 5f…c2.t1893456000.n17.2@lab.

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
)

const (
	// IDBytes is how many bytes an id's digits stand for. The last markBytes of them may be a dock's mark.
	IDBytes   = 8
	markBytes = 2

	runPart    = "t"
	memberPart = "n"
)

// NewID returns the id of an agent whose home is the named dock.
func NewID(random []byte, home string) string { return hex.EncodeToString(random) + "@" + home }

// Mark returns the bytes of an id, with their last few replaced by the mark of the dock that has this number.
// If that dock's disk dies, the next can tell an id that it had from one that never existed.
func Mark(random []byte, dock uint64) []byte {
	own := random[:IDBytes-markBytes]
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(nil, dock), own...))
	return append(bytes.Clone(own), sum[:markBytes]...)
}

// Marked reports whether an id bears the mark of the dock that has this number.
func Marked(id string, dock uint64) bool {
	digits, _, _ := strings.Cut(Origin(id), "@")
	random, err := hex.DecodeString(digits)
	return err == nil && len(random) == IDBytes && bytes.Equal(random, Mark(random, dock))
}

func withPart(id, kind string, number uint64) string {
	return strings.Replace(id, "@", "."+kind+strconv.FormatUint(number, 10)+"@", 1)
}

// cutPart reverses withPart. If the id does not end in such a part, it returns "" and 0.
func cutPart(id, kind string) (rest string, number uint64) {
	local, home, _ := strings.Cut(id, "@")
	dot := strings.LastIndexByte(local, '.')
	digits, found := strings.CutPrefix(local[dot+1:], kind)
	if dot < 0 || !found || strings.HasPrefix(digits, "0") {
		return "", 0
	}
	number, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return "", 0
	}
	return local[:dot] + "@" + home, number
}

// CloneID returns the id of the clone that runs a step of an agent, as in 5f…c2.1@lab.
func CloneID(id string, step uint32) string { return withPart(id, "", uint64(step)+1) }

// Root returns the id of the agent that a leg belongs to.
func Root(id string) string {
	for {
		rest, _ := cutPart(id, "")
		if rest == "" {
			return id
		}
		id = rest
	}
}

// MemberID returns the id of a batch's member, counting from 1, as in 5f…c2.n17@lab.
func MemberID(batch string, number uint32) string { return withPart(batch, memberPart, uint64(number)) }

// Member reverses MemberID, for a member or its clone. For any other leg it returns "" and 0.
func Member(id string) (batch string, number uint32) {
	batch, n := cutPart(Root(id), memberPart)
	if n > MaxMembers {
		return "", 0
	}
	return batch, uint32(n)
}

// RunID returns the id of a schedule's run at a time in Unix seconds, as in 5f…c2.t1893456000@lab.
func RunID(schedule string, seconds int64) string {
	return withPart(schedule, runPart, uint64(seconds))
}

// ScheduleOf reverses RunID. For any other id it returns "".
func ScheduleOf(id string) string {
	schedule, _ := cutPart(id, runPart)
	return schedule
}

// Origin returns the id that a leg's owner signed.
func Origin(id string) string {
	local, home, _ := strings.Cut(id, "@")
	if digits, _, hasParts := strings.Cut(local, "."); hasParts {
		return digits + "@" + home
	}
	return id
}

// Home returns the name of the dock that the id of an agent or a clone names.
func Home(id string) (string, error) {
	digits, home, _ := strings.Cut(Origin(id), "@")
	random, err := hex.DecodeString(digits)
	if err != nil || len(random) != IDBytes {
		return "", badID(id)
	}
	// What comes before the home may have parts in it. It goes into keys, so it must pass for a name too.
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
