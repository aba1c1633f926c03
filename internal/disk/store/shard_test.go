package store

import "testing"

// Data directories of every release have these names.
func TestShardZeroIsWhereTheHubsLogHasAlwaysBeen(t *testing.T) {
	db := openInMemory(t)
	for _, test := range []struct {
		space        Space
		prefix, file string
	}{
		{db.Shard(0).State(), "s\x00\x00", "730000.sst"},
		{db.Shard(0).Log(), "r\x00\x00", "720000.sst"},
		{db.Shard(258).State(), "s\x01\x02", "730102.sst"},
	} {
		prefix, _ := test.space.Bounds()
		path := db.replacementPath(test.space)
		if string(prefix) != test.prefix || path != db.FS.PathJoin(db.Path, "incoming", test.file) {
			t.Errorf("got %q and %s; want %q and %s", prefix, path, test.prefix, test.file)
		}
	}
}
