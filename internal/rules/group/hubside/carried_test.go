package hubside

import (
	"bytes"
	"slices"
	"testing"
)

func TestEveryTableThatEndsWithAGroupGoesWithIt(t *testing.T) {
	for _, key := range byID {
		// Entries travel as hauls, and what the hubs have copied is one site's own knowledge.
		apart := bytes.Equal(key, blocks) || bytes.Equal(key, copiedTo)
		listed := slices.ContainsFunc(carried, func(table carriedTable) bool { return bytes.Equal(table.key, key) && table.shape == idFirst })
		if listed == apart {
			t.Errorf("the table %q: whether it is listed in carried is %v", key, listed)
		}
	}
}
