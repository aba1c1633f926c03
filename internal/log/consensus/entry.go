package consensus

import (
	"encoding/binary"
	"errors"
)

// Entries are encoded by hand, so that a command is neither copied nor allocated on its way to Apply,
// and the leader packs batches by joining them. Counts and lengths are uvarints.
//
//	entry      = format stamp batch*
//	batch      = hub boot class count submission*
//	submission = number count (length command)*
const entryFormat = 1

var errMalformed = errors.New("it is cut short or malformed")

// origin names one run of one hub. Submissions are numbered from zero in each run.
type origin struct{ hub, boot uint64 }

// span says which of an entry's commands belong to a submission.
type span struct {
	origin   origin
	class    Class
	number   uint64
	from, to int
}

// contents is a decoded entry. Its commands point into the encoded one.
type contents struct {
	stamp    int64
	commands [][]byte
	spans    []span
}

func appendEntryHeader(b []byte, stamp int64) []byte {
	return binary.BigEndian.AppendUint64(append(b, entryFormat), uint64(stamp))
}

func appendBatchHeader(b []byte, from origin, class Class, count int) []byte {
	b = binary.BigEndian.AppendUint64(b, from.hub)
	b = binary.BigEndian.AppendUint64(b, from.boot)
	b = binary.AppendUvarint(b, uint64(class))
	return binary.AppendUvarint(b, uint64(count))
}

// encodeCommands returns a submission without its number.
func encodeCommands(commands [][]byte) []byte {
	size := binary.MaxVarintLen32
	for _, c := range commands {
		size += binary.MaxVarintLen32 + len(c)
	}
	b := binary.AppendUvarint(make([]byte, 0, size), uint64(len(commands)))
	for _, c := range commands {
		b = appendField(b, c)
	}
	return b
}

func appendField(b, field []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(field))), field...)
}

func decodeEntry(data []byte) (contents, error) {
	d := decoder{rest: data}
	if d.uvarint() != entryFormat {
		return contents{}, errors.New("its format is unknown")
	}
	c := contents{stamp: int64(d.fixed())}
	for len(d.rest) > 0 {
		d.batch(&c)
	}
	return c, d.err
}

// decoder reads fields. After the first fault it is empty, and returns zeros.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) fail() {
	d.rest = nil
	d.err = errMalformed
}

func (d *decoder) uvarint() uint64 {
	v, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

func (d *decoder) fixed() uint64 {
	if len(d.rest) < 8 {
		d.fail()
		return 0
	}
	v := binary.BigEndian.Uint64(d.rest)
	d.rest = d.rest[8:]
	return v
}

func (d *decoder) field() []byte {
	n := d.uvarint()
	if n > uint64(len(d.rest)) {
		d.fail()
		return nil
	}
	field := d.rest[:n:n]
	d.rest = d.rest[n:]
	return field
}

// batch adds one batch to c.
func (d *decoder) batch(c *contents) {
	from := origin{hub: d.fixed(), boot: d.fixed()}
	class := d.uvarint()
	if class >= uint64(classes) {
		d.fail()
	}
	submissions := d.uvarint()
	for ; submissions > 0 && d.err == nil; submissions-- {
		s := span{origin: from, class: Class(class), number: d.uvarint(), from: len(c.commands)}
		commands := d.uvarint()
		for ; commands > 0 && d.err == nil; commands-- {
			c.commands = append(c.commands, d.field())
		}
		s.to = len(c.commands)
		c.spans = append(c.spans, s)
	}
}

// numbers encodes a record of fixed length.
func numbers(values ...uint64) []byte {
	b := make([]byte, 0, 8*len(values))
	for _, v := range values {
		b = binary.BigEndian.AppendUint64(b, v)
	}
	return b
}

// parseNumbers reverses numbers, and reports whether b has the right length.
func parseNumbers(b []byte, values ...*uint64) bool {
	if len(b) != 8*len(values) {
		return false
	}
	for i, v := range values {
		*v = binary.BigEndian.Uint64(b[8*i:])
	}
	return true
}
