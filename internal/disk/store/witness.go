package store

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/fault"
)

const (
	witnessFile = "SYNCED"
	// witnessBytes is one sector, which a disk writes whole or not at all.
	witnessBytes = 512
	maxWitnessed = 12
	maxFileName  = 29 // a manifest's, with the largest number
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// witness is a file system that notes how much of each write-ahead log and manifest has been synced.
//
// Pebble takes damage near the end of those files for a write that a crash tore, and goes on from before it.
// That would forget votes and acknowledged writes, and delete the tables that the lost part named.
//
// The notes never promise more than is durable: a length is noted after its sync, and a file is durably struck
// out before it goes. So the notes need no sync of their own, and a power cut only makes them promise less.
type witness struct {
	vfs.FS
	dir string

	mu    sync.Mutex
	file  vfs.File
	notes []note
}

// note says that a file starts with so many bytes, which have that checksum.
type note struct {
	name   string
	length int64
	sum    uint32
}

// encodeNotes returns one sector. It has the count of the notes; for each, the length of its name, the name, the file's
// length and the file's checksum; then zeros; and last a checksum of all that.
func encodeNotes(notes []note) []byte {
	b := make([]byte, 0, witnessBytes)
	b = append(b, byte(len(notes)))
	for _, n := range notes {
		b = append(b, byte(len(n.name)))
		b = append(b, n.name...)
		b = binary.BigEndian.AppendUint64(b, uint64(n.length))
		b = binary.BigEndian.AppendUint32(b, n.sum)
	}
	b = b[:witnessBytes-crc32.Size]
	return binary.BigEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

func decodeNotes(b []byte) (notes []note, ok bool) {
	const end = witnessBytes - crc32.Size
	if len(b) != witnessBytes {
		return nil, false
	}
	intact := crc32.Checksum(b[:end], castagnoli) == binary.BigEndian.Uint32(b[end:])
	count := b[0]
	if !intact || count > maxWitnessed {
		return nil, false
	}
	rest := b[1:]
	for range count {
		size := int(rest[0])
		if size > maxFileName {
			return nil, false
		}
		numbers := rest[1+size:]
		notes = append(notes, note{
			name:   string(rest[1 : 1+size]),
			length: int64(binary.BigEndian.Uint64(numbers)),
			sum:    binary.BigEndian.Uint32(numbers[8:]),
		})
		rest = numbers[12:]
	}
	return notes, true
}

// openWitness checks the files in dir against the notes of the last run, and changes none of them.
func openWitness(disk vfs.FS, dir string, log *slog.Logger) (*witness, error) {
	if err := disk.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := syncDir(disk, disk.PathDir(dir)); err != nil {
		return nil, err
	}
	path := disk.PathJoin(dir, witnessFile)
	file, err := disk.OpenReadWrite(path, writeAheadLog) // a failure of this file fails the log too
	if err != nil {
		return nil, err
	}
	w := &witness{FS: disk, dir: dir, file: file}
	saved, err := io.ReadAll(io.NewSectionReader(file, 0, witnessBytes))
	var ok bool
	w.notes, ok = decodeNotes(saved)
	if !ok && len(saved) > 0 {
		log.Warn("the notes of what was synced are not usable, and will be replaced", "file", path)
	}
	for i := 0; err == nil && i < len(w.notes); i++ {
		err = w.check(w.notes[i])
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return w, nil
}

func (w *witness) check(n note) error {
	path := w.PathJoin(w.dir, n.name)
	file, err := w.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Damaged.Errorf("%s is missing", path)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	sum := crc32.New(castagnoli)
	length, err := io.CopyN(sum, file, n.length)
	switch {
	case errors.Is(err, io.EOF):
		return fault.Damaged.Errorf("%s is damaged: it has %d bytes, and %d had been synced", path, length, n.length)
	case err == nil && sum.Sum32() != n.sum:
		return fault.Damaged.Errorf("%s is damaged: it is not what was written", path)
	default:
		return err
	}
}

// watched returns the name of a file that the witness keeps a note of, and otherwise "".
func (w *witness) watched(path string) string {
	name := w.PathBase(path)
	isLogOrManifest := strings.HasSuffix(name, ".log") || strings.HasPrefix(name, "MANIFEST-")
	inDir := path == w.PathJoin(w.dir, name)
	if isLogOrManifest && inDir && len(name) <= maxFileName {
		return name
	}
	return ""
}

func (w *witness) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return w.begin(path, func() (vfs.File, error) { return w.FS.Create(path, category) })
}

func (w *witness) ReuseForWrite(old, path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := w.strike(old); err != nil {
		return nil, err
	}
	return w.begin(path, func() (vfs.File, error) { return w.FS.ReuseForWrite(old, path, category) })
}

func (w *witness) Remove(path string) error {
	if err := w.strike(path); err != nil {
		return err
	}
	return w.FS.Remove(path)
}

func (w *witness) Unwrap() vfs.FS { return w.FS }

func (w *witness) begin(path string, create func() (vfs.File, error)) (vfs.File, error) {
	if err := w.strike(path); err != nil {
		return nil, err
	}
	file, err := create()
	name := w.watched(path)
	if err != nil || name == "" {
		return file, err
	}
	if !strings.HasSuffix(name, ".log") { // Pebble makes the name of a log durable before it syncs one
		if err := syncDir(w.FS, w.dir); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return &witnessed{File: file, witness: w, written: note{name: name}}, nil
}

func syncDir(disk vfs.FS, path string) error {
	dir, err := disk.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// strike durably drops the note of a file that is about to be removed or overwritten.
func (w *witness) strike(path string) error {
	name := w.watched(path)
	if name == "" {
		return nil
	}
	if err := w.replace(name); err != nil {
		return err
	}
	return w.file.SyncData()
}

// replace drops a file's note, and adds any new one.
func (w *witness) replace(name string, with ...note) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.notes = slices.DeleteFunc(w.notes, func(n note) bool { return n.name == name })
	w.notes = append(w.notes, with...)
	if excess := len(w.notes) - maxWitnessed; excess > 0 {
		w.notes = w.notes[excess:]
	}
	_, err := w.file.WriteAt(encodeNotes(w.notes), 0)
	return err
}

// witnessed is a file that one goroutine at a time appends to and syncs.
type witnessed struct {
	vfs.File
	witness *witness
	written note
}

func (f *witnessed) Write(p []byte) (int, error) {
	sum := crc32.Update(f.written.sum, castagnoli, p) // first, since a file may change p
	n, err := f.File.Write(p)
	if err == nil { // Pebble gives up on a file after an error
		f.written.length += int64(n)
		f.written.sum = sum
	}
	return n, err
}

func (f *witnessed) Sync() error     { return f.synced(f.File.Sync()) }
func (f *witnessed) SyncData() error { return f.synced(f.File.SyncData()) }

func (f *witnessed) synced(err error) error {
	if err != nil {
		return err
	}
	return f.witness.replace(f.written.name, f.written)
}
